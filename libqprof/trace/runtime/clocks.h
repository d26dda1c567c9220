/* The program's use of clocks. Work that keeps reading one may depend on how fast it runs, and work that is
 * seeded from one differs from run to run. */
#ifndef QPROF_TRACE_RUNTIME_CLOCKS_H
#define QPROF_TRACE_RUNTIME_CLOCKS_H

#include "trace/runtime/mappings.h"

struct qprof_thread;

enum qprof_clock_use {
    QPROF_NO_CLOCK_USE,
    QPROF_SEEDS_GENERATOR, /* all below tell the time */
    QPROF_READS_CALENDAR,
    QPROF_READS_STOPWATCH,
    QPROF_READS_USAGE,
    QPROF_READS_NAMED_CLOCK, /* the first argument says which */
};

/* What the function that starts at `pc` does, if it is one of the vDSO's, the C library's or a run-time's.
 * Use under qprof_process.lock. */
enum qprof_clock_use qprof_clock_use_at(const struct qprof_mapping *mapping, uint64_t pc);

/* The thread is about to make such a call, with its arguments in thread->reg. */
void qprof_note_clock_use(struct qprof_thread *thread, enum qprof_clock_use use);

/* How many of the process's clock reads were made, to all appearances, to time it. */
int64_t qprof_timing_reads(void);

#endif
