/* What the versions of the B-spline share. Define GRID, the table's points along each axis, first. */
#ifndef SPLINE_H
#define SPLINE_H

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

#endif
