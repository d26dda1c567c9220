/* How often sampling misses its tolerance, against the exact model on seeded random programs.
 *
 *     cmake --build build --target cache_accuracy && build/tests/cache_accuracy [PROGRAMS [FIRST_SEED]]
 *
 * The programs are streams of addresses, so the results repeat. Each region is followed by a short one, which
 * meets the caches as sampling has left them. Every unmarked miss is listed on stderr, with its seed. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "helpers/model_pair.h"
#include "helpers/testing.h"

enum {
    REGIONS = 4, /* in a program */
    ARRAYS = 3,
    LOAD = QPROF_ACCESS_LOAD | 7,
    STORE = QPROF_ACCESS_STORE | 7,
    UPDATE = QPROF_ACCESS_UPDATE | 7,
};

struct program {
    struct model_pair pair;
    uint64_t array[ARRAYS], length; /* addresses, and the doubles in each */
    double accesses;                /* after which a kernel is cut short */
    size_t count;
    uint64_t address[BATCH + QPROF_BATCH_PADDING];
    uint8_t kind[BATCH + QPROF_BATCH_PADDING];
};

static uint64_t draw(struct program *program, uint64_t limit)
{
    return random_below(&program->pair.seed, limit);
}

static bool goes_on(const struct program *program)
{
    return program->pair.l1_bytes < 8 * program->accesses;
}

static void flush(struct program *program)
{
    pair_batch(&program->pair, &(struct qprof_batch){program->address, program->kind, NULL, program->count});
    program->count = 0;
}

static void touch(struct program *program, unsigned array, uint64_t index, uint8_t kind)
{
    program->address[program->count] = program->array[array] + 8 * index;
    program->kind[program->count++] = kind;
    if (program->count == BATCH)
        flush(program);
}

static struct qprof_stream stream(const struct program *program, unsigned array, uint64_t first,
                                  uint64_t step, uint8_t kind)
{
    return (struct qprof_stream){program->array[array] + 8 * first, (int64_t)(8 * step), kind};
}

#define LOOP(program, trips, ...)                                                                            \
    pair_affine(&(program)->pair, (struct qprof_stream[]){__VA_ARGS__},                                      \
                QPROF_COUNT_OF(((struct qprof_stream[]){__VA_ARGS__})), trips, 1)

static uint64_t power_of_two_within(uint64_t limit)
{
    return UINT64_C(1) << (63 - __builtin_clzll(limit));
}

/* Of a square matrix. One in three is a power of two. */
static uint64_t side_of(const struct program *program)
{
    uint64_t side = (uint64_t)sqrt((double)program->length);
    return program->length % 3 ? side : power_of_two_within(side);
}

static void triad(struct program *p)
{
    LOOP(p, p->length, stream(p, 1, 0, 1, LOAD), stream(p, 2, 0, 1, LOAD), stream(p, 0, 0, 1, STORE));
}

static void struct_field(struct program *p)
{
    uint64_t fields = 2 + p->length % 31;
    LOOP(p, p->length / fields, stream(p, 0, 0, fields, UPDATE));
}

static void stencil(struct program *p)
{
    uint64_t n = side_of(p);
    for (unsigned from = 0; from < 2; from++)
        for (uint64_t at = n + 1; at < n * (n - 1); at += n)
            LOOP(p, n - 2, stream(p, from, at - n, 1, LOAD), stream(p, from, at - 1, 1, LOAD),
                 stream(p, from, at + 1, 1, LOAD), stream(p, from, at + n, 1, LOAD),
                 stream(p, !from, at, 1, STORE));
}

static void transpose(struct program *p)
{
    for (uint64_t n = side_of(p), i = 0; i < n; i++)
        LOOP(p, n, stream(p, 1, i, n, LOAD), stream(p, 0, i * n, 1, STORE));
}

static void product_by_columns(struct program *p)
{
    for (uint64_t n = side_of(p), at = 0; at < n * n && goes_on(p); at++) {
        LOOP(p, n, stream(p, 1, at / n * n, 1, LOAD), stream(p, 2, at % n, n, LOAD));
        LOOP(p, 1, stream(p, 0, at, 0, STORE));
    }
}

static void product_by_rows(struct program *p)
{
    for (uint64_t n = side_of(p), at = 0; at < n * n && goes_on(p); at++) {
        LOOP(p, 1, stream(p, 1, at, 0, LOAD));
        LOOP(p, n, stream(p, 2, at % n * n, 1, LOAD), stream(p, 0, at / n * n, 1, UPDATE));
    }
}

/* Radix 2, in place, after the bit reversal. */
static void fft(struct program *p)
{
    uint64_t n = power_of_two_within(p->length / 2);
    for (uint64_t i = 0, reversed = 0; i < n; i++) {
        if (i < reversed) {
            touch(p, 0, 2 * i, UPDATE);
            touch(p, 0, 2 * reversed, UPDATE);
        }
        for (uint64_t bit = n / 2; bit && !((reversed ^= bit) & bit);)
            bit /= 2;
    }
    for (uint64_t half = 1; half < n && goes_on(p); half *= 2) {
        for (uint64_t i = 0; i < n / 2; i++) {
            uint64_t k = i & (half - 1), first = 2 * i - k;
            touch(p, 1, k * (n / half), LOAD);
            touch(p, 0, 2 * first, UPDATE);
            touch(p, 0, 2 * (first + half), UPDATE);
        }
    }
}

static void sort_range(struct program *p, uint64_t first, uint64_t end, unsigned into)
{
    uint64_t middle = (first + end) / 2;
    if (middle == first || !goes_on(p))
        return;
    sort_range(p, first, middle, !into);
    sort_range(p, middle, end, !into);
    for (uint64_t left = first, right = middle, out = first; out < end; out++) {
        touch(p, !into, right == end || (left < middle && draw(p, 2)) ? left++ : right++, LOAD);
        touch(p, into, out, STORE);
    }
}

static void merge_sort(struct program *p)
{
    sort_range(p, 0, p->length, 0);
}

static void histogram(struct program *p)
{
    for (uint64_t bins = p->length >> p->length % 8, i = 0; i < p->length; i++) {
        touch(p, 1, i, LOAD);
        touch(p, 0, draw(p, bins), UPDATE);
    }
}

static void sparse_product(struct program *p)
{
    uint64_t per_row = 4 + p->length % 24, rows = p->length / per_row, band = 1 + (rows >> p->length % 7);
    for (uint64_t at = 0; at < rows * per_row; at++) {
        touch(p, 1, at, LOAD);
        touch(p, 2, at / per_row + draw(p, band), LOAD);
        if (at % per_row == per_row - 1)
            touch(p, 0, at / per_row, STORE);
    }
}

static void binary_search(struct program *p)
{
    for (uint64_t first = 0, count = p->length; count > 1; count /= 2) {
        touch(p, 0, first + count / 2, LOAD);
        first += draw(p, 2) * (count / 2);
    }
}

/* One kernel, repeated for 1 to 16 million accesses, on arrays of 16 KiB to 16 MiB. */
static void ordinary_region(struct program *program)
{
    static void (*const kernels[])(struct program *) = {
        triad, struct_field, stencil,   transpose,      product_by_columns, product_by_rows,
        fft,   merge_sort,   histogram, sparse_product, binary_search};
    program->length = 2048 + draw(program, 2048);
    program->length <<= draw(program, 10);
    program->length += draw(program, 1024);
    program->accesses = 1e6 * exp2((double)draw(program, 400) / 100);
    uint64_t gap = 16 * (program->length / 2 + 1 + (draw(program, 2) ? draw(program, 4096) : 0));
    uint64_t first = BASE + (draw(program, 2) ? 16 * draw(program, MEGABYTE) : 0);
    for (unsigned i = 0; i < ARRAYS; i++)
        program->array[i] = first + i * gap;
    for (size_t kernel = draw(program, QPROF_COUNT_OF(kernels)); goes_on(program);)
        kernels[kernel](program);
    flush(program);
}

/* Up to eight phases, each with its own stride and data. */
static void harsh_region(struct program *program)
{
    program->array[0] = BASE;
    program->length = MEGABYTE;
    for (uint64_t phases = 1 + draw(program, 8); phases > 0; phases--)
        pair_random_phase(&program->pair);
}

/* One pass over 2 to 256 KiB of the last region's data. */
static void short_region(struct program *program)
{
    uint64_t first = draw(program, program->length), trips = 256 << draw(program, 8);
    LOOP(program, trips, stream(program, 0, first, 1, LOAD));
}

struct result {
    const char *name;
    unsigned regions, marked, rightly_marked, missed;
    double worst; /* of the unmarked levels' errors */
};

static void run_region(struct program *program, void (*code)(struct program *), unsigned region,
                       uint64_t seed, struct result *result)
{
    struct model_pair *pair = &program->pair;
    pair_begin(pair, region);
    code(program);
    pair_end(pair, region);
    bool marked = false, rightly = false;
    double worst = 0;
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++) {
        if (pair_is_doubted(pair, level)) {
            marked = true;
            rightly |= !pair_is_close(pair, level);
        } else {
            worst = fmax(worst, pair_error(pair, level));
        }
    }
    if (worst > 1)
        fprintf(stderr, "%s, seed %ju, region %u: %.2f\n", result->name, (uintmax_t)seed, region, worst);
    result->regions++;
    result->marked += marked;
    result->rightly_marked += rightly;
    result->missed += worst > 1;
    result->worst = fmax(result->worst, worst);
}

/* Odd and even seeds run on different machines. */
static void run_programs(void (*code)(struct program *), uint64_t first_seed, uint64_t count,
                         struct result results[2])
{
    static struct program program;
    for (uint64_t seed = first_seed; seed < first_seed + count; seed++) {
        pair_set_up(&program.pair, seed % 2 ? &test_small : &test_victims, SAMPLED + 1, seed);
        for (unsigned region = 0; region < 2 * REGIONS; region++)
            run_region(&program, region % 2 ? short_region : code, region, seed, &results[region % 2]);
        pair_tear_down(&program.pair);
    }
    for (const struct result *result = results; result < results + 2; result++)
        printf("| %s | %u | %u | %u | %u | %.2f |\n", result->name, result->regions, result->marked,
               result->rightly_marked, result->missed, result->worst);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : 200;
    uint64_t first_seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    if (argc > 3 || count == 0) {
        fprintf(stderr, "usage: %s [PROGRAMS [FIRST_SEED]]\n", argv[0]);
        return 2;
    }
    puts("| Regions | Count | Marked | Of those, outside | Outside unmarked | Worst unmarked |\n"
         "|---|---|---|---|---|---|");
    run_programs(ordinary_region, first_seed, count,
                 (struct result[]){{.name = "ordinary kernels"}, {.name = "short, after ordinary"}});
    run_programs(harsh_region, first_seed, count,
                 (struct result[]){{.name = "harsh phases"}, {.name = "short, after harsh"}});
    return 0;
}
