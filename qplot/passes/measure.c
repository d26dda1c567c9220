#include "qplot/passes/measure.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "build_parts.h"
#include "join/delivery.h"
#include "join/join.h"
#include "machine/emulator.h"
#include "qplot/passes/what_if.h"
#include "qplot/support/scratch.h"

enum {
    COMMAND_SIZE = 16384
};

/* The native pass is last, as it changes the files and takes the input that the others must find. */
static const struct qplot_pass_entry *const all_passes[] = {&qplot_traced_pass, &qplot_what_if_pass,
                                                            &qplot_native_pass};

static_assert(QPROF_COUNT_OF(all_passes) <= QPLOT_MOST_PASSES, "a job must have room for every pass");

void qplot_job_announce(const struct qplot_job *job, const char *purpose, const char *remark)
{
    char place[64] = "";

    if (job->count > 1)
        snprintf(place, sizeof place, "pass %zu of %zu: ", job->started, job->count);
    if (!job->options->quiet)
        qprof_warn("%s%s%s%s%s", place, purpose, remark ? " (" : "", remark ? remark : "", remark ? ")" : "");
}

int qplot_job_join(const struct qplot_job *job, struct qprof_report *report,
                   const struct qprof_report *counts, struct qprof_error *error)
{
    const struct qprof_join_rules rules = {.cut_short = job->cut_short, .recounts = job->recount.result};
    char command[COMMAND_SIZE];
    int code = qprof_report_join(report, counts, &rules);

    qprof_quote_command((char *const *)job->options->process.arguments, command, sizeof command);
    code = code < 0 ? code : qprof_set_text(&report->command, command);
    qprof_note_emulator(report);
    if (code == 0 && job->withheld)
        code = qprof_add_note(&report->note, "no traced counts: %s", job->withheld);
    if (code == 0 && job->traced)
        code = qprof_report_set_part(report, QPLOT_BOTH_PASSES_PART, json_true());
    return code < 0 ? qprof_fail(error, code, "cannot join the passes: %s", strerror(-code)) : 0;
}

static int check_input(const struct qplot_job *job, struct qprof_error *error)
{
    if (job->input.error == 0)
        return 0;
    return qprof_fail(error, job->input.error,
                      "cannot keep standard input in %s (%s); set TMPDIR to a folder with more room",
                      job->scratch, strerror(-job->input.error));
}

/* The pass has left no mark, so it can start again where other nodes see its files and reach its ports. */
static int start_again_on_nodes(struct qplot_job *job, struct qplot_pass *pass, struct qprof_error *error)
{
    qplot_recount_free(&job->recount);
    qplot_pass_free(pass);
    *pass = (struct qplot_pass){0};
    job->started--;
    return qplot_scratch_make(access(".", W_OK) == 0 ? "." : NULL, &job->shared, error);
}

static int run_pass(struct qplot_job *job, const struct qplot_pass_entry *entry, struct qplot_pass *pass,
                    struct qprof_error *error)
{
    struct qplot_watch relay;
    int code = qplot_pass_init(pass, &entry->description, &job->options->process,
                               job->shared ? job->shared : job->scratch, error);

    if (code == 0 && entry->records_loops && job->options->loops && job->count > 1) {
        qplot_pass_set(pass, "QPROF_LOOPS=1");
        if (QPROF_HAVE_TIME_SAMPLER)
            code = qplot_pass_preload(pass, QPROF_PART_SAMPLER, error);
    }
    if (code < 0)
        return code;
    if (qplot_input_next_pass(&job->input, job->started == job->count, &pass->process.input, &relay))
        qplot_pass_watch(pass, relay);
    if (pass->sealed)
        pass->rules.inherited = qprof_inherited_descriptors();
    pass->rules.nodes.wanted = job->shared != NULL;
    if (job->options->quiet)
        pass->activity = NULL;
    code = entry->prepare(job, pass, error);
    if (code == QPLOT_PASS_LEFT_OUT)
        return 0;
    code = code < 0 ? code : qplot_pass_run(pass, error);
    if (code == 0 && pass->verdict.spans_nodes && entry == &qplot_traced_pass)
        return start_again_on_nodes(job, pass, error);
    if (code == 0 && entry->finish)
        entry->finish(job, pass);
    return code < 0 ? code : check_input(job, error);
}

static int collect(struct qplot_job *job, struct qplot_measurement *measurement, struct qprof_error *error)
{
    int code = qplot_native_pass.collect(job, job->native, measurement, error);

    for (size_t i = 0; code == 0 && measurement->report.row_count > 0 && i + 1 < job->count; i++)
        code = job->entries[i]->collect(job, &job->passes[i], measurement, error);
    return code;
}

/* If not, only the native pass is left. */
static bool can_trace(const struct qplot_measure_options *options)
{
    const char *obstacle = qprof_why_no_tracer();
    bool asked = options->passes == QPLOT_PASSES_GUARDED || options->passes == QPLOT_PASSES_TWICE;
    bool is_in_report = obstacle == qprof_emulator_remark();

    if (obstacle && asked && !options->quiet)
        qprof_warn("no traced counts%s: %s", options->loops ? ", and no rows for loops" : "",
                   is_in_report ? "the report will say why" : obstacle);
    return !obstacle;
}

static int run_passes(struct qplot_job *job, struct qplot_measurement *measurement, struct qprof_error *error)
{
    struct qplot_pass *pass;
    int code;

    for (size_t i = can_trace(job->options) ? 0 : QPROF_COUNT_OF(all_passes) - 1;
         i < QPROF_COUNT_OF(all_passes); i++)
        if (!all_passes[i]->is_wanted || all_passes[i]->is_wanted(job->options))
            job->entries[job->count++] = all_passes[i];
    do {
        size_t index = job->started++;
        pass = &job->passes[index];
        code = run_pass(job, job->entries[index], pass, error);
    } while (code == 0 && !pass->outcome.interrupt && job->started < job->count);
    measurement->outcome = pass->outcome;
    pass->outcome.output = pass->outcome.errors = NULL;
    return code == 0 && job->native ? collect(job, measurement, error) : code;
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
    struct qplot_job job = {.options = options};

    *measurement = (struct qplot_measurement){0};
    int code = qplot_scratch_make(place_for_pass_files(), &job.scratch, error);
    if (code < 0)
        return code;

    job.input.error = qplot_input_init(&job.input, options->process.input, job.scratch);
    code = check_input(&job, error);
    code = code < 0 ? code : run_passes(&job, measurement, error);

    qplot_recount_free(&job.recount);
    qplot_whole_run_free(job.whole_run);
    qplot_input_free(&job.input);
    for (size_t i = 0; i < job.started; i++)
        qplot_pass_free(&job.passes[i]);
    qprof_report_free(&job.counts);
    free(job.withheld);
    qplot_scratch_remove(job.shared);
    qplot_scratch_remove(job.scratch);
    return code;
}

void qplot_measurement_free(struct qplot_measurement *measurement)
{
    qprof_report_free(&measurement->report);
    qplot_outcome_free(&measurement->outcome);
}
