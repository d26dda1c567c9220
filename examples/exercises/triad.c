/* Exercise 1. Give your prediction for one element on the command line: triad FLOPS RAM_BYTES */
#include <stdio.h>
#include <stdlib.h>

#include <qprof.h>

#define N 6000000L

static double a[N], b[N], c[N];

__attribute__((noinline)) static void triad(double s)
{
    for (long i = 0; i < N; i++)
        a[i] = b[i] + s * c[i];
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: triad FLOPS RAM_BYTES, your predictions for one element\n", stderr);
        return 2;
    }
    long flops = strtol(argv[1], NULL, 10), ram_bytes = strtol(argv[2], NULL, 10);

    for (long i = 0; i < N; i++)
        b[i] = c[i] = (double)i;
    triad(2); /* so that the measured call finds the caches as it leaves them */

    QPROF_BEGIN("triad");
    triad(3);
    QPROF_ITERATIONS(N);
    QPROF_MODEL(flops * N, ram_bytes * N);
    QPROF_END("triad");

    printf("a[10] = %g\n", a[10]);
    return 0;
}
