/* Measuring what single events cost on this machine. docs/ceilings.md gives the method. */
#pragma once

#include <hwloc.h>

#include "machine/machine.h"

/* `host` is this machine, and `threads`, 1 or 2, is how many may run at once. A cost that cannot be measured
 * is 0. Takes under half a second of a core's time. */
void qplot_measure_costs(const struct qprof_machine *host, unsigned threads, double cost[QPROF_COST_COUNT]);

/* The part of that which needs two cores. A cost is 0 if they hardly ever ran at once. */
void qplot_measure_shared_costs(hwloc_topology_t topology, const hwloc_obj_t cores[2],
                                double cost[QPROF_COST_COUNT]);

/* The middle one of some times, which it sorts. Preemption lengthens only a few short batches, however much
 * it lengthens them. */
double qplot_middle_time(double *times, size_t count);
