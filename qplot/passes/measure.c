#include "qplot/passes/measure.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "machine/machine.h"
#include "qplot/loops/loops.h"
#include "qplot/passes/input.h"
#include "qplot/passes/pass.h"
#include "qplot/passes/progress.h"
#include "qplot/support/memory.h"
#include "qplot/support/scratch.h"
#include "report/join.h"
#include "support/quote.h"

enum {
    COMMAND_SIZE = 16384,
    SHOWN_ERRORS_SIZE = 2000,
};

#define START_UP_SECONDS 0.05 /* that a process may take before its clock starts and after it stops */

/* A measurement in progress. */
struct job {
    const struct qplot_measure_options *options;
    char *scratch;
    struct qplot_input input;
    struct qplot_pass traced, native;
    struct qprof_report counts;
    bool tracing;   /* there is a traced pass */
    char *withheld; /* why its counts cannot be used, or NULL */

    double trace_start, next_look; /* for trace_for */
    bool cut_short;
};

static int start_pass(struct job *job, struct qplot_pass *pass, const char *mode, struct qprof_error *error)
{
    struct qplot_watch relay;
    int code = qplot_pass_init(pass, &job->options->process, mode, job->scratch, error);

    if (code == 0 && job->options->loops && job->tracing) {
        qplot_pass_set(pass, "QPROF_LOOPS=1");
        code = qplot_pass_preload(pass, QPROF_PART_SAMPLER, error);
    }
    if (code < 0)
        return code;
    if (qplot_input_next_pass(&job->input, pass == &job->native, &pass->process.input, &relay))
        qplot_pass_watch(pass, relay);
    return 0;
}

static int check_input(const struct job *job, struct qprof_error *error)
{
    if (job->input.error == 0)
        return 0;
    return qprof_fail(error, job->input.error,
                      "cannot keep standard input in %s (%s); set TMPDIR to a folder with more room",
                      job->scratch, strerror(-job->input.error));
}

#if QPROF_HAVE_TRACER
static bool has_finished_a_call(const struct qplot_pass *pass)
{
    struct qprof_report so_far;
    bool finished = qprof_pass_gather(pass->folder, &so_far, NULL) > 0 && qplot_report_has_regions(&so_far);

    qprof_report_free(&so_far);
    return finished;
}

/* Processes keep their pass files fresh, so the pass can be killed as soon as there is something in them.
 * It gets as long again for that. */
static bool within_trace_time(void *data, pid_t child, short events)
{
    struct job *job = data;
    double seconds = qplot_now() - job->trace_start, allowed = job->options->trace_for;

    (void)child;
    (void)events;
    if (seconds < allowed || seconds < job->next_look)
        return true;
    job->next_look = seconds + allowed / 16;
    job->cut_short = has_finished_a_call(&job->traced);
    if (!job->cut_short && seconds > 2 * allowed + 1)
        job->withheld =
            qplot_format("no marked region finished a call in %.3g s of tracing; raise --trace-for, "
                         "or mark a region that is called many times",
                         seconds);
    return !job->cut_short && !job->withheld;
}

static void announce_traced_pass(const struct job *job)
{
    bool guarded = job->options->passes == QPLOT_PASSES_GUARDED;
    bool from_terminal = job->input.source.kind == QPLOT_STREAM_INHERIT && isatty(STDIN_FILENO);

    qprof_warn("pass 1 of 2: tracing, for flops and bytes (%s%s)",
               guarded ? "no output is shown and no file is changed" : "unguarded; no output is shown",
               from_terminal ? "; type any input now" : "");
}

static char *explain_verdict(const struct qplot_seal_verdict *verdict)
{
    return qplot_format("the traced pass %s the command %s; if running it twice does no harm, add --twice",
                        verdict->end == QPLOT_SEAL_NOT_SET ? "was left out, as" : "was stopped, as",
                        verdict->reason);
}

static int choose_machine(struct qplot_pass *pass, const char *name, struct qprof_error *error)
{
    struct qprof_machine *machine;

    if (!name || !*name)
        return 0;
    int code = qprof_machine_load_caches(name, &machine, error);
    free(machine);

    /* The command may change directory before its first traced process starts. */
    char *path = strpbrk(name, "./") ? realpath(name, NULL) : NULL;
    qplot_pass_set(pass, "QPROF_MACHINE=%s", path ? path : name);
    free(path);
    return code;
}

static int run_traced_pass(struct job *job, struct qprof_error *error)
{
    const struct qplot_measure_options *options = job->options;
    const char *machine = options->machine ? options->machine : getenv("QPROF_MACHINE");
    struct qplot_pass *pass = &job->traced;
    struct qplot_progress progress = {0};
    int code = start_pass(job, pass, "trace", error);

    code = code < 0 ? code : choose_machine(pass, machine, error);
    if (code < 0)
        return code;
    pass->process.output.kind = QPLOT_STREAM_NULL;
    pass->process.errors.kind = QPLOT_STREAM_CAPTURE;
    pass->process.time_limit = options->trace_time_limit;
    if (options->trace_for > 0) {
        qplot_pass_set(pass, "QPROF_TRACE_FOR=%.3f", options->trace_for);
        qplot_pass_watch(pass, (struct qplot_watch){.act = within_trace_time, .data = job});
    }
    if (!options->quiet) {
        announce_traced_pass(job);
        qplot_pass_watch(pass, qplot_progress_start(&progress, "tracing"));
    }

    job->trace_start = qplot_now();
    if (options->passes == QPLOT_PASSES_TWICE)
        code = qplot_pass_run(pass, error);
    else
        code = qplot_pass_run_sealed(
            pass, (struct qplot_seal_rules){.inherited = qprof_inherited_descriptors()}, error);
    qplot_progress_end(&progress);
    if (code < 0 || job->withheld)
        return code;
    if (pass->verdict.end != QPLOT_SEAL_HELD)
        job->withheld = explain_verdict(&pass->verdict);
    else if (pass->outcome.timed_out)
        job->withheld =
            qplot_format("the traced pass reached its limit of %.3g s", options->trace_time_limit);
    else
        job->withheld = qplot_pass_gather_counts(pass, &job->counts);
    return check_input(job, error);
}
#else
static int run_traced_pass(struct job *job, struct qprof_error *error)
{
    (void)error;
    job->tracing = false;
    if (!job->options->quiet)
        qprof_warn("this build has no tracer, so flops and bytes come from counters or QPROF_MODEL alone");
    return 0;
}
#endif

static const char *native_mode(const struct qplot_measure_options *options)
{
    const char *asked = getenv("QPROF_MODE");

    if (options->passes == QPLOT_PASSES_TIME)
        return "time";
    return asked && (strcmp(asked, "time") == 0 || strcmp(asked, "counters") == 0) ? asked : "auto";
}

static int run_native_pass(struct job *job, struct qprof_error *error)
{
    int code = start_pass(job, &job->native, native_mode(job->options), error);

    if (code < 0)
        return code;
    if (!job->options->quiet)
        qprof_warn("%s%s",
                   job->tracing ? "pass 2 of 2: native, for time" : "one native pass, for time and counters",
                   job->withheld ? " (the first gave no counts; the report will say why)" : "");
    code = qplot_pass_run(&job->native, error);
    return code < 0 ? code : check_input(job, error);
}

/* For a command that the library could not enter, such as a static program. */
static void add_whole_run(const struct job *job, struct qprof_report *report)
{
    struct qprof_row *row = qplot_checked(qprof_report_add_row(report, "(whole run)"));

    row->whole_run = true;
    row->figure[QPROF_CALLS] = row->figure[QPROF_COVERAGE] = 1;
    row->figure[QPROF_SECONDS] = report->run_seconds = job->native.outcome.seconds;
    report->started = (double)time(NULL) - report->run_seconds;
}

/* A process that ends by _exit() or a signal leaves no time, though its small helpers may. */
static void cover_whole_run(const struct job *job, struct qprof_row *row)
{
    double wall = job->native.outcome.seconds;

    if (row->whole_run && row->figure[QPROF_SECONDS] < wall / 2 - START_UP_SECONDS) {
        row->figure[QPROF_SECONDS] = wall;
        row->figure[QPROF_REF_CYCLES] = row->figure[QPROF_CORE_CYCLES] = NAN;
    }
}

static void show_traced_errors(const char *errors)
{
    size_t length = errors ? strlen(errors) : 0;

    if (length == 0)
        return;
    qprof_warn("the traced pass's last words on standard error were:");
    fprintf(stderr, "%s%s", errors + (length > SHOWN_ERRORS_SIZE ? length - SHOWN_ERRORS_SIZE : 0),
            errors[length - 1] == '\n' ? "" : "\n");
}

/* Passes that ended differently did different work. */
static void compare_endings(struct job *job)
{
    const struct qplot_outcome *traced = &job->traced.outcome, *native = &job->native.outcome;

    if (!job->tracing || job->cut_short || traced->timed_out || job->traced.verdict.end != QPLOT_SEAL_HELD ||
        job->counts.trace_failure || traced->status == native->status ||
        (job->withheld && job->next_look > 0))
        return;
    if (traced->status != 0 && !job->options->quiet)
        show_traced_errors(traced->errors);
    if (job->withheld)
        return;

    char *first = qplot_outcome_describe(traced), *second = qplot_outcome_describe(native);
    bool suspect_guard = native->status == 0 && job->options->passes == QPLOT_PASSES_GUARDED;
    job->withheld =
        qplot_format("the traced pass %s but the native pass %s, so they did different work%s", first, second,
                     suspect_guard ? "; if running it twice does no harm, try --twice" : "");
    free(first);
    free(second);
}

static int make_report(struct job *job, struct qplot_measurement *measurement, struct qprof_error *error)
{
    struct qprof_report *report = &measurement->report;
    struct qprof_join_rules rules = {.cut_short = job->cut_short};
    char command[COMMAND_SIZE];
    int code = qprof_pass_gather(job->native.folder, report, error);

    if (code < 0)
        return code;
    if (report->row_count == 0 && !job->native.outcome.signal && !qplot_report_has_regions(&job->counts))
        add_whole_run(job, report);
    if (report->row_count == 0)
        return 0;

    cover_whole_run(job, &report->rows[0]);
    compare_endings(job);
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
        return qplot_add_loop_rows(report, job->traced.folder, job->native.folder, job->cut_short, error);
#endif
    return code < 0 ? qprof_fail(error, code, "cannot join the passes: %s", strerror(-code)) : 0;
}

static void hand_over(struct qplot_pass *pass, struct qplot_measurement *measurement)
{
    measurement->outcome = pass->outcome;
    pass->outcome.output = pass->outcome.errors = NULL;
}

static int run_passes(struct job *job, struct qplot_measurement *measurement, struct qprof_error *error)
{
    int code = job->tracing ? run_traced_pass(job, error) : 0;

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
    struct job job = {options, .tracing = options->passes == QPLOT_PASSES_GUARDED ||
                                          options->passes == QPLOT_PASSES_TWICE};

    *measurement = (struct qplot_measurement){0};
    int code = qplot_scratch_make(place_for_pass_files(), &job.scratch, error);
    if (code < 0)
        return code;

    job.input.error = qplot_input_init(&job.input, options->process.input, job.scratch);
    code = check_input(&job, error);
    code = code < 0 ? code : run_passes(&job, measurement, error);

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
