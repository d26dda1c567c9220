/* Loops that wait for caches and memory. */
#include <sys/mman.h>

#include "pair.h"

APART void triad(long n, double *restrict a, const double *restrict b, const double *restrict c)
{
    for (long i = 0; i < n; i++)
        a[i] += b[i] * c[i];
}

// stream | bandwidth | none | gcc -O3 -march=native
APART double stream(void)
{
    long n = input(L3_BYTES / 4);
    double *a = numbers(n), *b = numbers(n), *c = numbers(n);
    MEASURE(1 + 100000000 / n, triad(n, a, b, c));
    return checksum(a, n);
}

APART void advance(long n, double *restrict x, double *restrict v, double dt)
{
#if CURED
    for (long i = 0; i < n; i++) {
        v[i] -= dt * x[i];
        x[i] += dt * v[i];
    }
#else
    for (long i = 0; i < n; i++)
        v[i] -= dt * x[i];
    for (long i = 0; i < n; i++)
        x[i] += dt * v[i];
#endif
}

// two_sweeps | bandwidth | fuse the loops | clang -O3 -g -march=native
APART double two_sweeps(void)
{
    long n = input(L3_BYTES / 2);
    double *x = numbers(n), *v = numbers(n);
    MEASURE(1 + 80000000 / n, advance(n, x, v, 0.01));
    return checksum(x, n);
}

APART void add_modes(long n, double *restrict field, const double *restrict shape, const double *weight)
{
    long tile = CURED ? L2_BYTES / 64 : n;
    for (long start = 0; start < n; start += tile) {
        long end = start + tile < n ? start + tile : n;
        for (int mode = 0; mode < 16; mode++)
            for (long i = start; i < end; i++)
                field[i] = field[i] * 0.5 + weight[mode] * shape[i];
    }
}

// modes | cache capacity | tile | gcc -O3 -g -march=native
APART double modes(void)
{
    long n = input(L3_BYTES / 3);
    double *field = numbers(n), *shape = numbers(n), *weight = numbers(16);
    MEASURE(2, add_modes(n, field, shape, weight));
    return checksum(field, n);
}

APART void transpose(long n, long pitch, double *restrict to, const double *restrict from)
{
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++)
            to[i * pitch + j] = from[j * pitch + i];
}

// small_transpose | cache conflicts | pad the rows | gcc -O2 -g
APART double small_transpose(void)
{
    long n = input(128), pitch = input(CURED ? 520 : 512);
    double *from = numbers(n * pitch), *to = numbers(n * pitch);
    for (long i = 0; i < n * n; i++)
        from[i / n * pitch + i % n] = (double)i;
    MEASURE(5000, transpose(n, pitch, to, from));
    return checksum(to + 5 * pitch, n);
}

APART void add_matrix(long n, double *restrict a, const double *restrict b)
{
    for (long outer = 0; outer < n; outer++)
        for (long inner = 0; inner < n; inner++) {
            long at = CURED ? outer * n + inner : inner * n + outer;
            a[at] += 2 * b[at];
        }
}

// by_columns | stride | interchange | gcc -O2 -g
APART double by_columns(void)
{
    long n = input(lround(sqrt(L3_BYTES / 4.0)) | 1);
    double *a = numbers(n * n), *b = numbers(n * n);
    MEASURE(2, add_matrix(n, a, b));
    return checksum(a, n * n);
}

struct particle {
    double mass, position[3], velocity[3], force[3], charge, spare[5];
};

APART void ablate(long n, struct particle *particles, double *masses)
{
    for (long i = 0; i < n; i++)
        *(CURED ? &masses[i] : &particles[i].mass) *= 0.99;
}

// one_field | stride | an array for each field | clang -O2
APART double one_field(void)
{
    long n = input(L3_BYTES / 32);
    struct particle *particles = allocate(n * (long)sizeof *particles);
    double *masses = numbers(n);
    for (long i = 0; i < n; i++)
        particles[i].mass = masses[i];
    MEASURE(20000000 / n, ablate(n, particles, masses));
    return CURED ? masses[n - 3] : particles[n - 3].mass;
}

struct node {
    struct node *next;
    double value, rest[6];
};

APART double add_list(const struct node *node)
{
    double sum = 0;
    for (; node; node = node->next)
        sum += node->value;
    return sum;
}

// linked_list | memory latency | lay the nodes out in order | gcc -O2
APART double linked_list(void)
{
    long n = input(L2_BYTES / 8);
    struct node *nodes = allocate(n * (long)sizeof *nodes);
    int *order = shuffled(n);
    double sum = 0;
    for (long i = 0; i < n; i++) {
        struct node *node = &nodes[CURED ? i : order[i]];
        node->value = (double)i;
        node->next = i + 1 < n ? &nodes[CURED ? i + 1 : order[i + 1]] : NULL;
    }
    MEASURE(1 + 3000000 / n, sum += add_list(&nodes[CURED ? 0 : order[0]]));
    return sum;
}

APART double look_up(long n, const int *index, const double *table)
{
    double sum = 0;
    for (long i = 0; i < n; i++) {
        if (CURED && i + 16 < n)
            __builtin_prefetch(&table[index[i + 16]]);
        double x = table[index[i]], term = 1;
#pragma GCC unroll 16
        for (int k = 1; k <= 16; k++)
            term = term * x * 0.25 + 1.0 / k;
        sum += term;
    }
    return sum;
}

// table_series | memory latency | prefetch | gcc -O2 -g
APART double table_series(void)
{
    long size = L3_BYTES / 2, n = input(1500000);
    double *table = numbers(size), sum = 0;
    int *index = allocate(n * 4);
    for (long i = 0; i < n; i++)
        index[i] = (int)(next_random() % size);
    MEASURE(1, sum += look_up(n, index, table));
    return sum;
}

APART void count_hits(long n, const int *bucket, char *records, long record_bytes)
{
    for (long i = 0; i < n; i++)
        ++*(int *)(records + bucket[i] * record_bytes);
}

/* The counters' lines fit in the caches, but each is on a page of its own. Huge pages gain little in a
 * virtual machine whose host has small ones. */
// record_headers | tlb | huge pages | gcc -O2 -g
APART double record_headers(void)
{
    long n = input(8192), record_bytes = input(4096 + 64);
    char *records = aligned_alloc(2 << 20, 34 << 20);
    int *bucket = shuffled(n);
    madvise(records, 34 << 20, CURED ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    memset(records, 0, 34 << 20);
    MEASURE(4500, count_hits(n, bucket, records, record_bytes));
    double hits = *(int *)(records + 9 * record_bytes);
    free(records);
    return hits;
}
