/* Reading counts, and taking a census of threads, at the two ends of a region's outermost call. */
#ifndef QPROF_REGION_COUNTING_H
#define QPROF_REGION_COUNTING_H

#include "region/records.h"

/* Whether the call that `tally` is opening needs more than the clock. */
static inline bool qprof_call_needs_counting(const struct qprof_tally *tally)
{
    return qprof_records.source || (tally->process_wide && tally->process_wide_ticks >= tally->census_due);
}

/* Whether the call that `tally` is closing does. */
static inline bool qprof_call_was_counted(const struct qprof_tally *tally)
{
    return qprof_records.source || tally->censused;
}

void qprof_counting_begin(struct qprof_marking_thread *thread, struct qprof_tally *tally);
void qprof_counting_end(struct qprof_marking_thread *thread, struct qprof_tally *tally, uint64_t now);

#endif
