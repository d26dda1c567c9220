/* Each block's work on each call path, counted where loops are to have rows.
 *
 * A context is a call path in a region. It has a row, which is an offset into the thread's slots, and each
 * block counts itself in the slot at the present row plus its tally. Rows overlap, so a block first checks
 * that the slot is its own, and otherwise leaves translated code to have it filled. */
#pragma once

#include "trace/shares.h"

enum {
    QPROF_PATH_ROWS = 1 << 17,
    QPROF_PATH_DEPTH = 1 << 16, /* the stack of calls wraps around here */
    QPROF_PATH_TRIP_BITS = 10,
};

struct qprof_path_slot {
    uint32_t row, negated_row;
    uint32_t owner;                      /* of the block's accesses in this context */
    const volatile uint32_t *callee_row; /* if the block ends in a call */
    int64_t executions;                  /* in its tally's steps */
};

/* One thread's. */
struct qprof_paths {
    uint32_t row, depth;
    uint32_t first_row;
    const volatile uint32_t *body_row; /* the row of whatever an OpenMP or MPI run-time calls */
    uint32_t record_owner;             /* of the record that is being expanded */
    struct qprof_path_trips {
        uint32_t owner, tally;
        int64_t times;
    } trips[1 << QPROF_PATH_TRIP_BITS]; /* what qprof_path_add_work() has yet to pass on */
    /* For each call that has yet to return: its caller's row, and its mark. */
    uint32_t rows[QPROF_PATH_DEPTH];
    uint64_t marks[QPROF_PATH_DEPTH];
};

struct qprof_block;
struct qprof_thread;

/* Whether paths are counted in this process. Otherwise the others do nothing. */
bool qprof_counts_paths(void);

/* A thread is about to start: on its creator's path, if it has one. */
void qprof_paths_begin(struct qprof_thread *thread, const struct qprof_thread *creator);

/* Call whenever the thread has left translated code. It catches up with a longjmp, an exception, a function
 * that ran untranslated, and a change of region. */
void qprof_paths_update(struct qprof_thread *thread);

/* The block has found that its slot is another's. */
void qprof_paths_fill(struct qprof_thread *thread, const struct qprof_block *block);

/* The thread starts a parallel region, whose other threads continue its path. */
void qprof_paths_fork(const struct qprof_thread *thread);

/* Count work that no slot does: the trips, steps or lanes that a record stands for. */
void qprof_path_add_work(struct qprof_thread *thread, uint32_t owner, uint32_t tally, int64_t times);

/* The path on which an owner runs, or 0. */
uint32_t qprof_call_of_owner(uint32_t owner);

/* Visit the calls, and then each block's work on each. Nothing is visited if there were too many. */
void qprof_paths_visit(const struct qprof_share_visitor *visitor, void *data);

/* Count from zero, in a forked child. */
void qprof_paths_clear(struct qprof_thread *survivor);
