/* Calls of sin, exp, log and pow. */
#define ROUNDS 50
#include "workload.h"

enum {
    N = 100000
};
static double *x, *y;

static void set_up(void)
{
    x = numbers(N);
    y = numbers(N);
}

static double run_once(void)
{
    for (int i = 0; i < N; i++)
        y[i] = sin(9 * x[i]) * exp(-x[i]) + log(1 + x[i]) + pow(x[i], 1.7);
    return y[N / 3];
}
