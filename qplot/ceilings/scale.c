/* Roofs for thread counts that a machine has no figures for. Each rule errs on the high side, so that a
 * roof stays a bound. */
#include <math.h>

#include "qplot/ceilings/ceilings.h"

/* A ceiling's value at some number of threads. */
struct known {
    double threads, value;
    enum qprof_origin origin;
};

/* Memory is saturated by a few cores, while caches and arithmetic units come with each one. */
static bool saturates(enum qprof_ceiling ceiling)
{
    return ceiling == QPROF_BANDWIDTH + (int)QPROF_L4 || ceiling == QPROF_BANDWIDTH + (int)QPROF_RAM;
}

/* Either of the known values may be missing. fmin() and fmax() pass over its NAN. */
static double between(enum qprof_ceiling ceiling, struct known below, struct known above, double threads)
{
    double from_below = below.value * threads / below.threads;

    if (isnan(above.value))
        return from_below;
    if (saturates(ceiling))
        return fmin(from_below, fmax(above.value, below.value));
    if (isnan(below.value))
        return above.value * threads / above.threads;
    /* A hybrid's first cores are its fastest, so the line between the two would be too low. */
    return fmax(fmin(from_below, above.value), above.value * threads / above.threads);
}

static void scale_ceiling(const struct qprof_machine *machine, enum qprof_ceiling ceiling,
                          struct qprof_roofs *roofs)
{
    struct known below = {NAN, NAN, QPROF_ORIGIN_MEASURED}, above = below;

    for (unsigned i = 0; i < machine->roofs_count && isnan(above.value); i++) {
        const struct qprof_roofs *row = &machine->roofs[i];
        if (!isnan(row->value[ceiling]))
            *(row->threads < roofs->threads ? &below : &above) =
                (struct known){row->threads, row->value[ceiling], row->origin};
    }
    if (above.threads == roofs->threads) {
        roofs->value[ceiling] = above.value;
        below.origin = above.origin;
    } else {
        roofs->value[ceiling] = between(ceiling, below, above, roofs->threads);
        roofs->scaled |= !isnan(roofs->value[ceiling]);
    }
    if (below.origin < roofs->origin)
        roofs->origin = below.origin;
    if (above.origin < roofs->origin)
        roofs->origin = above.origin;
}

/* A few cores cannot draw more from memory than their caches pass on. */
static void cap_memory_by_caches(struct qprof_roofs *roofs)
{
    double *bandwidth = &roofs->value[QPROF_BANDWIDTH];
    double cap = fmin(bandwidth[QPROF_L2], bandwidth[QPROF_L3]);

    for (int level = QPROF_L4; level <= QPROF_RAM; level++)
        if (bandwidth[level] > cap)
            bandwidth[level] = cap;
}

unsigned qplot_busy_cores(const struct qprof_machine *machine, double threads, double nodes)
{
    unsigned most = machine->roofs_count ? machine->roofs[machine->roofs_count - 1].threads : 0;
    double each = ceil(threads / fmax(nodes, 1));

    if (!(each >= 1))
        each = machine->cores ? machine->cores : most;
    return (unsigned)fmin(fmin(each, ceil(machine->cpu_quota)), machine->cores ? machine->cores : 1e6);
}

struct qprof_roofs qplot_roofs(const struct qprof_machine *machine, double threads, double nodes)
{
    unsigned cores = qplot_busy_cores(machine, threads, nodes);
    struct qprof_roofs roofs = qprof_unknown_roofs(cores, QPROF_ORIGIN_MEASURED);

    if (!machine->roofs_count)
        return qprof_unknown_roofs(cores, QPROF_ORIGIN_GIVEN);
    if (!machine->roofs[0].threads) {
        roofs = machine->roofs[0]; /* with no thread count there is nothing to scale by */
    } else {
        for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
            scale_ceiling(machine, ceiling, &roofs);
        if (cores < machine->roofs[0].threads)
            cap_memory_by_caches(&roofs);
    }

    nodes = fmin(fmax(nodes, 1), 1e6);
    roofs.threads = (unsigned)fmin(roofs.threads * nodes, 1e9);
    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
        roofs.value[ceiling] *= nodes;
    return roofs;
}

struct qprof_roofs qplot_row_roofs(const struct qprof_machine *machine, const struct qprof_row *row)
{
    struct qprof_roofs roofs = qplot_roofs(machine, row->figure[QPROF_THREADS], row->figure[QPROF_NODES]);
    double *bandwidth = &roofs.value[QPROF_BANDWIDTH];

    /* A table's HBM is L4, but a GPU has no other memory. */
    if (machine->is_gpu && isnan(bandwidth[QPROF_L4]) && !isnan(row->figure[QPROF_L4_BYTES]))
        bandwidth[QPROF_L4] = bandwidth[QPROF_RAM];
    return roofs;
}
