/* The B-spline of spline.c with `omp target`, in the steps of QMCPACK's port to GPUs.
 *
 * - "mapped at each call" copies the whole table to the device for each position. Watch its mark at the
 *   host link, far to the left.
 * - "resident" maps the table once. The copies all but vanish, and what is left is a launch for each
 *   position, with too little work to pay for it.
 * - "batched over walkers" evaluates every walker's position in one launch.
 *
 * All three do the same flops. docs/offload.md says how to build it.
 *
 * usage: spline_offload [WALKERS [STEPS]] */
#define GRID 12
#include "spline.h"

struct walker {
    struct axis x, y, z;
};

/* One launch. Whatever is on the device already is not copied. */
static void evaluate(table coefficients, const struct walker *walkers, long count, sums *out)
{
#pragma omp target teams distribute parallel for collapse(2) map(to                                          \
                                                                 : coefficients [0:GRID], walkers [0:count]) \
    map(from                                                                                                 \
        : out [0:count])
    for (long w = 0; w < count; w++)
        for (int n = 0; n < ORBITALS; n++) {
            const struct axis *x = &walkers[w].x, *y = &walkers[w].y, *z = &walkers[w].z;
            real own[SUMS] = {0};
            for (int ij = 0; ij < 16; ij++) {
                struct column c = column_at(x, y, ij / 4, ij % 4);
                real(*p)[ORBITALS] = &coefficients[x->first + ij / 4][y->first + ij % 4][z->first];
                real part = ALONG_Z(z->w), dz = ALONG_Z(z->d), dzz = ALONG_Z(z->dd);
                ADD(IN_REGISTER, c, part, dz, dzz);
            }
            for (int s = 0; s < SUMS; s++)
                out[w][s][n] = own[s];
        }
}

struct problem {
    real *table;
    struct walker *walkers;
    long count, steps;
};

static void walk(const char *name, const struct problem *problem, long batch, sums *out)
{
    for (long step = 0; step < problem->steps; step++) {
        QPROF_BEGIN(name);
        for (long w = 0; w < problem->count; w += batch)
            evaluate((void *)problem->table, problem->walkers + w, batch, out + w);
        QPROF_ITERATIONS(problem->count * ORBITALS);
        QPROF_END(name);
    }
}

static int agree(sums *one, sums *other, long count)
{
    for (long w = 0; w < count; w++)
        for (int i = 0; i < SUMS * ORBITALS; i++)
            if (!(fabs((double)one[w][i / ORBITALS][i % ORBITALS] - other[w][i / ORBITALS][i % ORBITALS]) <
                  TOLERANCE))
                return 0;
    return 1;
}

int main(int argc, char **argv)
{
    const size_t size = sizeof(table) / sizeof(real);
    long count = argument(argc, argv, 1, 64);
    real *numbers = allocate(size, sizeof *numbers);
    struct problem problem = {numbers, allocate(count, sizeof(struct walker)), count,
                              argument(argc, argv, 2, 8)};
    sums *before = allocate(count, sizeof *before), *after = allocate(count, sizeof *after);
    uint64_t seed = 1;

    for (size_t i = 0; i < size; i++)
        numbers[i] = (real)random_fraction(&seed);
    for (long w = 0; w < count; w++) {
        struct axis *axes[] = {&problem.walkers[w].x, &problem.walkers[w].y, &problem.walkers[w].z};
        for (int axis = 0; axis < 3; axis++)
            *axes[axis] = axis_at(random_fraction(&seed) * (GRID - 3));
    }
    evaluate((void *)numbers, problem.walkers, 1, before); /* the first launch also starts the device */
    walk("mapped at each call", &problem, 1, before);
#pragma omp target data map(to : numbers [0:size])
    {
        walk("resident", &problem, 1, after);
        check("resident", agree(before, after, count));
        memset(after, 0, count * sizeof *after);
        walk("batched over walkers", &problem, count, after);
        check("batched over walkers", agree(before, after, count));
    }
    free(numbers);
    free(problem.walkers);
    free(before);
    free(after);
    return 0;
}
