/* Counting for every thread of the process, by inherited events on each thread that exists at the start. */
#pragma once

#include "counters/handles.h"
#include "counters/plan.h"

/* Zeroed, it is closed. */
struct qprof_process_counters {
    bool open;
    bool wants_children;
    bool counts_children; /* unwanted: the kernel is older than 5.13, or PAPI counts */
    struct qprof_handles groups[QPROF_MAX_EVENTS];
};

/* Write every group, the node's as failed; the first call opens them. Where child processes cannot be left
 * out, QPROF_WORD_CHILDREN is a number that changes when one ends, or UINT64_MAX while there is one. */
void qprof_process_read(struct qprof_process_counters *process, const struct qprof_plan *plan,
                        uint64_t *reading);

void qprof_process_close(struct qprof_process_counters *process, const struct qprof_plan *plan);
