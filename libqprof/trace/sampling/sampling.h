/* Sampling in time: a long run is modelled in windows, and only counted in the gaps between them. This is the
 * run-time's side of it; docs/long-runs.md has the method. All threads are in a gap together, as they share
 * caches. Unless noted, only the thread itself calls these. */
#pragma once

#include "trace/tracer.h"

#define QPROF_USUAL_WINDOW 0x1p29 /* the least work in one; all other lengths follow from it */

/* While accesses are modelled, each counts down as this much work: more than most are. */
#define QPROF_WORK_OF_ACCESS 16

struct qprof_block_cost;
struct qprof_schedule;
struct qprof_thread;

/* Ready when zeroed. */
struct qprof_sampling {
    struct qprof_schedule *schedule; /* NULL while the run is short */
    bool has_started;                /* to count down to that */
    unsigned decisions;              /* of the process, that it has followed */
    _Atomic int64_t ticked_at;       /* by the process's count of ticks */
    _Atomic bool is_ready;           /* for a gap */
    uint64_t random;
    uint64_t site; /* under the thread's lock, like the schedule's counts */
    int64_t doubt_seen[QPROF_CACHE_LEVELS];

    bool glimpsing;
    unsigned exits_left;
    uint64_t glimpse_pc;
};

extern _Atomic unsigned qprof_sampling_decisions;

/* For the first thread, also that of a forked child. A window of 0 turns sampling off. */
void qprof_sampling_start(struct qprof_thread *thread, double window);
void qprof_sampling_restart(struct qprof_thread *thread);

/* Before going back to translated code. */
void qprof_sampling_steer(struct qprof_thread *thread, bool quiet);

/* An access of a watched block, while glimpsing. */
void qprof_sampling_see(struct qprof_thread *thread, uint64_t address);

/* The thread is at a marker; see qprof_core_mark(). */
void qprof_sampling_mark(struct qprof_thread *thread, uint64_t site, bool all_threads);

/* Any thread may call these two, for one that has a schedule, under its lock. The first replaces the traffic
 * that the model has given a tally by what it is to be charged, and keeps the totals in step. The second
 * follows all tallies. */
void qprof_sampling_count(struct qprof_thread *thread, const struct qprof_block_cost *tally, int64_t times,
                          int64_t traffic[QPROF_TRAFFIC_COUNT]);
void qprof_sampling_collected(struct qprof_thread *thread);
