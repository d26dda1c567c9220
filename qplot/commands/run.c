#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "qplot/commands/command.h"
#include "qplot/passes/measure.h"
#include "qplot/present/present.h"
#include "report/publish.h"

static bool once, twice, loops, no_what_if;
static double trace_for;
static const char *report_path;

static int check_options(void)
{
    const char *needs_tracing = twice ? "--twice" : loops ? "--loops" : trace_for > 0 ? "--trace-for" : NULL;

    if (once && needs_tracing)
        return qplot_usage_error("--once leaves out the traced pass, which %s needs; drop one of them",
                                 needs_tracing);
    return QPLOT_SUCCESS;
}

static int publish_and_present(const struct qplot_arguments *arguments,
                               const struct qplot_measurement *measured,
                               struct qprof_destination *destination)
{
    const struct qplot_present_options options = {.machine = arguments->machine,
                                                  .directory = arguments->output,
                                                  .format = arguments->format,
                                                  .picture = arguments->picture};
    const char *written = destination->written;

    if (measured->report.row_count == 0)
        return qplot_failure("no report: the command ended without running its exit handlers");
    if (qprof_report_publish(&measured->report, destination) < 0)
        return QPLOT_FAILURE;
    if (measured->outcome.interrupt)
        return qplot_failure("what was measured is in %s", written);
    if (strcmp(written, destination->path) == 0)
        written = report_path && *report_path ? report_path : "report.csv"; /* as the user knows it */
    return qplot_present(&written, 1, &options) < 0 ? QPLOT_FAILURE : QPLOT_SUCCESS;
}

static int run(const struct qplot_arguments *arguments)
{
    struct qplot_measure_options options = {
        .process.arguments = (const char *const *)arguments->operands.words,
        .passes = once    ? QPLOT_PASSES_ONCE
                  : twice ? QPLOT_PASSES_TWICE
                          : QPLOT_PASSES_GUARDED,
        .machine = arguments->machine,
        .trace_for = trace_for,
        .loops = loops,
        .what_if = !no_what_if,
    };
    struct qprof_destination destination;
    struct qplot_measurement measured;
    struct qprof_error error;
    int status = check_options();

    if (status != QPLOT_SUCCESS)
        return status;
    if (arguments->format != QPLOT_FORMAT_TABLE)
        options.process.output = (struct qplot_stream){QPLOT_STREAM_DESCRIPTOR, STDERR_FILENO};
    if (!report_path)
        report_path = getenv("QPROF_OUTPUT");
    qprof_destination_init(&destination, report_path);

    const struct qplot_outcome *outcome = &measured.outcome;
    if (qplot_measure(&options, &measured, &error) < 0) {
        status = qplot_failure("%s", error.text);
    } else {
        if (outcome->status != 0 || outcome->interrupt) {
            char *ending = qplot_outcome_describe(outcome);
            qprof_warn("%s %s", options.process.arguments[0], ending);
            free(ending);
        }
        if (measured.report.row_count > 0 || !outcome->interrupt)
            status = publish_and_present(arguments, &measured, &destination);
    }
    status = outcome->interrupt ? QPLOT_SIGNALLED + outcome->interrupt
             : outcome->status  ? outcome->status
                                : status;
    qplot_measurement_free(&measured);
    return status;
}

const struct qplot_command qplot_run_command = {
    .name = "run",
    .summary = "measure a command, write report.csv and present it",
    .description =
        "Runs COMMAND twice, with the same standard input. The first pass is traced, for flops and bytes. "
        "Its "
        "output is hidden, and a guard keeps it from changing any file. The second is native, for time and "
        "hardware counters, and is the one that you see.\n\n"
        "COMMAND may be a script or a launcher such as mpirun. A program with no markers gets one row for "
        "the "
        "whole run. If COMMAND fails, qplot ends with its exit status.",
    .operands = "[--] COMMAND...",
    .least_operands = 1,
    .completion = QPLOT_COMPLETE_PROGRAM,
    .common = QPLOT_TAKES_ALL,
    .options =
        (const struct qplot_option[]){
            {"report", .value = "FILE", .text = &report_path, .completion = QPLOT_COMPLETE_FILE,
             .help = "where to write the report (default: QPROF_OUTPUT, or report.csv)"},
            {"loops", .flag = &loops, .help = "find the hot loops, and give each a row; needs no markers"},
            {"no-what-if", .flag = &no_what_if,
             .help = "with --loops, leave out the pass that measures what each loop would gain"},
            {"trace-for", .value = "SECONDS", .number = &trace_for, .least = 0.01,
             .help = "stop tracing after this long, and take rates from the calls that both passes made"},
            {"once", .flag = &once,
             .help = "make only the native pass, and count with hardware counters alone"},
            {"twice", .flag = &twice,
             .help = "drop the guard, so that all the command's effects happen twice"},
            {0},
        },
    .examples =
        (const struct qplot_example[]){
            {"qplot run -- ./app input.dat", "Measure a program and draw its roofline."},
            {"qplot run -- mpirun -n 4 ./app", "Measure the ranks of an MPI job."},
            {"qplot run --trace-for 60 -- ./long-job", "Trace only the first minute of a long job."},
            {"qplot run --loops -- xz -k big.tar", "Find the hot loops of a program that has no markers."},
            {0},
        },
    .run = run,
};
