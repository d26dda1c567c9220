/* The mean of a matrix and its transpose. */
#define SIZE 2000
#define REPEATS 6
#include "harness.h"

void kernel(int n, real *a, real *b __attribute__((unused)), real *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c[i * n + j] = 0.5 * (a[i * n + j] + a[j * n + i]);
}
