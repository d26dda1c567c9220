/* OpenBLAS's matrix product. */
#define ROUNDS 4
#include "workload.h"

#include <cblas.h>

enum {
    N = 1000
};
static double *a, *b, *c;

static void set_up(void)
{
    a = numbers((size_t)N * N);
    b = numbers((size_t)N * N);
    c = numbers((size_t)N * N);
}

static double run_once(void)
{
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N, b, N, 0, c, N);
    return c[N + 1];
}
