/* Loops whose cures have variants that stand for them. */
#include <qprof.h>
#include <stdint.h>

#include "apart.h"

#define MEASURE(kernel, n, rounds)                                                                           \
    QPROF_BEGIN(#kernel);                                                                                    \
    for (int round = 0; round < (rounds); round++)                                                           \
        kernel(n);                                                                                           \
    QPROF_END(#kernel)

enum {
    SMALL = 1000,
    RANDOM = 100000,
    LARGE = 6 << 20,
};

double x[LARGE], y[LARGE], result;
int place[RANDOM];

APART static void sum(int n)
{
    double total = 0;
    for (int i = 0; i < n; i++)
        total += x[i];
    result = total;
}

APART static void scale(int n)
{
    double divisor = result;
    for (int i = 0; i < n; i++)
        y[i] = x[i] / divisor;
}

APART static void filter(int n)
{
    for (int i = 0, kept = 0; i < n; i++)
        if (place[i] & 1)
            y[kept++ % SMALL] = 1;
}

APART static void look_up(int n)
{
    for (int i = 0; i < n; i++) {
        uint64_t hash = (uint64_t)x[place[i]] + i;
#pragma GCC unroll 24
        for (int k = 0; k < 24; k++)
            hash = (hash ^ hash >> 13) * 0xff51afd7ed558ccd;
        y[i % SMALL] = (int)hash;
    }
}

APART static void copy(int n)
{
    for (int i = 0; i < n; i++)
        y[i] = 2 * x[i];
}

int main(void)
{
    uint64_t state = 1;

    for (int i = 0; i < LARGE; i++)
        x[i] = y[i] = 0.5;
    for (int i = 0; i < RANDOM; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        place[i] = (int)((state >> 32) % LARGE);
    }
    MEASURE(sum, SMALL, 2000);
    MEASURE(scale, SMALL, 2000);
    MEASURE(filter, RANDOM, 20);
    MEASURE(look_up, RANDOM, 1);
    MEASURE(copy, LARGE, 1);
    return 0;
}
