/* A product with the second factor transposed, in single precision. */
#define SIZE 700
#define REAL float
#include "harness.h"

void kernel(int n, real *a, real *b, real *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[j * n + k];
}
