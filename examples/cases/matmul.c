/* A matrix product, naive and tiled.
 *
 * The naive loop reads the whole of b again for each row of c, and b does not fit in L2. The tiled one
 * finishes with a square of b while it is in cache. Watch the intensity at L2 and L3 rise.
 *
 * usage: matmul [SIZE [TILE]] */
#include "case.h"

KERNEL void naive(double *c, const double *a, const double *b, long n)
{
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++) {
            double sum = 0;
            for (long k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

static long least(long one, long other)
{
    return one < other ? one : other;
}

KERNEL void tiled(double *c, const double *a, const double *b, long n, long tile)
{
    for (long k0 = 0; k0 < n; k0 += tile)
        for (long j0 = 0; j0 < n; j0 += tile) {
            long k_end = least(k0 + tile, n), j_end = least(j0 + tile, n);
            for (long i = 0; i < n; i++)
                for (long k = k0; k < k_end; k++) {
                    double factor = a[i * n + k];
#pragma omp simd
                    for (long j = j0; j < j_end; j++)
                        c[i * n + j] += factor * b[k * n + j];
                }
        }
}

int main(int argc, char **argv)
{
    long n = argument(argc, argv, 1, 520), tile = argument(argc, argv, 2, 40);
    double *a = allocate(n * n, sizeof *a), *b = allocate(n * n, sizeof *b);
    double *before = allocate(n * n, sizeof *before), *after = allocate(n * n, sizeof *after);
    uint64_t seed = 1;

    for (long i = 0; i < n * n; i++) { /* whole numbers, so that the order of the sums cannot matter */
        a[i] = random_below(&seed, 100);
        b[i] = random_below(&seed, 100);
    }

    QPROF_BEGIN("naive");
    naive(before, a, b, n);
    QPROF_ITERATIONS(n * n * n);
    QPROF_END("naive");

    QPROF_BEGIN("tiled");
    tiled(after, a, b, n, tile);
    QPROF_ITERATIONS(n * n * n);
    QPROF_END("tiled");

    check("tiled", !memcmp(before, after, n * n * sizeof *after));
    free(a);
    free(b);
    free(before);
    free(after);
    return 0;
}
