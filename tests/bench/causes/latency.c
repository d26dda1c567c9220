/* Loops that wait for scattered loads. */
#include <sys/mman.h>

#include "pair.h"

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

APART double gather(long n, const int *index, const double *table)
{
    double sum = 0;
    for (long i = 0; i < n; i++)
        sum += table[index[i]];
    return sum;
}

// random_gather | memory latency | visit in order | gcc -O2 -g
APART double random_gather(void)
{
    long n = input(1L << lround(log2(L3_BYTES / 2.0)));
    double *table = numbers(n), sum = 0;
    int *index = allocate(n * 4);
    for (long i = 0; i < n; i++)
        index[i] = (int)(CURED ? i : (i * 1664525 + i * i * 2) & (n - 1));
    MEASURE(1, sum += gather(n, index, table));
    return sum;
}

APART uint64_t probe(long n, const uint64_t *table, uint64_t mask)
{
    uint64_t found = 0;
    for (uint64_t i = 0; i < (uint64_t)n; i++) {
        if (CURED)
            __builtin_prefetch(&table[((i + 16) * 0x9e3779b97f4a7c15 >> 20) & mask]);
        uint64_t value = table[(i * 0x9e3779b97f4a7c15 >> 20) & mask] + i;
#pragma GCC unroll 20
        for (int k = 0; k < 20; k++)
            value = (value ^ value >> 13) * 0xff51afd7ed558ccd;
        found += value >> 50;
    }
    return found;
}

// hashed_table | memory latency | prefetch | clang -O2 -g -fno-vectorize
APART double hashed_table(void)
{
    long size = 1L << lround(log2(L3_BYTES));
    uint64_t *table = allocate(size * 8), found = 0;
    MEASURE(1, found = probe(input(1200000), table, size - 1));
    return (double)found;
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

APART long walk(long steps, const int *next)
{
    long at = 0;
    while (steps--)
        at = next[at];
    return at;
}

// sparse_walk | tlb | huge pages | clang -O2
APART double sparse_walk(void)
{
    long pages = input(12000), spacing = 2048 + 16;
    int *next = aligned_alloc(2 << 20, 96 << 20), *order = shuffled(pages);
    long at = 0;
    madvise(next, 96 << 20, CURED ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    memset(next, 0, 96 << 20);
    for (long i = 0; i < pages; i++)
        next[order[i] * spacing] = (int)(order[(i + 1) % pages] * spacing);
    MEASURE(1, at = walk(4000000, next));
    free(next);
    return (double)at;
}
