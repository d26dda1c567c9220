/* Running the counts-only translations, which write nothing to the buffer. Their cursor counts work instead,
 * and they leave when it has used up what the thread was given. Only the thread itself calls these. */
#pragma once

#include "trace/tracer.h"

struct qprof_thread;

struct qprof_countdown {
    bool on;        /* the thread's accesses go to no cache model */
    bool running;   /* the cursor is counting */
    int64_t left;   /* work, before it must come back */
    uint64_t start; /* of the cursor */
    int64_t base;   /* a running loop's counter, less the cursor */
};

/* A clock that repeats from run to run, and follows time better than instructions alone do. */
static inline int64_t qprof_work_of(int64_t instructions, int64_t l1_bytes)
{
    return instructions + l1_bytes / 8;
}

/* Before going to such a translation, with the buffer empty; and after leaving any translation. */
void qprof_countdown_start(struct qprof_thread *thread);
void qprof_countdown_stop(struct qprof_thread *thread);
