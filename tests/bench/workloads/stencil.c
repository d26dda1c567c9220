/* A 7-point stencil on 200^3 doubles. */
#define ROUNDS 16
#include "workload.h"

enum {
    N = 202
};
static double *old, *new;

static void set_up(void)
{
    old = numbers((size_t)N * N * N);
    new = numbers((size_t)N * N * N);
}

static double run_once(void)
{
    const double *restrict in = old;
    double *restrict out = new;

    for (long k = 1; k < N - 1; k++)
        for (long j = 1; j < N - 1; j++)
            for (long at = (k * N + j) * N + 1; at < (k * N + j + 1) * N - 1; at++)
                out[at] = 0.4 * in[at] + 0.1 * (in[at - 1] + in[at + 1] + in[at - N] + in[at + N] +
                                                in[at - N * N] + in[at + N * N]);
    new = old;
    old = out;
    return out[N * N * 9 + N * 9 + 9];
}
