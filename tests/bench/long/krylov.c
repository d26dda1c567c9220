/* Conjugate gradients on a banded sparse matrix, restarted every 40 iterations. */
#define STEPS_PER_SECOND 120
#include "long.h"

enum {
    ROWS = 300000,
    PER_ROW = 24,
    BAND = 20000,
    ITERATIONS = 40,
};

static int starts[ROWS + 1], columns[ROWS * PER_ROW];
static double *values;

static void multiply(const double *restrict x, double *restrict y)
{
#pragma omp parallel for
    for (int row = 0; row < ROWS; row++) {
        double sum = x[row];
        for (int at = starts[row]; at < starts[row + 1]; at++)
            sum += values[at] * x[columns[at]];
        y[row] = sum;
    }
}

static double dot(const double *x, const double *y)
{
    double sum = 1e-30;
#pragma omp parallel for simd reduction(+ : sum)
    for (int i = 0; i < ROWS; i++)
        sum += x[i] * y[i];
    return sum;
}

static void combine(double *restrict y, double keep, const double *restrict x, double weight)
{
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
        y[i] = keep * y[i] + weight * x[i];
}

static double run(long steps)
{
    double *b = numbers(ROWS, 1), *x = numbers(ROWS, 0), *r = numbers(ROWS, 0), *p = numbers(ROWS, 0);
    double *q = numbers(ROWS, 0);

    values = numbers((size_t)ROWS * PER_ROW, 0.02);
    for (int row = 0; row < ROWS; row++) {
        starts[row + 1] = starts[row] + PER_ROW - (int)(next_random() % 8);
        for (int at = starts[row]; at < starts[row + 1]; at++)
            columns[at] = (int)((row + next_random() % BAND) % ROWS);
    }
    QPROF_BEGIN("solve");
    for (long step = 0; step < steps;) {
        combine(x, 0, b, 0);
        combine(r, 0, b, 1);
        combine(p, 0, b, 1);
        double norm = dot(r, r);
        for (int iteration = 0; iteration < ITERATIONS && step < steps; iteration++, step++) {
            multiply(p, q);
            double length = norm / dot(p, q), before = norm;
            combine(x, 1, p, length);
            combine(r, 1, q, -length);
            norm = dot(r, r);
            combine(p, norm / before, r, 1);
        }
    }
    QPROF_END("solve");
    return x[9];
}
