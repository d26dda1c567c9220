/* A product in which sums are least values. */
#define SIZE 560
#define REAL float
#include "../harness.h"

void kernel(int n, real *a, real *b, real *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) {
                real through = a[i * n + k] + b[k * n + j];
                c[i * n + j] = through < c[i * n + j] ? through : c[i * n + j];
            }
}
