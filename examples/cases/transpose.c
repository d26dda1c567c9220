/* A matrix transpose, naive and blocked.
 *
 * The naive loop reads along rows and writes down columns, so it uses 8 bytes of each line that it writes
 * before that line leaves L1. Small square blocks use the whole line while it is there. There are no
 * flops: watch the bytes at L2 fall while those at L1 stay.
 *
 * usage: transpose [SIZE [BLOCK]] */
#include "case.h"

KERNEL void naive(double *to, const double *from, long n)
{
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++)
            to[j * n + i] = from[i * n + j];
}

KERNEL void blocked(double *to, const double *from, long n, long block)
{
    for (long i0 = 0; i0 < n; i0 += block)
        for (long j0 = 0; j0 < n; j0 += block)
            for (long j = j0; j < j0 + block && j < n; j++)
                for (long i = i0; i < i0 + block && i < n; i++)
                    to[j * n + i] = from[i * n + j];
}

int main(int argc, char **argv)
{
    long n = argument(argc, argv, 1, 3000), block = argument(argc, argv, 2, 32);
    double *from = allocate(n * n, sizeof *from);
    double *before = allocate(n * n, sizeof *before), *after = allocate(n * n, sizeof *after);

    for (long i = 0; i < n * n; i++)
        from[i] = (double)i;

    QPROF_BEGIN("naive");
    naive(before, from, n);
    QPROF_ITERATIONS(n * n);
    QPROF_END("naive");

    QPROF_BEGIN("blocked");
    blocked(after, from, n, block);
    QPROF_ITERATIONS(n * n);
    QPROF_END("blocked");

    check("blocked", !memcmp(before, after, n * n * sizeof *after));
    free(from);
    free(before);
    free(after);
    return 0;
}
