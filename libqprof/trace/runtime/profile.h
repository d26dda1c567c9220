/* Counts and traffic for each block and region, kept when QPROF_LOOPS is set. */
#ifndef QPROF_TRACE_RUNTIME_PROFILE_H
#define QPROF_TRACE_RUNTIME_PROFILE_H

#include "trace/runtime/tally.h"
#include "trace/runtime/thread.h"

/* Charge a block's work to the thread's present region; and then any traffic that the model has put down
 * to blocks that did not run. These two need the thread's lock. */
void qprof_profile_counts(struct qprof_thread *thread, const struct qprof_block_cost *tally, int64_t times);
void qprof_profile_late_traffic(struct qprof_thread *thread);

/* The region of threads that are in none of their own. */
void qprof_profile_set_process_region(uint32_t region);

void qprof_profile_visit(void (*visit)(const struct qprof_block_profile *block, void *data), void *data);

/* Start again, in a forked child. */
void qprof_profile_clear(void);

#endif
