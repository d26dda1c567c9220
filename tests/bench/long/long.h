/* What the long workloads share. Each takes about as many seconds as its argument says with one thread, marks
 * its kernels and prints a result. Each defines STEPS_PER_SECOND first. */
#ifndef LONG_H
#define LONG_H

#include <math.h>
#include <qprof.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

static inline double *numbers(size_t count, double largest)
{
    double *values = malloc(count * sizeof *values);
    if (!values)
        abort();
    for (size_t i = 0; i < count; i++)
        values[i] = largest * next_random() / UINT32_MAX;
    return values;
}

static double run(long steps);

int main(int argc, char **argv)
{
    printf("%.4g\n", run(lround(fmax(STEPS_PER_SECOND * (argc > 1 ? strtod(argv[1], NULL) : 1), 1))));
    return 0;
}

#endif
