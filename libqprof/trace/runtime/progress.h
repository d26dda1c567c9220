/* How a thread's work becomes visible: to the cache model, in its totals, and to other threads. Unless
 * noted, only the thread itself calls these. */
#pragma once

#include "trace/runtime/tally.h"
#include "trace/runtime/thread.h"

/* Model the buffer. */
void qprof_hand_over(struct qprof_thread *thread);

/* The same, but a trip of a spin loop can still be dropped. */
void qprof_empty_buffer(struct qprof_thread *thread);

/* Model the buffer and bring the totals' traffic up to date, which answers any reader. */
void qprof_publish(struct qprof_thread *thread);

/* Publish, and promise readers to do no more work before qprof_wake(). */
void qprof_settle(struct qprof_thread *thread);

/* Settle, and let the cache model run other threads without this one. */
void qprof_rest(struct qprof_thread *thread);

void qprof_wake(struct qprof_thread *thread);

/* The thread has come to a pause instruction or to sched_yield. If all that it did since the last such
 * point was to go round a spin loop, that is dropped. */
void qprof_wait_point(struct qprof_thread *thread, bool quiet);

/* Add the counters to the totals. Any thread may call this. */
void qprof_collect(struct qprof_thread *thread);

/* Have every thread publish, and collect them all. `reader` is settled, or NULL for an untraced thread. */
void qprof_collect_all(struct qprof_thread *reader);

/* Hand the calling thread's buffer to the cache model, count what its records stand for, and empty it. */
void qprof_drain(struct qprof_thread *thread);

/* Empty the buffer without modelling it, leaving room for `room` entries before the next check fires. */
void qprof_reset_buffer(struct qprof_thread *thread, unsigned room);

/* Counts and traffic for each block and region, kept in every pass but a plain recount. */

/* Charge a block's work to the thread's present region; and then any traffic that the model has put down
 * to blocks that did not run. These two need the thread's lock. */
void qprof_profile_counts(struct qprof_thread *thread, const struct qprof_block_cost *tally, int64_t times);
void qprof_profile_late_traffic(struct qprof_thread *thread);

/* The region that the thread's work is charged to. */
uint32_t qprof_profile_region_of(const struct qprof_thread *thread);

/* A block's evidence in a region, by enum qprof_evidence, to add to; NULL if the tracer has had to give up.
 * Needs qprof_process.lock. */
int64_t *qprof_profile_evidence(struct qprof_block *block, uint32_t region);

/* The region of threads that are in none of their own. */
void qprof_profile_set_process_region(uint32_t region);

void qprof_profile_visit(void (*visit)(const struct qprof_block_profile *block, void *data), void *data);

/* Start again, in a forked child. */
void qprof_profile_clear(void);
