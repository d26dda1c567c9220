/* From the markers' records to the rows of a report. */
#pragma once

#include "base/clock.h"
#include "region/kernel_use.h"
#include "region/workers.h"
#include "report/report.h"

/* The ticks for which the main thread was kept off its core, and the part of them that is a guess. */
struct qprof_main_wait {
    double ticks, guessed;
};

/* The run up to the moment of a report. */
struct qprof_span {
    struct qprof_moment start, now;
    double seconds_per_tick, cycles_per_tick;
    size_t online_cpus;
    size_t allowed_cpus; /* those that the process started with */
    struct qprof_main_wait wait;
    struct qprof_kernel_use kernel; /* of the process */
    bool knows_kernel;
};

/* Add a row for each region. A call that is still open is left out, unless its
 * region has no other: that row gets the time so far and no counts, and is itself left out of a partial
 * traced report. Threads may go on marking meanwhile. Returns 0 or -ENOMEM. */
int qprof_add_region_rows(struct qprof_report *report, const struct qprof_span *span);

/* Set a row's preempted time, once it has its seconds and threads, from the waits of the threads that cover
 * the process, over `ticks`, and the main thread's own. */
void qprof_fill_workers_preemption(struct qprof_row *row, const struct qprof_workers_waits *waits,
                                   double ticks, struct qprof_main_wait main_thread);

/* Note the main thread's figures at the start of the process, and the counts with which a forked child
 * starts. */
void qprof_start_whole_run(bool forked);

/* Fill in the main thread's wait for a core since then, and the process's use of the kernel. */
void qprof_check_whole_run(struct qprof_span *span);

/* Fill in what report/contention.h needs to know of the process. Returns 0 or -ENOMEM. */
int qprof_describe_contention(struct qprof_report *report, const struct qprof_span *span);

/* Add the row that stands for a process with no markers. Returns 0 or -ENOMEM. */
int qprof_add_whole_run_row(struct qprof_report *report, const struct qprof_span *span);
