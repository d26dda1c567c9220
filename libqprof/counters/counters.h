/* Hardware and software events, as the markers see them.
 *
 * A reading and a total are both arrays of qprof_counters_words() numbers. A total starts as zeros and takes
 * in one call of a region at a time. Totals of different threads are merged by adding them word by word.
 *
 * Every function keeps errno. A read that fails is not an error: that call goes uncounted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "report/report.h"

struct qprof_counters;        /* what this process counts */
struct qprof_thread_counters; /* one thread's own events */

enum qprof_counting {
    /* QPROF_MODE=auto. With no extra events, reads are rationed as rationing.h says. */
    QPROF_COUNT_BEFORE_REPLAY, /* a plain run, which the tracer may follow */
    QPROF_COUNT_BESIDE_TRACE,  /* the tracer has counted this work */
    QPROF_COUNT_CYCLES_ALONE,  /* it has, on another machine's caches */
    QPROF_COUNT_WITHOUT_TRACE, /* it has not, and will not */
    /* These say why the hardware does not count, and take software events in its place. */
    QPROF_COUNT_INSISTENTLY, /* QPROF_MODE=counters */
    QPROF_COUNT_STEADY_WORK, /* the same, for kernels that are alike throughout */
};

/* Choose what to count: what is needed of the CPU's table, where that counts, and `extra_events` (the text of
 * QPROF_EVENTS, or NULL). Warns of each event that was asked for and does not count. Returns NULL if there is
 * nothing to count or to give a column, which takes a few system calls to find out.
 *
 * Call it once, at the first marker: it may load libraries, which a constructor is too early for. */
struct qprof_counters *qprof_counters_open(enum qprof_counting counting, const char *extra_events);

/* What it chose; see plan.h. */
const struct qprof_plan *qprof_counters_plan(const struct qprof_counters *counters);

/* Release everything, once no thread is attached. A process that is ending need not call it. */
void qprof_counters_close(struct qprof_counters *counters);

/* The length of a reading or a total. It never changes. */
size_t qprof_counters_words(const struct qprof_counters *counters);

/* Start counting for the calling thread. Call it at the thread's first region of its own, and no earlier:
 * these events compete with the process's for the hardware. Returns NULL, with one warning for the process,
 * on failure. The two functions below accept that. */
struct qprof_thread_counters *qprof_counters_attach(struct qprof_counters *counters);

/* Stop, when the thread ends. */
void qprof_counters_detach(struct qprof_thread_counters *thread);

/* Read the events of the thread that attached, from that thread. Takes no lock. A child of fork() must not
 * call this, or any other function here, on what its parent opened. */
void qprof_counters_read_thread(const struct qprof_counters *counters, struct qprof_thread_counters *thread,
                                uint64_t *reading);

/* Read the events of all threads: those that existed at the first such read and those created since, ended
 * or not, but no child process. One thread at a time may call it. */
void qprof_counters_read_process(struct qprof_counters *counters, uint64_t *reading);

/* Before the first such read: count the programs that are started after it, in place of this one. */
void qprof_counters_follow_children(struct qprof_counters *counters);

/* Add what happened between two readings, both of one thread or both of the process, to `total`. */
void qprof_counters_accumulate(const struct qprof_counters *counters, const uint64_t *begin,
                               const uint64_t *end, uint64_t *total);

/* Give a report that has no event columns one for each extra event. Returns 0 or -ENOMEM. */
int qprof_counters_add_columns(const struct qprof_counters *counters, struct qprof_report *report);

/* Set the figures of `row` that `total` gives (cycles, instructions, flops, bytes), with their sources, and
 * leave the others as they are; so set ref_cycles from the clock first. Its report must have the columns
 * above. May add to row->note. */
void qprof_counters_fill_row(const struct qprof_counters *counters, const uint64_t *total,
                             struct qprof_row *row);
