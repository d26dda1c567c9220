/* Where counts come from: the tracer, or the CPU's counters.
 *
 * A reading and a total are both arrays of `words` numbers. A total starts as zeros, and totals are merged
 * by adding them word by word. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "region/workers.h"
#include "report/report.h"

struct qprof_count_source {
    size_t words;

    /* Start and stop counting for the calling thread alone. NULL if a thread is counted anyway, at no cost
     * to the counts of the process. */
    void *(*attach)(void);
    void (*detach)(void *attachment);

    /* Read the calling thread, given what attach() returned there. */
    void (*read_thread)(void *attachment, uint64_t *reading);

    /* Read all threads. A source with `takes_census` also replaces `census`, unless that is NULL. */
    void (*read_process)(uint64_t *reading, struct qprof_census *census);
    bool takes_census;

    /* Called after a marker's readings, with a number that stands for that marker. May be NULL. */
    void (*mark)(uint64_t site, bool all_threads);

    /* Add what happened between two readings of the same kind to `total`. */
    void (*accumulate)(const uint64_t *begin, const uint64_t *end, uint64_t *total);

    /* Describe the source in a report that has no rows yet. Returns 0 or -ENOMEM. */
    int (*fill_report)(struct qprof_report *report);

    /* Set the figures of `row` that `total` gives, with their sources. */
    void (*fill_row)(const uint64_t *total, struct qprof_row *row);
};

/* The tracer that runs this process, or NULL. Its readings are zeros at the start of the process. */
const struct qprof_count_source *qprof_trace_source(void);

/* Open the counters; see qprof_counters_open(). Returns NULL if there is nothing to count. */
const struct qprof_count_source *qprof_counter_source(bool insist, const char *extra_events);
