/* Threads pinned to cores, which time the same work together. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

#include "base/message.h"

/* One thread's view of its team. */
struct qplot_member;

/* Choose `count` cores, which the topology must have, for the most bandwidth: spread over its packages and
 * L3 caches, and otherwise in order, which on a hybrid CPU puts the large cores first. */
void qplot_choose_cores(hwloc_topology_t topology, unsigned count, hwloc_obj_t *cores);

/* Call `work` on a new thread on each core, with the thread's index, and wait for them all. Returns the
 * least share of its trials' time for which a thread had its core, from 0 to 1; or a negative errno. */
double qplot_team_run(hwloc_topology_t topology, const hwloc_obj_t *cores, unsigned count,
                      void (*work)(struct qplot_member *member, unsigned index, void *data), void *data,
                      struct qprof_error *error);

struct qplot_trial {
    double (*batch)(void *state); /* does some microseconds of work, and returns the amount */
    void *state;
    double warm_up;  /* the work that comes first and is not timed */
    double window;   /* the seconds over which a rate is taken: well under the scheduler's time slice */
    unsigned quorum; /* a window counts only if so many members ran all through it */
};

/* Rates are in work per second. */
struct qplot_trial_result {
    double together; /* the team's in its best window, so threads that take turns gain nothing by it */
    double apart;    /* the sum of each member's rate while it had its core, whatever the others did then */
    bool whole;      /* there was a window in which no member was interrupted */
    double ended;    /* by qplot_now() */
};

/* Every member calls this at the same point, and all get the same result, so they decide alike. It takes a
 * few windows of each member's time on its core. */
struct qplot_trial_result qplot_team_trial(struct qplot_member *member, const struct qplot_trial *trial);
