/* Threads pinned to cores, which time the same work together. */
#ifndef QPLOT_CEILINGS_TEAM_H
#define QPLOT_CEILINGS_TEAM_H

#include <hwloc.h>

#include "support/message.h"

/* One thread's view of its team. */
struct qplot_member;

/* Choose `count` cores, which the topology must have, for the most bandwidth: spread over its packages and
 * L3 caches, and otherwise in order, which on a hybrid CPU puts the large cores first. */
void qplot_choose_cores(hwloc_topology_t topology, unsigned count, hwloc_obj_t *cores);

/* Call `work` on a new thread on each core, with the thread's index, and wait for them all. Returns the
 * least share of its time for which a thread had its core, from 0 to 1; or a negative errno. */
double qplot_team_run(hwloc_topology_t topology, const hwloc_obj_t *cores, unsigned count,
                      void (*work)(struct qplot_member *member, unsigned index, void *data), void *data,
                      struct qprof_error *error);

/* Every member calls this at the same point. Each calls `batch`, which returns an amount of work, until
 * `seconds` have passed and it has done `least_work`. All get the same result: the team's work per second,
 * from the first start to the last end, so threads that did not overlap gain nothing by it. */
double qplot_team_rate(struct qplot_member *member, double seconds, double least_work,
                       double (*batch)(void *state), void *state);

/* The time from the team's start to the end of its last rate: the same for all, so they decide alike. */
double qplot_team_seconds(const struct qplot_member *member);

#endif
