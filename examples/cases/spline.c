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
#include "case.h"

#ifdef MIXED
typedef float real;
#define TOLERANCE 1e-4
#else
typedef double real;
#define TOLERANCE 1e-12
#endif

enum {
    ORBITALS = 256,
    GRID = 40,
    SUMS = 10, /* the value; d/dx, d/dy, d/dz; and the Hessian's xx, xy, xz, yy, yz, zz */
};

typedef real table[GRID][GRID][GRID][ORBITALS];
typedef real sums[SUMS][ORBITALS + 64 / sizeof(real)]; /* padded, to spread the rows over L1's sets */

/* A position's first neighbour along one axis, and the four neighbours' weights with two derivatives. */
struct axis {
    int first;
    real w[4], d[4], dd[4];
};

static struct axis axis_at(double position)
{
    double t = position - (int)position, s = 1 - t;

    return (struct axis){
        .first = (int)position,
        .w = {s * s * s / 6, 2.0 / 3 - t * t * (1 - t / 2), 2.0 / 3 - s * s * (1 - s / 2), t * t * t / 6},
        .d = {-s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2},
        .dd = {s, 3 * t - 2, 3 * s - 2, t},
    };
}

/* The products of the weights along x and y for one column of four neighbours. */
struct column {
    real w, dx, dy, dxx, dxy, dyy;
};

static inline struct column column_at(const struct axis *x, const struct axis *y, int i, int j)
{
    return (struct column){x->w[i] * y->w[j],  x->d[i] * y->w[j], x->w[i] * y->d[j],
                           x->dd[i] * y->w[j], x->d[i] * y->d[j], x->w[i] * y->dd[j]};
}

/* Add to an orbital's sums a part of the table that is already weighted along z, with two derivatives. */
#define ADD(sum, c, part, dz, dzz)                                                                           \
    (sum(0) += (c).w * (part), sum(1) += (c).dx * (part), sum(2) += (c).dy * (part), sum(3) += (c).w * (dz), \
     sum(4) += (c).dxx * (part), sum(5) += (c).dxy * (part), sum(6) += (c).dx * (dz),                        \
     sum(7) += (c).dyy * (part), sum(8) += (c).dy * (dz), sum(9) += (c).w * (dzz))
#define IN_MEMORY(s) out[s][n]
#define IN_REGISTER(s) own[s]
#define ALONG_Z(weight)                                                                                      \
    ((weight)[0] * p[0][n] + (weight)[1] * p[1][n] + (weight)[2] * p[2][n] + (weight)[3] * p[3][n])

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
