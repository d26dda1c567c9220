#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "qplot/commands/command.h"
#include "qplot/compare/show.h"
#include "qplot/import/load.h"
#include "qplot/present/outputs.h"
#include "qplot/render/names.h"
#include "qplot/render/page.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "report/paths.h"

enum {
    MOST_FAILURES_PRINTED = 50
};

/* In the order of enum qplot_concern. */
static const char *const concerns[] = {"traffic", "flops", "time", NULL};

static double threshold = NAN, time_threshold = NAN;
static struct qplot_words only;

static const struct qplot_option options[] = {
    {.name = "threshold",
     .letter = 't',
     .value = "PERCENT",
     .number = &threshold,
     .help = "fail if a region's traffic at any level, its flops or its time grow by more than this"},
    {.name = "time-threshold",
     .value = "PERCENT",
     .number = &time_threshold,
     .help = "a threshold of its own for time, which is far noisier than traced counts"},
    {.name = "only",
     .value = "WHAT",
     .list = &only,
     .choices = concerns,
     .help = "apply --threshold only to this; repeat it to name several (default: all three)"},
    {0},
};

static int choose_concerns(struct qplot_gate *gate)
{
    for (size_t i = 0; i < only.count; i++) {
        enum qplot_concern concern = 0;
        while (concerns[concern] && strcmp(concerns[concern], only.words[i]) != 0)
            concern++;
        if (!concerns[concern])
            return qplot_usage_error("--only takes traffic, flops or time, not \"%s\"", only.words[i]);
        gate->threshold[concern] = threshold / 100;
        gate->needs_times |= concern == QPLOT_CONCERN_TIME;
    }
    return only.count > 0 && isnan(threshold) ? qplot_usage_error("--only needs --threshold") : QPLOT_SUCCESS;
}

static int set_up_gate(struct qplot_gate *gate)
{
    for (enum qplot_concern concern = 0; concern < QPLOT_CONCERN_COUNT; concern++)
        gate->threshold[concern] = only.count > 0 ? NAN : threshold / 100;
    int status = choose_concerns(gate);
    if (!isnan(time_threshold)) {
        gate->threshold[QPLOT_CONCERN_TIME] = time_threshold / 100;
        gate->needs_times = true;
    }
    return status;
}

static void warn_about(const char *subject, const char *text)
{
    char *name = qplot_shorten_name(subject, 80), *printable = qplot_printable(text, 0);

    qprof_warn("%s: %s", name, printable);
    free(name);
    free(printable);
}

static int load_run(struct qplot_run *run)
{
    struct qprof_error error;

    if (qprof_report_load(run->path, &run->report, &error) < 0)
        return qplot_failure("%s", error.text);
    if (run->report.note)
        warn_about(run->path, run->report.note);
    char *newer = qprof_newer_report_beside(run->path);
    if (newer)
        qprof_warn("%s is newer than %s; name it to compare that run", newer, run->path);
    free(newer);

    const char *repeated = qplot_repeated_region(&run->report);
    if (repeated)
        warn_about(repeated, "several rows have this name, so they cannot be matched; rename them");
    return repeated ? qplot_failure("cannot compare %s", run->path) : QPLOT_SUCCESS;
}

/* From the last back: merging an MPI job's files is what makes the report before it the previous one. */
static int load_runs(const struct qplot_comparison *comparison, bool baseline_is_previous)
{
    const struct qplot_run *runs = comparison->runs;
    int status = QPLOT_SUCCESS;

    for (size_t i = comparison->run_count; status == QPLOT_SUCCESS && i-- > 0;) {
        if (i == 0 && baseline_is_previous && access(runs[0].path, F_OK) != 0)
            return qplot_failure("there is no %s, as %s is of the first run; run again, or name two reports",
                                 runs[0].path, runs[1].path);
        status = load_run(&comparison->runs[i]);
    }
    return status;
}

static int match_runs(struct qplot_comparison *comparison)
{
    const struct qplot_run *baseline = comparison->runs;

    for (const struct qplot_run *run = baseline + 1; run < baseline + comparison->run_count; run++) {
        if (qplot_match_regions(baseline, run, &comparison->changes, &comparison->change_count) == 0)
            return qplot_failure("%s and %s have no region in common; give the regions the same names",
                                 baseline->path, run->path);
        char *refusal = qplot_gate_refusal(&comparison->gate, baseline, run);
        bool refused = refusal && qplot_gate_is_on(&comparison->gate);
        if (refusal)
            warn_about(refused ? "cannot apply the threshold" : "take care", refusal);
        free(refusal);
        if (refused)
            return QPLOT_FAILURE;
    }
    return QPLOT_SUCCESS;
}

static int draw(const struct qplot_comparison *comparison, const struct qplot_arguments *arguments)
{
    const char *last = comparison->runs[comparison->run_count - 1].path;
    char *beside = qplot_format("%.*scompare.plots", (int)(basename(last) - last), last);
    const char *directory = arguments->output ? arguments->output : beside;
    FILE *out = arguments->format == QPLOT_FORMAT_TABLE ? stdout : stderr;
    struct qprof_error error;
    int status =
        qplot_draw_changes(comparison, arguments->machine, directory, arguments->picture, out, &error);

    if (status < 0)
        qprof_warn("%s", error.text);
    else if (arguments->format == QPLOT_FORMAT_TABLE)
        printf("Pictures: %s/" QPLOT_PAGE_NAME "\n", directory);
    free(beside);
    return status < 0 ? QPLOT_FAILURE : QPLOT_SUCCESS;
}

static void warn_of_disturbed(const struct qplot_comparison *comparison)
{
    size_t shown = 0;

    for (size_t i = 0; i < comparison->change_count && shown < MOST_FAILURES_PRINTED; i++) {
        char *reasons = NULL;
        if (qplot_gate_judge(&comparison->gate, &comparison->changes[i], &reasons) ==
            QPLOT_VERDICT_DISTURBED) {
            warn_about(comparison->changes[i].region, qplot_checked(reasons));
            shown++;
        }
        free(reasons);
    }
}

static int apply_gate(const struct qplot_comparison *comparison)
{
    size_t failures = 0;

    for (size_t i = 0; i < comparison->change_count; i++) {
        const struct qplot_change *change = &comparison->changes[i];
        char *reasons = NULL;
        if (qplot_gate_judge(&comparison->gate, change, &reasons) > QPLOT_VERDICT_NEW &&
            ++failures <= MOST_FAILURES_PRINTED)
            warn_about(change->region, qplot_checked(reasons));
        free(reasons);
    }
    if (failures == 0)
        return QPLOT_SUCCESS;
    return qplot_failure("%zu of %zu regions failed; if that is intended, make the new report the baseline",
                         failures, comparison->change_count);
}

static int present(const struct qplot_comparison *comparison, const struct qplot_arguments *arguments)
{
    for (size_t i = 0; i < comparison->run_count && arguments->format == QPLOT_FORMAT_TABLE; i++) {
        char *line = qplot_introduce_run(comparison, i),
             *printable = qplot_printable(line, qplot_screen_columns(stdout));
        printf("%s\n%s", printable, i + 1 == comparison->run_count ? "\n" : "");
        free(printable);
        free(line);
    }
    qplot_print_changes(stdout, arguments->format, comparison);
    for (size_t i = 1; i < comparison->run_count && arguments->format == QPLOT_FORMAT_TABLE; i++) {
        fputs(i == 1 ? "\n" : "", stdout);
        qplot_print_lines(stdout, "", qplot_describe_program_change(comparison, i));
    }
    fflush(stdout);
    int drawn = draw(comparison, arguments);
    fflush(stdout);
    warn_of_disturbed(comparison);
    /* A CI job's result depends on the figures alone. */
    return qplot_gate_is_on(&comparison->gate) ? apply_gate(comparison) : drawn;
}

static int run(const struct qplot_arguments *arguments)
{
    const struct qplot_words *paths = &arguments->operands;
    const char *output = getenv("QPROF_OUTPUT");
    const char *latest = paths->count == 1 ? paths->words[0] : output && *output ? output : "report.csv";
    char *previous = paths->count < 2 ? qplot_checked(qprof_previous_report_path(latest)) : NULL;
    struct qplot_comparison comparison = {.run_count = previous ? 2 : paths->count};

    comparison.runs = qplot_allocate(comparison.run_count, sizeof *comparison.runs);
    for (size_t i = 0; i < comparison.run_count; i++)
        comparison.runs[i].path = !previous ? paths->words[i] : i == 0 ? previous : latest;
    int status = set_up_gate(&comparison.gate);
    if (status == QPLOT_SUCCESS)
        status = load_runs(&comparison, previous != NULL);
    if (status == QPLOT_SUCCESS)
        status = match_runs(&comparison);
    if (status == QPLOT_SUCCESS)
        status = present(&comparison, arguments);

    for (size_t i = 0; i < comparison.run_count; i++)
        qprof_report_free(&comparison.runs[i].report);
    free(comparison.runs);
    qplot_free_changes(comparison.changes, comparison.change_count);
    free(previous);
    return status;
}

const struct qplot_command qplot_compare_command = {
    .name = "compare",
    .summary = "show what changed between runs, and fail a CI job on a regression",
    .description =
        "Matches the reports' regions by name, and follows loops across edits by their function, nesting, "
        "text "
        "and work. Says whether each, and the whole program, is faster or slower than in the first report, "
        "or "
        "within its own noise. Prints the change in flops and in traffic at each level, and draws arrows on "
        "the "
        "roofline. Given one report or none, it compares that, or report.csv, with the run before.\n\n"
        "With a threshold, the exit status is 1 if a region regresses by more, if a region or a figure is "
        "missing, or if "
        "the reports differ in cache model or threads. Traced counts repeat even on a noisy machine, and "
        "times do not: "
        "there, leave time out with --only, or compare reports made with QPROF_MODE=trace, which have none.",
    .operands = "[BEFORE AFTER...]",
    .completion = QPLOT_COMPLETE_FILE,
    .common = QPLOT_TAKES_ALL,
    .options = options,
    .examples =
        (const struct qplot_example[]){
            {"qplot compare", "Compare the last run with the one before."},
            {"qplot compare naive.csv tiled.csv streamed.csv", "Follow a loop through two changes."},
            {"qplot compare --threshold 2 --only traffic --only flops baseline.csv report.csv",
             "Fail if any region's traffic or flops grew by over 2%."},
            {0},
        },
    .run = run,
};
