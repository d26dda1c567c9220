/* A parallel loop, whose body compilers move to a function of its own, and a loop with four paths. */
#include <stdio.h>

enum {
    SIDE = 105,
    SWEEPS = 100,
};

static double from[SIDE * SIDE], to[SIDE * SIDE];
static volatile int side = SIDE, inputs, outputs;

static __attribute__((noinline)) void smooth(int n)
{
#pragma omp parallel for num_threads(3)
    for (int j = 1; j < n - 1; j++)
        for (int i = 1; i < n - 1; i++) { /* smooth */
            double across = from[j * n + i - 1] + from[j * n + i + 1];
            to[j * n + i] = 0.25 * (across + from[(j - 1) * n + i] + from[(j + 1) * n + i]);
        }
}

static __attribute__((noinline)) void classify(int n)
{
    for (int i = 0; i < n; i++) { /* classify */
        if (from[i] > 0)
            inputs++;
        if (to[i] > 0.3)
            outputs++;
    }
}

int main(void)
{
    unsigned bits = 1;
    for (int i = 0; i < SIDE * SIDE; i++) {
        bits = bits * 1664525 + 1013904223;
        from[i] = bits >> 31;
    }
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        smooth(side);
        classify(side * side);
    }
    printf("%d %d\n", inputs, outputs);
    return 0;
}
