/* A convolution of an image with a square of weights. */
#define SIZE 1000
#define REAL float
#define REPEATS 3
#include "harness.h"

void kernel(int n, real *a, real *b, real *c)
{
    int width = n / 140;

    for (int y = 0; y < n - width; y++)
        for (int x = 0; x < n - width; x++) {
            real sum = 0;
            for (int r = 0; r < width; r++)
                for (int s = 0; s < width; s++)
                    sum += a[(y + r) * n + x + s] * b[r * width + s];
            c[y * n + x] = sum;
        }
}
