/* Memory controllers and other uncore PMUs. They count for everything on the machine, so they serve a region
 * only if it covers the whole process, its calls are long, and nothing else was running. */
#pragma once

#include "counters/handles.h"
#include "counters/plan.h"

enum {
    QPROF_NODE_WORDS = 5 /* from QPROF_WORD_NODE on; all zero in a thread's reading */
};

/* Zeroed, it is closed. These functions are for a plan that has node groups. */
struct qprof_node_counters {
    uint64_t *snapshot; /* the last real reading */
    uint64_t next_refresh;
    bool owns_children; /* the CPU time of those that have ended is this process's */
    struct qprof_handles groups[QPROF_MAX_EVENTS];
};

/* Write the node's words and groups; the first call opens them. */
void qprof_node_read(struct qprof_node_counters *node, const struct qprof_plan *plan, uint64_t *reading);

void qprof_node_close(struct qprof_node_counters *node, const struct qprof_plan *plan);

/* Add a call to the node's words of `total`. Returns whether its node groups are to be added too. */
bool qprof_node_accumulate(const uint64_t *begin, const uint64_t *end, uint64_t *total);

/* What to multiply a total's node counts by, to make up for a few short calls. NAN if they do not describe
 * the region; *why then says so, in words that follow "the memory controllers were not used: ". */
double qprof_node_scale(const uint64_t *total, const char **why);
