/* Exercise 2. The same update, over and over, on arrays of four sizes. */
#include <stdio.h>

#include <qprof.h>

#define LARGEST (16L << 20)

static double a[LARGEST];

__attribute__((noinline)) static void update(long n)
{
    for (long i = 0; i < n; i++)
        a[i] += 1;
}

int main(void)
{
    static const long kibs[] = {16, 128, 4096, 131072};

    for (int size = 0; size < 4; size++) {
        long n = kibs[size] * 1024 / (long)sizeof(double), passes = LARGEST / n;
        char name[32];

        snprintf(name, sizeof name, "%ld KiB", kibs[size]);
        update(n); /* brings the array as near as it fits */
        QPROF_BEGIN(name);
        for (long pass = 0; pass < passes; pass++)
            update(n);
        QPROF_ITERATIONS(passes * n);
        QPROF_END(name);
    }
    printf("a[0] = %g\n", a[0]);
    return 0;
}
