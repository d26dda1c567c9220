/* STREAM's triad on three arrays of 32 MB. */
#define ROUNDS 30
#include "workload.h"

enum {
    N = 4000000
};
static double *a, *b, *c;

static void set_up(void)
{
    a = numbers(N);
    b = numbers(N);
    c = numbers(N);
}

static double run_once(void)
{
    for (long i = 0; i < N; i++)
        a[i] = b[i] + 3 * c[i];
    return a[N / 3];
}
