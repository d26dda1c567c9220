/* QMCPACK's table of distances between particles in a periodic box, after Luo et al.
 *
 * When a particle moves, its displacement and distance to the nearest image of every other are worked
 * out again. With an array of structures the innermost loop is over x, y and z, too short for a vector.
 * With a structure of arrays it is over particles. Watch the flops stay, and the share in vectors rise.
 *
 * usage: distances [MOVES] */
#include "case.h"

enum {
    PARTICLES = 384
};

static const double box[3] = {9, 10, 11}, inverse_box[3] = {1.0 / 9, 1.0 / 10, 1.0 / 11};

struct point {
    double along[3];
};

struct points {
    double along[3][PARTICLES];
};

/* Adding and then subtracting 1.5 * 2^52 rounds to a whole number, with no call to libm. */
static inline double nearest_image(double difference, int axis)
{
    return difference - box[axis] * (difference * inverse_box[axis] + 0x1.8p52 - 0x1.8p52);
}

KERNEL void from_structures(const struct point *particles, const struct point *moved,
                            struct point *displacements, double *distances)
{
    for (int p = 0; p < PARTICLES; p++) {
        double square = 0;
        for (int axis = 0; axis < 3; axis++) {
            double step = nearest_image(particles[p].along[axis] - moved->along[axis], axis);
            displacements[p].along[axis] = step;
            square += step * step;
        }
        distances[p] = sqrt(square);
    }
}

KERNEL void from_arrays(const struct points *particles, struct point moved, struct points *displacements,
                        double *distances)
{
#pragma omp simd
    for (int p = 0; p < PARTICLES; p++) {
        double x = nearest_image(particles->along[0][p] - moved.along[0], 0);
        double y = nearest_image(particles->along[1][p] - moved.along[1], 1);
        double z = nearest_image(particles->along[2][p] - moved.along[2], 2);
        displacements->along[0][p] = x;
        displacements->along[1][p] = y;
        displacements->along[2][p] = z;
        distances[p] = sqrt(x * x + y * y + z * z);
    }
}

static struct point structures[PARTICLES], structure_steps[PARTICLES];
static _Alignas(64) struct points arrays, array_steps;
static _Alignas(64) double before[PARTICLES], after[PARTICLES];

static int agree(void)
{
    double difference = 0;

    for (int p = 0; p < PARTICLES; p++) {
        difference += fabs(before[p] - after[p]);
        for (int axis = 0; axis < 3; axis++)
            difference += fabs(structure_steps[p].along[axis] - array_steps.along[axis][p]);
    }
    return difference < 1e-9;
}

int main(int argc, char **argv)
{
    long moves = argument(argc, argv, 1, 40000);
    uint64_t seed = 1;

    for (int p = 0; p < PARTICLES; p++)
        for (int axis = 0; axis < 3; axis++)
            structures[p].along[axis] = arrays.along[axis][p] = random_fraction(&seed) * box[axis];

    QPROF_BEGIN("array of structures");
    for (long move = 0; move < moves; move++)
        from_structures(structures, &structures[move % PARTICLES], structure_steps, before);
    QPROF_ITERATIONS(moves * PARTICLES);
    QPROF_END("array of structures");

    QPROF_BEGIN("structure of arrays");
    for (long move = 0; move < moves; move++)
        from_arrays(&arrays, structures[move % PARTICLES], &array_steps, after);
    QPROF_ITERATIONS(moves * PARTICLES);
    QPROF_END("structure of arrays");

    check("structure of arrays", agree());
    return 0;
}
