/* A product with a scalar sum. */
#define SIZE 610
#include "harness.h"

void kernel(int n, real *a, real *b, real *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            real sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}
