/* The native pass of a measurement: the one whose effects and output the user keeps. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "join/join.h"
#include "qplot/passes/job.h"
#include "qplot/passes/nodes.h"
#include "qplot/support/memory.h"
#include "report/contention.h"

#define MOSTLY_SEEN 0.75      /* of the CPU time, in processes that reported */
#define START_UP_SECONDS 0.05 /* that a process may take before its clock starts and after it stops */

static const char *native_mode(const struct qplot_measure_options *options)
{
    const char *asked = getenv("QPROF_MODE");

    if (options->passes == QPLOT_PASSES_TIME || (asked && strcmp(asked, "time") == 0))
        return "time";
    return options->passes == QPLOT_PASSES_ONCE || (asked && strcmp(asked, "counters") == 0) ? "counters"
                                                                                             : "auto";
}

/* Where the work varies or tracing failed, counters are the only source that is left. */
static bool tracer_has_counts(const struct qplot_job *job)
{
    if (job->withheld || job->counts.trace_failure)
        return false;
    for (const struct qprof_row *row = job->counts.rows; row < job->counts.rows + job->counts.row_count;
         row++)
        if (isnan(row->figure[QPROF_FLOPS]) ||
            qprof_recounted(&job->recount.result, row) == QPROF_NOTHING_AGREES)
            return false;
    return job->counts.row_count > 0;
}

static int prepare(struct qplot_job *job, struct qplot_pass *pass, struct qprof_error *error)
{
    const char *mode = native_mode(job->options);
    enum qprof_counting automatic = !tracer_has_counts(job)      ? QPROF_COUNT_WITHOUT_TRACE
                                    : job->counts.foreign_caches ? QPROF_COUNT_CYCLES_ALONE
                                                                 : QPROF_COUNT_BESIDE_TRACE;

    job->native = pass;
    qplot_pass_set(pass, "QPROF_MODE=%s", mode);
    qplot_pass_set(pass, "QPROF_PASS_COUNTING=%d", automatic);
    qplot_job_announce(job, job->count > 1 ? "native, for time" : "one native pass, for time and counters",
                       job->withheld ? "the first gave no counts; the report will say why" : NULL);
    if (!qplot_report_has_regions(&job->counts) && strcmp(mode, "time") != 0)
        job->whole_run =
            qplot_whole_run_start(pass, strcmp(mode, "auto") == 0 ? automatic : QPROF_COUNT_INSISTENTLY);
    return job->traced && job->traced->reached_nodes ? qplot_nodes_forward(pass, error) : 0;
}

/* For a command that the library could not enter, such as a static program. */
static void add_whole_run(const struct qplot_job *job, struct qprof_report *report)
{
    struct qprof_row *row = qplot_checked(qprof_report_add_row(report, "(whole run)"));

    row->whole_run = true;
    row->figure[QPROF_CALLS] = row->figure[QPROF_COVERAGE] = 1;
    row->figure[QPROF_SECONDS] = report->run_seconds = job->native->outcome.seconds;
    report->started = (double)time(NULL) - report->run_seconds;
}

/* A process that ends by _exit() or a signal leaves no time, though its small helpers may. */
static void cover_whole_run(const struct qplot_job *job, struct qprof_row *row)
{
    double wall = job->native->outcome.seconds;

    if (row->whole_run && row->figure[QPROF_SECONDS] < wall / 2 - START_UP_SECONDS) {
        row->figure[QPROF_SECONDS] = wall;
        row->figure[QPROF_PREEMPTED_SECONDS] = NAN;
        row->figure[QPROF_REF_CYCLES] = row->figure[QPROF_CORE_CYCLES] = NAN;
    }
}

/* Such processes, like those that the library could not enter, leave no record of their cycles or their
 * preemption either. */
static void doubt_unseen_processes(const struct qplot_outcome *outcome, struct qprof_report *report)
{
    int64_t used = qprof_usage_nanoseconds(&outcome->usage);

    if (!report->rows[0].whole_run ||
        report->cpu_seconds >= MOSTLY_SEEN * 1e-9 * (double)used - START_UP_SECONDS)
        return;
    report->rows[0].figure[QPROF_REF_CYCLES] = NAN;
    report->rows[0].disturbed |=
        qprof_seems_contended((int64_t)(1e9 * outcome->seconds), used, outcome->usage.ru_nivcsw);
}

static int collect(struct qplot_job *job, const struct qplot_pass *pass,
                   struct qplot_measurement *measurement, struct qprof_error *error)
{
    struct qprof_report *report = &measurement->report;
    int code = qprof_pass_gather(pass->folder, report, error);

    if (code < 0)
        return code;
    if (report->row_count == 0 && !pass->outcome.signal && !qplot_report_has_regions(&job->counts))
        add_whole_run(job, report);
    if (report->row_count == 0)
        return 0;

    report->partial |= pass->outcome.signal && qplot_report_has_regions(report);
    cover_whole_run(job, &report->rows[0]);
    doubt_unseen_processes(&pass->outcome, report);
    qplot_whole_run_fill(job->whole_run, report, pass->outcome.seconds);
    return job->traced ? 0 : qplot_job_join(job, report, NULL, error);
}

const struct qplot_pass_entry qplot_native_pass = {
    .description = {.name = "native"},
    .records_loops = true,
    .prepare = prepare,
    .collect = collect,
};
