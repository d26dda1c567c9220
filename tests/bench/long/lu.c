/* One blocked LU factorisation without pivoting. Its active part shrinks, so its traffic drifts and never
 * repeats. */
#define STEPS_PER_SECOND 1200
#include "long.h"

enum {
    BLOCK = 64,
    ROWS_AT_ONCE = 4,
    COLUMNS_AT_ONCE = 256,
};

static void eliminate(long n, double *a, long row, long pivot, long from, long to)
{
    double factor = a[row * n + pivot];
#pragma omp simd
    for (long j = from; j < to; j++)
        a[row * n + j] -= factor * a[pivot * n + j];
}

static void factor_row(long n, double *a, long row, long corner, long to)
{
    for (long k = corner; k < corner + BLOCK && k < row; k++) {
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): numbers() fills it
        a[row * n + k] /= a[k * n + k];
        eliminate(n, a, row, k, k + 1, to);
    }
}

static void update_tile(long n, double *a, long corner, long row, long from, long to)
{
    for (long k = corner; k < corner + BLOCK; k += 2) {
        const double *upper = a + k * n, *lower = a + row * n + k;
        double first[ROWS_AT_ONCE], second[ROWS_AT_ONCE];
        for (long i = 0; i < ROWS_AT_ONCE; i++)
            first[i] = lower[i * n], second[i] = lower[i * n + 1];
#pragma omp simd
        for (long j = from; j < to; j++) {
            double one = upper[j], other = upper[n + j];
            for (long i = 0; i < ROWS_AT_ONCE; i++)
                a[(row + i) * n + j] -= first[i] * one + second[i] * other;
        }
    }
}

static double run(long steps)
{
    const long n = (lround(300 * cbrt((double)steps) / BLOCK) | 1) * BLOCK;
    double *a = numbers((size_t)n * n, 1);

    for (long i = 0; i < n; i++)
        a[i * n + i] += (double)n;
    QPROF_BEGIN("factor");
    for (long corner = 0, rest = BLOCK; corner < n; corner = rest, rest += BLOCK) {
        for (long row = corner; row < rest; row++)
            factor_row(n, a, row, corner, n);
#pragma omp parallel for
        for (long row = rest; row < n; row++)
            factor_row(n, a, row, corner, rest);
#pragma omp parallel for
        for (long row = rest; row < n; row += ROWS_AT_ONCE)
            for (long from = rest; from < n; from += COLUMNS_AT_ONCE)
                update_tile(n, a, corner, row, from, from + COLUMNS_AT_ONCE < n ? from + COLUMNS_AT_ONCE : n);
    }
    QPROF_END("factor");
    double last = a[n * n - 1];
    free(a);
    return last;
}
