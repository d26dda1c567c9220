/* What the tracer's benchmark workloads share. Each takes a scale, marks its kernel and prints a result. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <math.h>
#include <qprof.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        abort();
    return memory;
}

static inline uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

static inline double *numbers(size_t count)
{
    double *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (double)(int)(i % 1024) / 1024;
    return values;
}

static void set_up(void);
static double run_once(void);

/* Each workload defines ROUNDS, for about a quarter of a second. */
int main(int argc, char **argv)
{
    long rounds = lround(ROUNDS * (argc > 1 ? strtod(argv[1], NULL) : 1));
    double result = 0;

    set_up();
    for (long round = 0; round < rounds; round++) {
        QPROF_BEGIN("kernel");
        result += run_once();
        QPROF_END("kernel");
    }
    printf("%.9g\n", result);
    return 0;
}

#endif
