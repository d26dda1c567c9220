/* Jacobi sweeps of a 1500^2 grid with a reduction, in OpenMP. */
#define ROUNDS 100
#include "workload.h"

enum {
    N = 1500
};
static double *old, *new;

static void set_up(void)
{
    old = numbers((size_t)N * N);
    new = numbers((size_t)N * N);
}

static double run_once(void)
{
    const double *in = old;
    double *out = new, change = 0;

#pragma omp parallel for reduction(+ : change)
    for (long row = 1; row < N - 1; row++) {
        for (long at = row * N + 1; at < (row + 1) * N - 1; at++) {
            out[at] = 0.25 * (in[at - 1] + in[at + 1] + in[at - N] + in[at + N]);
            change += fabs(out[at] - in[at]);
        }
    }
    new = old;
    old = out;
    return change;
}
