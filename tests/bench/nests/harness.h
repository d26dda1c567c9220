/* Runs a kernel on three arrays of random numbers, prints a digest of them, and tells the time on stderr. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifndef REAL
#define REAL double
#endif
#ifndef REPEATS
#define REPEATS 1
#endif
#ifndef ELEMENTS
#define ELEMENTS ((long)SIZE * SIZE)
#endif

typedef REAL real;

__attribute__((noinline)) void kernel(int n, real *a, real *b, real *c);

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(void)
{
    volatile int size = SIZE;
    real *arrays[3];
    unsigned seed = 1;

    for (int k = 0; k < 3; k++) {
        arrays[k] = malloc(ELEMENTS * sizeof(real));
        for (long i = 0; i < ELEMENTS; i++) {
            seed = seed * 1664525 + 1013904223;
            arrays[k][i] = (seed >> 16) / 65536.0;
        }
    }
    double start = now();
    for (int i = 0; i < REPEATS; i++)
        kernel(size, arrays[0], arrays[1], arrays[2]);
    fprintf(stderr, "%.6f\n", now() - start);
    for (int k = 0; k < 3; k++) {
        double sum = 0;
        for (long i = 0; i < ELEMENTS; i++)
            sum += arrays[k][i];
        printf("%.5g\n", sum);
        free(arrays[k]);
    }
    return 0;
}
