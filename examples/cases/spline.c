/* QMCPACK's tricubic B-spline, after Luo et al. and Valensi et al.
 *
 * At a point in space, each orbital's value, gradient and Hessian are ten weighted sums over a 4 x 4 x 4
 * neighbourhood of a large table, which all threads share.
 *
 * - "orbitals outermost" is the order made for GPUs, one orbital to a thread. On a CPU it is scalar, and
 *   takes one number from each line that it loads.
 * - "orbitals innermost" is vectorised, but loads and stores all ten sums for each of the 64 neighbours.
 * - "planes merged" unrolls the four neighbours along z and merges them, so it does that 16 times. Watch
 *   the bytes at L1 fall by more than half, while those from memory stay.
 *
 * With -DMIXED the table and the sums are single precision, and positions stay double.
 *
 * usage: spline [POSITIONS] */
#define GRID 40
#include "spline.h"

KERNEL void orbitals_outermost(table coefficients, struct axis x, struct axis y, struct axis z, sums out)
{
    for (int n = 0; n < ORBITALS; n++) {
        real own[SUMS] = {0};
        for (int ij = 0; ij < 16; ij++) {
            struct column c = column_at(&x, &y, ij / 4, ij % 4);
            real(*p)[ORBITALS] = &coefficients[x.first + ij / 4][y.first + ij % 4][z.first];
            real part = ALONG_Z(z.w), dz = ALONG_Z(z.d), dzz = ALONG_Z(z.dd);
            ADD(IN_REGISTER, c, part, dz, dzz);
        }
        for (int s = 0; s < SUMS; s++)
            out[s][n] = own[s];
    }
}

KERNEL void orbitals_innermost(table coefficients, struct axis x, struct axis y, struct axis z, sums out)
{
    memset(out, 0, sizeof(sums));
    for (int ij = 0; ij < 16; ij++) {
        struct column c = column_at(&x, &y, ij / 4, ij % 4);
        for (int k = 0; k < 4; k++) {
            const real *p = coefficients[x.first + ij / 4][y.first + ij % 4][z.first + k];
            real w = z.w[k], d = z.d[k], dd = z.dd[k];
#pragma omp simd
            for (int n = 0; n < ORBITALS; n++) {
                real part = w * p[n], dz = d * p[n], dzz = dd * p[n];
                ADD(IN_MEMORY, c, part, dz, dzz);
            }
        }
    }
}

KERNEL void planes_merged(table coefficients, struct axis x, struct axis y, struct axis z, sums out)
{
    memset(out, 0, sizeof(sums));
    for (int ij = 0; ij < 16; ij++) {
        struct column c = column_at(&x, &y, ij / 4, ij % 4);
        real(*p)[ORBITALS] = &coefficients[x.first + ij / 4][y.first + ij % 4][z.first];
#pragma omp simd
        for (int n = 0; n < ORBITALS; n++) {
            real part = ALONG_Z(z.w), dz = ALONG_Z(z.d), dzz = ALONG_Z(z.dd);
            ADD(IN_MEMORY, c, part, dz, dzz);
        }
    }
}

typedef void version(table, struct axis, struct axis, struct axis, sums);

/* Evaluate at many random positions, and keep from each the sums of one orbital for the check. */
static void walk(const char *name, version *evaluate, table coefficients, long positions, real (*kept)[SUMS])
{
    QPROF_BEGIN(name);
#pragma omp parallel for
    for (long p = 0; p < positions; p++) {
        _Alignas(64) sums out;
        uint64_t seed = p * 0x9E3779B97F4A7C15U;
        struct axis at[3];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = axis_at(random_fraction(&seed) * (GRID - 3));
        evaluate(coefficients, at[0], at[1], at[2], out);
        for (int s = 0; s < SUMS; s++)
            kept[p][s] = out[s][p % ORBITALS];
    }
    QPROF_ITERATIONS(positions * ORBITALS);
    QPROF_END(name);
}

static int agree(real (*one)[SUMS], real (*other)[SUMS], long positions)
{
    for (long p = 0; p < positions; p++)
        for (int s = 0; s < SUMS; s++)
            if (!(fabs((double)one[p][s] - other[p][s]) < TOLERANCE))
                return 0;
    return 1;
}

int main(int argc, char **argv)
{
    long positions = argument(argc, argv, 1, 2000);
    real *numbers = allocate(1, sizeof(table));
    real(*before)[SUMS] = allocate(positions, sizeof *before),
    (*after)[SUMS] = allocate(positions, sizeof *after);
    uint64_t seed = 1;

    for (size_t i = 0; i < sizeof(table) / sizeof(real); i++)
        numbers[i] = (real)random_fraction(&seed);
    walk("orbitals outermost", orbitals_outermost, (void *)numbers, positions, before);
    walk("orbitals innermost", orbitals_innermost, (void *)numbers, positions, after);
    check("orbitals innermost", agree(before, after, positions));
    walk("planes merged", planes_merged, (void *)numbers, positions, after);
    check("planes merged", agree(before, after, positions));
    free(numbers);
    free(before);
    free(after);
    return 0;
}
