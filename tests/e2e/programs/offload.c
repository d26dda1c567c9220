/* Regions with known flops, launches and copies. Each prints nothing; the status says if the sums are right.
 */
#include <stdlib.h>

#include <qprof.h>

enum {
    SIZE = 500000,
    CALLS = 4,
    TINY = 16,
    TINY_LAUNCHES = 2000,
};

static double a[SIZE], b[SIZE], c[SIZE];

static void triad(double *x, const double *y, const double *z, int size)
{
#pragma omp target teams distribute parallel for map(from : x [0:size]) map(to : y [0:size], z [0:size])
    for (int i = 0; i < size; i++)
        x[i] = y[i] + 3 * z[i];
}

static void repeat(const char *name, int calls, int size)
{
    for (int call = 0; call < calls; call++) {
        QPROF_BEGIN(name);
        triad(a, b, c, size);
        QPROF_END(name);
    }
}

int main(void)
{
    QPROF_BEGIN("host");
    for (int i = 0; i < SIZE; i++)
        c[i] = b[i] = a[i] + 0.5;
    QPROF_END("host");
    QPROF_BEGIN("both");
    for (int i = 0; i < TINY; i++)
        c[i] = b[i] *= 3;
    triad(a, b, c, TINY);
    QPROF_END("both");

    QPROF_BEGIN("outer");
    repeat("mapped", CALLS, SIZE);
    QPROF_END("outer");
#pragma omp target data map(from : a) map(to : b, c)
    {
        repeat("resident", CALLS, SIZE);
        repeat("tiny", TINY_LAUNCHES, TINY);
        QPROF_BEGIN("declared");
        QPROF_MODEL(7e6, 5e6);
        triad(a, b, c, SIZE);
        QPROF_END("declared");
    }
    return getenv("UNCHECKED") || a[SIZE - 1] == 4 * b[SIZE - 1] ? 0 : 1;
}
