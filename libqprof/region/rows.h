/* From the markers' records to the rows of a report. */
#ifndef QPROF_REGION_ROWS_H
#define QPROF_REGION_ROWS_H

#include "region/clock.h"
#include "region/crew.h"
#include "report/report.h"

/* The run up to the moment of a report. */
struct qprof_span {
    struct qprof_moment start, now;
    double seconds_per_tick, cycles_per_tick;
    size_t online_cpus;
    size_t allowed_cpus; /* those that the process started with */
};

/* Add a row for each region, with `suffix` after its name. A call that is still open is left out, unless its
 * region has no other: that row gets the time so far and no counts, and is itself left out of a partial
 * traced report. Threads may go on marking meanwhile. Returns 0 or -ENOMEM. */
int qprof_add_region_rows(struct qprof_report *report, const struct qprof_span *span, const char *suffix);

/* Note the counts with which a forked child's whole run starts. */
void qprof_restart_whole_run(void);

/* Add the row that stands for a process with no markers. Returns 0 or -ENOMEM. */
int qprof_add_whole_run_row(struct qprof_report *report, const struct qprof_span *span);

#endif
