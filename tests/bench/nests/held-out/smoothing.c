/* A recursive filter along rows. */
#define SIZE 1000
#define REPEATS 30
#include "../harness.h"

void kernel(int n, real *a, real *b __attribute__((unused)), real *c)
{
    for (int i = 0; i < n; i++) {
        real state = 0;
        for (int j = 0; j < n; j++) {
            state = 0.9 * state + 0.1 * a[i * n + j];
            c[i * n + j] = state;
        }
    }
}
