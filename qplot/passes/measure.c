#include "qplot/passes/measure.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/quote.h"
#include "join/join.h"
#include "qplot/loops/loops.h"
#include "qplot/passes/job.h"
#include "qplot/support/memory.h"
#include "qplot/support/scratch.h"
#include "report/contention.h"

enum {
    COMMAND_SIZE = 16384
};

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

static int run_native_pass(struct qplot_job *job, struct qprof_error *error)
{
    int code = qplot_job_start_pass(job, &job->native, native_mode(job->options), error);

    if (code < 0)
        return code;
    if (!job->options->quiet)
        qprof_warn("%s%s",
                   job->tracing ? "pass 2 of 2: native, for time" : "one native pass, for time and counters",
                   job->withheld ? " (the first gave no counts; the report will say why)" : "");
    if (!qplot_report_has_regions(&job->counts))
        job->whole_run = qplot_whole_run_start(job->options->process.arguments, native_mode(job->options));
    code = qplot_pass_run(&job->native, error);
    return code < 0 ? code : qplot_job_check_input(job, error);
}

/* For a command that the library could not enter, such as a static program. */
static void add_whole_run(const struct qplot_job *job, struct qprof_report *report)
{
    struct qprof_row *row = qplot_checked(qprof_report_add_row(report, "(whole run)"));

    row->whole_run = true;
    row->figure[QPROF_CALLS] = row->figure[QPROF_COVERAGE] = 1;
    row->figure[QPROF_SECONDS] = report->run_seconds = job->native.outcome.seconds;
    report->started = (double)time(NULL) - report->run_seconds;
}

/* A process that ends by _exit() or a signal leaves no time, though its small helpers may. */
static void cover_whole_run(const struct qplot_job *job, struct qprof_row *row)
{
    double wall = job->native.outcome.seconds;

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

static int make_report(struct qplot_job *job, struct qplot_measurement *measurement,
                       struct qprof_error *error)
{
    struct qprof_report *report = &measurement->report;
    struct qprof_join_rules rules = {.cut_short = job->cut_short, .recounts = job->recount.result};
    char command[COMMAND_SIZE];
    int code = qprof_pass_gather(job->native.folder, report, error);

    if (code < 0)
        return code;
    if (report->row_count == 0 && !job->native.outcome.signal && !qplot_report_has_regions(&job->counts))
        add_whole_run(job, report);
    if (report->row_count == 0)
        return 0;

    report->partial |= job->native.outcome.signal && qplot_report_has_regions(report);
    cover_whole_run(job, &report->rows[0]);
    doubt_unseen_processes(&job->native.outcome, report);
    qplot_whole_run_fill(job->whole_run, report);
#if QPROF_HAVE_TRACER
    if (job->tracing)
        qplot_job_compare_endings(job);
#endif
    measurement->traced = job->tracing && !job->withheld;
    qprof_quote_command((char *const *)job->options->process.arguments, command, sizeof command);
    code = qprof_report_join(report, measurement->traced ? &job->counts : NULL, &rules);
    code = code < 0 ? code : qprof_set_text(&report->command, command);
    if (code == 0 && job->withheld)
        code = qprof_add_note(&report->note, "no traced counts: %s", job->withheld);
    if (code == 0 && job->tracing)
        code = qprof_report_set_part(report, QPLOT_BOTH_PASSES_PART, json_true());
#if QPROF_HAVE_TRACER
    if (code == 0 && job->options->loops && measurement->traced)
        return qplot_add_loop_rows(
            report,
            &(struct qplot_pass_folders){job->traced.folder, job->native.folder, job->recount.folders[0]},
            job->cut_short, error);
#endif
    return code < 0 ? qprof_fail(error, code, "cannot join the passes: %s", strerror(-code)) : 0;
}

static void hand_over(struct qplot_pass *pass, struct qplot_measurement *measurement)
{
    measurement->outcome = pass->outcome;
    pass->outcome.output = pass->outcome.errors = NULL;
}

static int run_passes(struct qplot_job *job, struct qplot_measurement *measurement, struct qprof_error *error)
{
    int code = 0;

#if QPROF_HAVE_TRACER
    code = job->tracing ? qplot_job_trace(job, error) : 0;
#else
    if (job->tracing && !job->options->quiet)
        qprof_warn("this build has no tracer, so flops and bytes come from counters or QPROF_MODEL alone");
    job->tracing = false;
#endif
    if (code < 0 || job->traced.outcome.interrupt) {
        hand_over(&job->traced, measurement);
        return code;
    }
    code = run_native_pass(job, error);
    hand_over(&job->native, measurement);
    return code < 0 ? code : make_report(job, measurement, error);
}

/* A batch job's ranks may run on other nodes, which share the working directory but not TMPDIR. */
static const char *place_for_pass_files(void)
{
    bool in_batch_job = getenv("SLURM_JOB_ID") || getenv("PBS_JOBID") || getenv("LSB_JOBID");
    return in_batch_job && access(".", W_OK) == 0 ? "." : NULL;
}

int qplot_measure(const struct qplot_measure_options *options, struct qplot_measurement *measurement,
                  struct qprof_error *error)
{
    struct qplot_job job = {options, .tracing = options->passes == QPLOT_PASSES_GUARDED ||
                                                options->passes == QPLOT_PASSES_TWICE};

    *measurement = (struct qplot_measurement){0};
    int code = qplot_scratch_make(place_for_pass_files(), &job.scratch, error);
    if (code < 0)
        return code;

    job.input.error = qplot_input_init(&job.input, options->process.input, job.scratch);
    code = qplot_job_check_input(&job, error);
    code = code < 0 ? code : run_passes(&job, measurement, error);

#if QPROF_HAVE_TRACER
    qplot_recount_free(&job.recount);
#endif
    qplot_whole_run_free(job.whole_run);
    qplot_input_free(&job.input);
    qplot_pass_free(&job.traced);
    qplot_pass_free(&job.native);
    qprof_report_free(&job.counts);
    free(job.withheld);
    qplot_scratch_remove(job.scratch);
    return code;
}

void qplot_measurement_free(struct qplot_measurement *measurement)
{
    qprof_report_free(&measurement->report);
    qplot_outcome_free(&measurement->outcome);
}
