/* A measurement in progress: what the passes of measure.h share. */
#pragma once

#include <stdbool.h>

#include "counters/counters.h"
#include "qplot/passes/input.h"
#include "qplot/passes/measure.h"
#include "qplot/passes/pass.h"
#include "qplot/passes/recount.h"

enum {
    QPLOT_MOST_PASSES = 4
};

struct qplot_job {
    const struct qplot_measure_options *options;
    char *scratch;
    char *shared; /* takes its place for the passes, once they are known to run on several nodes */
    struct qplot_input input;
    const struct qplot_pass_entry *entries[QPLOT_MOST_PASSES]; /* those that are wanted */
    struct qplot_pass passes[QPLOT_MOST_PASSES];
    size_t count, started;

    const struct qplot_pass *native;
    struct qplot_whole_run *whole_run; /* its counters, if the command has no markers */

    const struct qplot_pass *traced; /* or NULL */
    struct qprof_report counts;
    struct qplot_recount recount;
    char *withheld; /* why the counts cannot be used, or NULL */
    bool cut_short; /* the traced pass was ended for `trace_for`, with calls to show */
    double trace_start;
    double next_look, trace_end; /* in seconds after that; the end is 0 until it is known */
};

/* An entry in the list of passes, which is in measure.c. Those that return int give 0 or a negative errno. */
struct qplot_pass_entry {
    struct qplot_pass_description description;
    bool records_loops;                                             /* if they are asked for */
    bool (*is_wanted)(const struct qplot_measure_options *options); /* NULL for always */
    /* Add what depends on the job, and announce the pass. */
    int (*prepare)(struct qplot_job *job, struct qplot_pass *pass, struct qprof_error *error);
    /* What must be done before the next pass starts; or NULL. */
    void (*finish)(struct qplot_job *job, struct qplot_pass *pass);
    /* Once all have run, add its results. The native pass comes first, and makes the report; the others
     * follow in their order, if that has rows. */
    int (*collect)(struct qplot_job *job, const struct qplot_pass *pass,
                   struct qplot_measurement *measurement, struct qprof_error *error);
};

extern const struct qplot_pass_entry qplot_traced_pass, qplot_native_pass;

/* Say "pass 1 of 2: PURPOSE" of the pass that is being prepared, unless the job is quiet. */
void qplot_job_announce(const struct qplot_job *job, const char *purpose, const char *remark);

/* Join the native pass's `report` with `counts`, which may be NULL, and give it the command and any reason
 * for the lack of them. */
int qplot_job_join(const struct qplot_job *job, struct qprof_report *report,
                   const struct qprof_report *counts, struct qprof_error *error);

/* Counters for a command with no markers. The library starts counting at a first marker, so qplot counts such
 * a command from outside, with events that its children inherit. */

/* Call it just before `pass` runs. Returns NULL, which the other two accept, if nothing counts. The events
 * are closed if a marker turns up after all, as its own need the counters. */
struct qplot_whole_run *qplot_whole_run_start(struct qplot_pass *pass, enum qprof_counting counting);

/* Call it once the command has ended. Gives the counts to the report's "(whole run)" row, if that is all, and
 * the `seconds` that they cover. */
void qplot_whole_run_fill(struct qplot_whole_run *run, struct qprof_report *report, double seconds);

void qplot_whole_run_free(struct qplot_whole_run *run);
