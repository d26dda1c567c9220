/* The upper triangle of a Gram matrix. */
#define SIZE 750
#include "harness.h"

void kernel(int n, real *a, real *b __attribute__((unused)), real *c)
{
    real(*x)[n] = (real(*)[n])a, (*g)[n] = (real(*)[n])c;

    for (int i = 0; i < n; i++)
        for (int j = i; j < n; j++) {
            g[i][j] = 0;
            for (int k = 0; k < n; k++)
                g[i][j] += x[k][i] * x[k][j];
        }
}
