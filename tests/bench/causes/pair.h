/* What the pairs in C and C++ share. causes.py names the pair to build, and whether it is cured. */
#ifndef PAIR_H
#define PAIR_H

#include <math.h>
#include <qprof.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef CURED
#define CURED 0
#define L1_BYTES 32768L
#define L2_BYTES 1048576L
#define L3_BYTES 33554432L
#endif

/* As if it were in a file of its own, and gone from the programs of other pairs. */
#ifdef __clang__
#define APART static __attribute__((noinline, unused))
#else
#define APART static __attribute__((noipa, unused))
#endif

#define MEASURE(rounds, ...)                                                                                 \
    do {                                                                                                     \
        QPROF_BEGIN("kernel");                                                                               \
        for (long round = 0; round < (rounds); round++) {                                                    \
            __VA_ARGS__;                                                                                     \
            __asm__ volatile("" ::: "memory");                                                               \
        }                                                                                                    \
        QPROF_END("kernel");                                                                                 \
    } while (0)

/* A size as if it had been read from the input. */
APART long input(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value;
}

APART uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

/* Zeroed, with its pages in place. It lasts as long as the program. */
APART void *allocate(long bytes)
{
    void *memory;
    if (posix_memalign(&memory, 64, bytes))
        abort();
    __asm__ volatile("" : : "r"(memory) : "memory");
    return memset(memory, 0, bytes);
}

/* From 1 to 2, in a pattern that is quick to make. */
APART double *numbers(long count)
{
    double *values = (double *)allocate(count * 8);
    for (long i = 0; i < count; i++)
        values[i] = 1 + (int)(i & 1023) / 1024.0;
    return values;
}

/* From 0 to 1. */
APART double *random_numbers(long count)
{
    double *values = (double *)allocate(count * 8);
    for (long i = 0; i < count; i++)
        values[i] = next_random() / 4294967296.0;
    return values;
}

APART int *shuffled(long count)
{
    int *order = (int *)allocate(count * 4);
    for (long i = 0; i < count; i++) {
        long other = next_random() % (i + 1);
        order[i] = order[other];
        order[other] = (int)i;
    }
    return order;
}

/* Of a few thousand of the values, each weighted by its place. */
APART double checksum(const double *values, long count)
{
    double sum = 0;
    for (long i = 0; i < count; i += count / 4099 + 1)
        sum += values[i] * (double)(i % 7 + 1);
    return sum;
}

#ifdef PAIR
static double PAIR(void);

int main(void)
{
    printf("%.17g\n", PAIR());
    return 0;
}
#endif

#endif
