/* Many short calls that OpenBLAS shares with its pool, which reads the clock whenever it waits. */
#include <cblas.h>
#include <qprof.h>

enum {
    N = 20000,
    CALLS = 50,
};

int main(void)
{
    static double x[N], y[N];

    QPROF_BEGIN("axpy");
    for (int call = 0; call < CALLS; call++)
        cblas_daxpy(N, 2, x, 1, y, 1);
    QPROF_END("axpy");
    return 0;
}
