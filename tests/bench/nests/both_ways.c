/* A matrix times one vector, and its transpose times another. */
#define SIZE 1300
#define REPEATS 20
#include "harness.h"

void kernel(int n, real *a, real *b, real *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c[i] += a[i * n + j] * b[j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            b[n + i] += a[j * n + i] * c[n + j];
}
