/* Five-point sweeps in a time loop. */
#define SIZE 1200
#include "harness.h"

void kernel(int n, real *a, real *b, real *c)
{
    for (int t = 0; t < 40; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                b[i * n + j] =
                    0.25 * (a[(i - 1) * n + j] + a[(i + 1) * n + j] + a[i * n + j - 1] + a[i * n + j + 1]);
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[i * n + j] = b[i * n + j] + 0.01 * c[i * n + j];
    }
}
