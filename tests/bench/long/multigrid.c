/* V-cycles in three dimensions: the same loops run on grids from 50 MB down to a few lines. */
#define STEPS_PER_SECOND 60
#include "long.h"

enum {
    LEVELS = 6,
    FINEST = 130,
};

static struct grid {
    long n;
    double *u, *f, *r;
} grids[LEVELS];

/* out = keep * u + weight * (f + the neighbours of u) */
static void sweep(long n, double *restrict out, const double *restrict u, const double *restrict f,
                  double keep, double weight)
{
#pragma omp parallel for
    for (long k = 1; k < n - 1; k++)
        for (long j = 1; j < n - 1; j++)
            for (long at = (k * n + j) * n + 1; at < (k * n + j + 1) * n - 1; at++)
                out[at] = keep * u[at] + weight * (f[at] + u[at - 1] + u[at + 1] + u[at - n] + u[at + n] +
                                                   u[at - n * n] + u[at + n * n]);
}

static void smooth(const struct grid *grid)
{
    sweep(grid->n, grid->r, grid->u, grid->f, 0.2, 0.8 / 6);
    sweep(grid->n, grid->u, grid->r, grid->f, 0.2, 0.8 / 6);
}

static void coarsen(const struct grid *fine, const struct grid *coarse)
{
    const long n = fine->n, m = coarse->n;
#pragma omp parallel for
    for (long k = 1; k < m - 1; k++) {
        for (long j = 1; j < m - 1; j++) {
            const double *row = fine->r + ((2 * k - 1) * n + 2 * j - 1) * n - 1;
            for (long i = 1; i < m - 1; i++) {
                coarse->f[(k * m + j) * m + i] = 0.5 * (row[2 * i] + row[2 * i + n * n + n + 1]);
                coarse->u[(k * m + j) * m + i] = 0;
            }
        }
    }
}

static void correct(const struct grid *fine, const struct grid *coarse)
{
    const long n = fine->n, m = coarse->n;
#pragma omp parallel for
    for (long k = 1; k < n - 1; k++)
        for (long j = 1; j < n - 1; j++)
            for (long i = 1; i < n - 1; i++)
                fine->u[(k * n + j) * n + i] += coarse->u[((k + 1) / 2 * m + (j + 1) / 2) * m + (i + 1) / 2];
}

static void cycle(const struct grid *grid)
{
    smooth(grid);
    if (grid == &grids[LEVELS - 1])
        return;
    sweep(grid->n, grid->r, grid->u, grid->f, -6, 1);
    coarsen(grid, grid + 1);
    cycle(grid + 1);
    correct(grid, grid + 1);
    smooth(grid);
}

static double run(long steps)
{
    for (long level = 0, n = FINEST; level < LEVELS; level++, n = n / 2 + 1)
        grids[level] =
            (struct grid){n, numbers(n * n * n, 0), numbers(n * n * n, level == 0), numbers(n * n * n, 0)};
    for (long step = 0; step < steps; step++) {
        QPROF_BEGIN("cycle");
        cycle(grids);
        QPROF_END("cycle");
    }
    return grids[0].u[(FINEST * 9 + 9) * FINEST + 9];
}
