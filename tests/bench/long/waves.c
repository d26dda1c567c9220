/* Time stepping: shallow water on a staggered grid, with a diagnostic every tenth step. */
#define STEPS_PER_SECOND 280
#include "long.h"

enum {
    N = 1400
};

static void accelerate(const double *restrict height, double *restrict u, double *restrict v)
{
#pragma omp parallel for
    for (long j = 1; j < N - 1; j++) {
        for (long at = j * N + 1; at < (j + 1) * N - 1; at++) {
            u[at] = 0.999 * u[at] - 0.1 * (height[at + 1] - height[at]);
            v[at] = 0.999 * v[at] - 0.1 * (height[at + N] - height[at]);
        }
    }
}

static void flow(double *restrict height, const double *restrict depth, const double *restrict u,
                 const double *restrict v)
{
#pragma omp parallel for
    for (long j = 1; j < N - 1; j++)
        for (long at = j * N + 1; at < (j + 1) * N - 1; at++)
            height[at] -=
                depth[at] * u[at] - depth[at - 1] * u[at - 1] + depth[at] * v[at] - depth[at - N] * v[at - N];
}

static double energy(const double *height)
{
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (long at = 0; at < (long)N * N; at++)
        sum += height[at] * height[at];
    return sum;
}

static double run(long steps)
{
    const size_t cells = (size_t)N * N;
    double *height = numbers(cells, 1), *depth = numbers(cells, 0.5), *u = numbers(cells, 0);
    double *v = numbers(cells, 0), result = 0;

    for (long step = 0; step < steps; step++) {
        QPROF_BEGIN("accelerate");
        accelerate(height, u, v);
        QPROF_END("accelerate");
        QPROF_BEGIN("flow");
        flow(height, depth, u, v);
        QPROF_END("flow");
        if (step % 10 == 0) {
            QPROF_BEGIN("energy");
            result = energy(height);
            QPROF_END("energy");
        }
    }
    return result;
}
