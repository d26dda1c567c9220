/* A tensor times a matrix, along its middle index. */
#define SIZE 120
#define ELEMENTS (SIZE * SIZE * SIZE)
#include "../harness.h"

void kernel(int n, real *a, real *b, real *c)
{
    for (int p = 0; p < n; p++)
        for (int q = 0; q < n; q++)
            for (int r = 0; r < n; r++)
                for (int s = 0; s < n; s++)
                    c[(p * n + q) * n + r] += a[(p * n + s) * n + r] * b[s * n + q];
}
