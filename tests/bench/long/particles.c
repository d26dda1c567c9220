/* Particles in cells: deposit, smooth and push. They lose their order as they move, and are sorted every 20
 * steps. */
#define STEPS_PER_SECOND 100
#include "long.h"

enum {
    SIDE = 512,
    CELLS = SIDE * SIDE,
    COUNT = 4 * CELLS,
    SORT_EVERY = 20,
};

struct particle {
    double x, y, u, v;
};

static double density[CELLS + SIDE + 1], potential[CELLS + SIDE + 1];

static int cell_of(const struct particle *particle)
{
    return (int)particle->y % SIDE * SIDE + (int)particle->x % SIDE;
}

static void deposit(const struct particle *particles)
{
    for (int cell = 0; cell < CELLS; cell++)
        density[cell] = 0;
    for (const struct particle *each = particles; each < particles + COUNT; each++) {
        double *at = density + cell_of(each), right = each->x - (int)each->x, up = each->y - (int)each->y;
        at[0] += (1 - right) * (1 - up);
        at[1] += right * (1 - up);
        at[SIDE] += (1 - right) * up;
        at[SIDE + 1] += right * up;
    }
#pragma omp parallel for
    for (int cell = SIDE; cell < CELLS; cell++)
        potential[cell] = density[cell - 1] + density[cell + 1] + density[cell - SIDE] + density[cell + SIDE];
}

static double wrapped(double place)
{
    return place < 0 ? place + SIDE : place >= SIDE ? place - SIDE : place;
}

static void push(struct particle *particles)
{
#pragma omp parallel for
    for (struct particle *each = particles; each < particles + COUNT; each++) {
        const double *at = potential + cell_of(each);
        each->u += 1e-6 * (at[0] - at[1]);
        each->v += 1e-6 * (at[0] - at[SIDE]);
        each->x = wrapped(each->x + each->u);
        each->y = wrapped(each->y + each->v);
    }
}

static void sort(const struct particle *from, struct particle *to)
{
    static int next[CELLS + 1];

    for (int cell = 0; cell <= CELLS; cell++)
        next[cell] = 0;
    for (int i = 0; i < COUNT; i++)
        next[cell_of(from + i) + 1]++;
    for (int cell = 0; cell < CELLS; cell++)
        next[cell + 1] += next[cell];
    for (int i = 0; i < COUNT; i++)
        to[next[cell_of(from + i)]++] = from[i];
}

static double run(long steps)
{
    struct particle *now = (void *)numbers(4 * (size_t)COUNT, 1),
                    *spare = (void *)numbers(4 * (size_t)COUNT, 0);

    for (struct particle *each = now; each < now + COUNT; each++)
        *each = (struct particle){each->x * (SIDE - 1), each->y * (SIDE - 1), each->u - 0.5, each->v - 0.5};
    for (long step = 0; step < steps; step++) {
        if (step % SORT_EVERY == 0) {
            struct particle *unsorted = now;
            QPROF_BEGIN("sort");
            sort(unsorted, now = spare);
            QPROF_END("sort");
            spare = unsorted;
        }
        QPROF_BEGIN("move");
        deposit(now);
        push(now);
        QPROF_END("move");
    }
    return now[9].x;
}
