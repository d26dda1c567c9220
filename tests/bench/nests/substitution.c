/* Forward substitution with many right-hand sides. */
#define SIZE 700
#include "harness.h"

void kernel(int n, real *a, real *b, real *c)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++) {
            for (int k = 0; k < i; k++)
                c[i * n + j] -= a[i * n + k] * c[k * n + j];
            c[i * n + j] /= n + b[i];
        }
}
