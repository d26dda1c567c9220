/* Squared distances between two sets of points. */
#define SIZE 600
#include "../harness.h"

void kernel(int n, real *a, real *b, real *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            real sum = 0;
            for (int k = 0; k < n; k++) {
                real d = a[i * n + k] - b[j * n + k];
                sum += d * d;
            }
            c[i * n + j] = sqrt(sum);
        }
}
