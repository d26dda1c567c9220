/* Exercise 3. A sum of every element, every second one, and so on. */
#include <stdio.h>

#include <qprof.h>

#define N (16L << 20)

static _Alignas(64) double a[N];

__attribute__((noinline)) static double sum(long stride)
{
    double total = 0;

    for (long i = 0; i < N; i += stride)
        total += a[i];
    return total;
}

int main(void)
{
    for (long i = 0; i < N; i++)
        a[i] = 1;
    printf("%.0f elements\n", sum(1)); /* also drives the dirty lines out of the caches */

    for (long stride = 1; stride <= 16; stride *= 2) {
        char name[32];

        snprintf(name, sizeof name, "stride %ld", stride);
        QPROF_BEGIN(name);
        double total = sum(stride);
        QPROF_ITERATIONS(N / stride);
        QPROF_END(name);
        printf("%s: %.0f\n", name, total);
    }
    return 0;
}
