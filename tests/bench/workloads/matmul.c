/* The textbook matrix product, which walks down columns. */
#define ROUNDS 2
#include "workload.h"

static int n = 500;
static double *a, *b, *c;

static void set_up(void)
{
    a = numbers((size_t)n * n);
    b = numbers((size_t)n * n);
    c = numbers((size_t)n * n);
}

static double run_once(void)
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
    }
    return c[n + 1];
}
