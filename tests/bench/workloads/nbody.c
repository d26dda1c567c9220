/* All pairs of 3,000 bodies. */
#define ROUNDS 6
#include "workload.h"

enum {
    N = 3000
};
static struct body {
    double x, y, z, mass, vx, vy, vz;
} * bodies;

static void set_up(void)
{
    bodies = allocate(N, sizeof *bodies);
    for (int i = 0; i < N; i++)
        bodies[i] =
            (struct body){.x = next_random() % 997, .y = next_random() % 991, .z = i, .mass = 1 + i % 3};
}

static double run_once(void)
{
    for (int i = 0; i < N; i++) {
        double ax = 0, ay = 0, az = 0;
        for (int j = 0; j < N; j++) {
            double dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y,
                   dz = bodies[j].z - bodies[i].z;
            double square = dx * dx + dy * dy + dz * dz + 0.01;
            double pull = bodies[j].mass / (square * sqrt(square));
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        bodies[i].vx += ax;
        bodies[i].vy += ay;
        bodies[i].vz += az;
    }
    return bodies[1].vx;
}
