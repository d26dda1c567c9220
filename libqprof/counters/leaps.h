/* Counts that step back or leap, as when a wrap is missed or a virtual machine moves. The stretch between the
 * two readings becomes one in which the group did not run, so the regions around it lose no more than that.
 * The plan's leaps_word counts such stretches. */
#pragma once

#include "counters/plan.h"

struct qprof_leaps; /* of one reader; free() releases it */

/* For a plan that has a leaps_word. Returns NULL without memory. */
struct qprof_leaps *qprof_leaps_new(const struct qprof_plan *plan);

/* Take every leap so far out of the reader's next reading. */
void qprof_leaps_remove(struct qprof_leaps *leaps, const struct qprof_plan *plan, uint64_t *reading);
