/* The C library's qsort, with its callback. */
#define ROUNDS 2
#include "workload.h"

enum {
    N = 1000000
};
static uint32_t *keys;

static void set_up(void)
{
    keys = allocate(N, sizeof *keys);
}

static int compare(const void *one, const void *other)
{
    uint32_t left = *(const uint32_t *)one, right = *(const uint32_t *)other;
    return (left > right) - (left < right);
}

static double run_once(void)
{
    for (int i = 0; i < N; i++)
        keys[i] = next_random();
    qsort(keys, N, sizeof *keys, compare);
    return keys[1000];
}
