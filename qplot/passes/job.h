/* A measurement in progress: what the two passes of measure.h share. */
#ifndef QPLOT_PASSES_JOB_H
#define QPLOT_PASSES_JOB_H

#include <stdbool.h>

#include "qplot/passes/input.h"
#include "qplot/passes/measure.h"
#include "qplot/passes/pass.h"
#include "qplot/passes/recount.h"
#include "qplot/passes/whole_run.h"

struct qplot_job {
    const struct qplot_measure_options *options;
    char *scratch;
    struct qplot_input input;
    struct qplot_pass traced, native;
    bool tracing;                      /* there is a traced pass */
    struct qplot_whole_run *whole_run; /* the native pass's counters, if it has no markers */

    struct qprof_report counts;
    struct qplot_recount recount;
    char *withheld; /* why the counts cannot be used, or NULL */
    bool stopped;   /* qplot ended the traced pass */
    bool cut_short; /* and did so for `trace_for`, with calls to show */
    double trace_start;
    double next_look, trace_end; /* in seconds after that; the end is 0 until it is known */
};

/* Those that return int give 0 or a negative errno. */

/* Set up one of the job's passes, with its share of standard input. */
int qplot_job_start_pass(struct qplot_job *job, struct qplot_pass *pass, const char *mode,
                         struct qprof_error *error);

/* Fails if standard input could not be recorded. */
int qplot_job_check_input(const struct qplot_job *job, struct qprof_error *error);

/* Only in a build with the tracer: run the traced pass, and fill in `counts` or `withheld`. After the native
 * pass, withhold the counts if the two ended differently, and so did different work. */
int qplot_job_trace(struct qplot_job *job, struct qprof_error *error);
void qplot_job_compare_endings(struct qplot_job *job);

#endif
