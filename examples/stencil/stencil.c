/* A 7-point stencil in five versions, after Samuel Williams's roofline hands-on (LBNL).
 *
 *     cc -O2 -fopenmp stencil.c -lqprof -o stencil && qplot run -- ./stencil
 *
 * `qplot walkthrough` runs it, and explains each step. */
#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <qprof.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* One binary uses AVX where the CPU has it, and still runs where it does not. */
#if defined(__x86_64__) && !defined(__AVX__) && __has_attribute(target_clones)
#define KERNEL __attribute__((target_clones("avx2", "default"))) static
#else
#define KERNEL static
#endif

enum {
    LINE = 8, /* doubles in a cache line */
    PAGE = 512,
    VERSIONS = 5,
};

/* The points (i, j, k) run from 1 to (size, size, depth), inside one layer of ghost points. */
struct grid {
    long size, depth, tile;
    long row, plane; /* the distances from j to j + 1, and from k to k + 1 */
    double *old, *new;
};

/* Seven loads and seven flops. With the store, that is 64 bytes at L1. */
// clang-format off
#define STENCIL(old, x) (-6.0 * old(x) + old((x) - 1)       + old((x) + 1)     \
                                       + old((x) - g.row)   + old((x) + g.row) \
                                       + old((x) - g.plane) + old((x) + g.plane))
// clang-format on
#define ONE(x) g.old[x]
#define FOUR(x) (*(const four *)&g.old[x])

typedef double four __attribute__((vector_size(32), aligned(8), may_alias));

/* Store four doubles at an aligned address, past the caches and with no read of what was there. */
#if defined(__x86_64__)
#define STREAM(to, v)                                                                                        \
    do {                                                                                                     \
        _mm_stream_pd(to, (__m128d){(v)[0], (v)[1]});                                                        \
        _mm_stream_pd((to) + 2, (__m128d){(v)[2], (v)[3]});                                                  \
    } while (0)
#elif defined(__aarch64__)
typedef double two __attribute__((vector_size(16)));
#define STREAM(to, v)                                                                                        \
    __asm__("stnp %q2, %q3, [%1]"                                                                            \
            : "=m"(*(four *)(to))                                                                            \
            : "r"(to), "w"((two){(v)[0], (v)[1]}), "w"((two){(v)[2], (v)[3]}))
#else
#define STREAM(to, v) (*(four *)(to) = (v))
#endif

/* Streamed stores are not ordered with others, so a thread finishes them before anyone reads the result. */
static void finish_streams(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

static long tile_end(long first, long tile, long last)
{
    return first + tile - 1 < last ? first + tile - 1 : last;
}

/* Every thread calls a version, and `omp for` shares out its work. */

KERNEL void ver0(struct grid g)
{
#pragma omp for schedule(static)
    for (long k = 1; k <= g.depth; k++)
        for (long j = 1; j <= g.size; j++) {
            long x = k * g.plane + j * g.row;
#pragma omp simd if (0)
            for (long i = 1; i <= g.size; i++)
                g.new[x + i] = STENCIL(ONE, x + i);
        }
}

KERNEL void ver1(struct grid g)
{
#pragma omp for schedule(static)
    for (long k = 1; k <= g.depth; k++)
        for (long j = 1; j <= g.size; j++) {
            long x = k * g.plane + j * g.row;
#pragma omp simd
            for (long i = 1; i <= g.size; i++)
                g.new[x + i] = STENCIL(ONE, x + i);
        }
}

/* ver3 is this same loop, on a padded grid. */
KERNEL void ver2(struct grid g)
{
#pragma omp for collapse(2) schedule(static, 1)
    for (long k0 = 1; k0 <= g.depth; k0 += g.tile)
        for (long j0 = 1; j0 <= g.size; j0 += g.tile)
            for (long k = k0; k <= tile_end(k0, g.tile, g.depth); k++)
                for (long j = j0; j <= tile_end(j0, g.tile, g.size); j++) {
                    long x = k * g.plane + j * g.row;
#pragma omp simd
                    for (long i = 1; i <= g.size; i++)
                        g.new[x + i] = STENCIL(ONE, x + i);
                }
}

KERNEL void ver4(struct grid g)
{
#pragma omp for collapse(2) schedule(static, 1)
    for (long k0 = 1; k0 <= g.depth; k0 += g.tile)
        for (long j0 = 1; j0 <= g.size; j0 += g.tile)
            for (long k = k0; k <= tile_end(k0, g.tile, g.depth); k++)
                for (long j = j0; j <= tile_end(j0, g.tile, g.size); j++) {
                    long x = k * g.plane + j * g.row;
                    for (long i = 1; i <= g.size; i += 4) {
                        four result = STENCIL(FOUR, x + i);
                        STREAM(&g.new[x + i], result);
                    }
                }
    finish_streams();
}

/* Each layout sets the length of a row, and returns how far into a cache line the grid begins. */

static long plain_layout(struct grid *g)
{
    g->row = g->size + 2;
    return 0;
}

static long padded_layout(struct grid *g)
{
    g->row = (g->size + 2 + LINE - 1) / LINE * LINE;
    return LINE - 1; /* so that i = 1 starts a line in every row */
}

static const struct version {
    const char *name;
    void (*sweep)(struct grid);
    long (*layout)(struct grid *);
    long ram_bytes; /* for each point, at best: a read, a write-allocate unless streamed, and a write */
} versions[VERSIONS] = {
    {"ver0", ver0, plain_layout, 24},  {"ver1", ver1, plain_layout, 24},  {"ver2", ver2, plain_layout, 24},
    {"ver3", ver2, padded_layout, 24}, {"ver4", ver4, padded_layout, 16},
};

/* The stencil turns i^3 + 2 j^3 + 3 k^3 into 6 i + 12 j + 18 k, with no rounding. Each thread touches
 * first the planes that ver0 gives it. */
KERNEL void fill(struct grid g)
{
#pragma omp for schedule(static)
    for (long k = 0; k <= g.depth + 1; k++)
        for (long j = 0; j <= g.size + 1; j++) {
            double *old = &g.old[k * g.plane + j * g.row], base = 2 * j * j * j + 3 * k * k * k;
#pragma omp simd
            for (int i = 0; i < (int)g.row; i++)
                old[i] = (double)i * i * i + base;
            for (long i = 0; i < g.row; i += PAGE)
                g.new[k * g.plane + j * g.row + i] = 0;
        }
}

KERNEL void count_wrong(struct grid g, long *total)
{
    long wrong = 0;
#pragma omp for schedule(static)
    for (long k = 1; k <= g.depth; k++)
        for (long j = 1; j <= g.size; j++) {
            double *new = &g.new[k * g.plane + j * g.row], base = 12 * j + 18 * k;
#pragma omp simd reduction(+ : wrong)
            for (int i = 1; i <= (int)g.size; i++)
                wrong += new[i] != 6.0 * i + base;
        }
#pragma omp atomic
    *total += wrong;
}

static bool holds_result(struct grid g)
{
    long wrong = 0;
#pragma omp parallel
    count_wrong(g, &wrong);
    return wrong == 0;
}

static double *allocate(size_t count)
{
    size_t huge_page = 2 << 20, bytes = (count * sizeof(double) + huge_page - 1) / huge_page * huge_page;
    double *memory = aligned_alloc(huge_page, bytes);

    if (!memory) {
        fprintf(stderr, "stencil: no room for two arrays of %.1f GB; use a smaller --depth\n", bytes / 1e9);
        exit(1);
    }
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void measure(const struct version *version, struct grid g, long sweeps)
{
    long points = g.size * g.size * g.depth;

    for (long sweep = 0; sweep < sweeps; sweep++) {
        QPROF_BEGIN(version->name);
#pragma omp parallel
        version->sweep(g);
        QPROF_ITERATIONS(points);
        QPROF_MODEL(7 * points, version->ram_bytes * points);
        QPROF_END(version->name);
    }
}

static bool run(struct grid g, const bool chosen[VERSIONS], long sweeps)
{
    size_t count = (g.size + 2 + LINE) * (g.size + 2) * (g.depth + 2) + PAGE;
    double *input = allocate(count), *output = allocate(count);
    bool right = true;

    g.old = NULL;
    for (int v = 0; v < VERSIONS && right; v++) {
        if (!chosen[v])
            continue;
        long offset = versions[v].layout(&g);
        g.plane = g.row * (g.size + 2);
        /* Half a page on, or loads would wait for stores to like addresses; and a line further for each
         * version, so that none passes the check on an earlier one's result. */
        g.new = output + offset + PAGE / 2 + v *LINE;
        if (g.old != input + offset) {
            g.old = input + offset;
#pragma omp parallel
            fill(g);
            holds_result(g); /* reading drives out dirty lines, whose write-back the version would pay for */
        }
        measure(&versions[v], g, sweeps);
        right = holds_result(g);
        printf("%s: %s\n", versions[v].name, right ? "right at every point" : "WRONG");
    }
    free(input);
    free(output);
    return right;
}

static _Noreturn void usage(int status)
{
    fputs("usage: stencil [--size N] [--depth N] [--tile N] [--threads N] [--sweeps N] [ver0 ... ver4]\n"
          "  --size     points along i and j, a multiple of 4 (512)\n"
          "  --depth    points along k (the size)\n"
          "  --tile     a tile's width in j and k (8)\n"
          "  --threads  OpenMP threads (OMP_NUM_THREADS, or every core)\n"
          "  --sweeps   calls of each version (1)\n"
          "Each is a whole number from 1 to 16384.\n",
          status ? stderr : stdout);
    exit(status);
}

static long number(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);

    if (*end || value < 1 || value > 16384)
        usage(2);
    return value;
}

int main(int argc, char **argv)
{
    enum {
        SIZE,
        DEPTH,
        TILE,
        THREADS,
        SWEEPS,
        HELP
    };
    static const struct option options[] = {
        {"size", required_argument, NULL, SIZE},
        {"depth", required_argument, NULL, DEPTH},
        {"tile", required_argument, NULL, TILE},
        {"threads", required_argument, NULL, THREADS},
        {"sweeps", required_argument, NULL, SWEEPS},
        {"help", no_argument, NULL, HELP},
        {0},
    };
    long value[HELP] = {[SIZE] = 512, [TILE] = 8, [SWEEPS] = 1};
    bool chosen[VERSIONS];

    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option >= HELP)
            usage(option == HELP ? 0 : 2);
        value[option] = number(optarg);
    }
    if (value[SIZE] % 4)
        usage(2);
    for (int v = 0; v < VERSIONS; v++)
        chosen[v] = optind == argc;
    for (int word = optind; word < argc; word++) {
        int v = 0;
        while (strcmp(argv[word], versions[v].name) != 0)
            if (++v == VERSIONS)
                usage(2);
        chosen[v] = true;
    }
#ifdef _OPENMP
    if (value[THREADS])
        omp_set_num_threads(value[THREADS]);
#endif
    struct grid g = {
        .size = value[SIZE], .depth = value[DEPTH] ? value[DEPTH] : value[SIZE], .tile = value[TILE]};
    return run(g, chosen, value[SWEEPS]) ? 0 : 1;
}
