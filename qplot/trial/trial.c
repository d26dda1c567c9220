#include "qplot/trial/trial.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "qplot/passes/input.h"
#include "qplot/passes/measure.h"
#include "qplot/passes/pass.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"
#include "qplot/trial/substitute.h"
#include "report/contention.h"
#include "report/publish.h"

enum {
    FIRST_TIME_LIMIT = 3600, /* seconds, until a run or a build has shown what is usual */
    LEAST_BUILD_LIMIT = 600,
    LEAST_TIME_LIMIT = 10,
    HANG_FACTOR = 20,    /* times the slowest good run */
    TRACING_FACTOR = 50, /* times that limit */
    HOPELESS_FACTOR = 2,
    LARGEST_OUTPUT = 1 << 30,
    DETAIL_COLUMNS = 200,
};

/* A child's arguments, environment and input for one variant. */
struct launch {
    struct qplot_process process;
    char **arguments, **environment;
};

struct qplot_harness qplot_harness_new(const struct qplot_trial_options *options)
{
    return (struct qplot_harness){options,
                                  .reference = {.tolerance = options->tolerance, .ignore = options->ignore},
                                  .checking = options->check, .fastest = INFINITY};
}

void qplot_harness_free(struct qplot_harness *harness)
{
    qplot_reference_forget(&harness->reference);
}

struct qplot_variant *qplot_variant_new(size_t number, char *label, const struct qplot_setting *settings,
                                        size_t count)
{
    struct qplot_variant *variant = qplot_allocate(1, sizeof *variant);
    *variant = (struct qplot_variant){
        number, qplot_allocate(count, sizeof *settings), count, label, .seconds = NAN, .median = NAN};
    for (size_t i = 0; i < count; i++)
        variant->settings[i] =
            (struct qplot_setting){settings[i].name, qplot_format("%s", settings[i].value)};
    return variant;
}

void qplot_variant_free(struct qplot_variant *variant)
{
    for (size_t i = 0; i < variant->setting_count; i++)
        free((char *)variant->settings[i].value);
    qprof_report_free(&variant->timed);
    qprof_report_free(&variant->traced);
    free(variant->traced_path);
    free(variant->settings);
    free(variant->label);
    free(variant->detail);
    free(variant);
}

const char *qplot_variant_status_name(enum qplot_variant_status status)
{
    static const char *const names[] = {"ok",        "build failed", "failed",
                                        "timed out", "wrong output", "interrupted"};
    return names[status];
}

/* Every run reads a file on standard input from its start. A pipe could be read only once. */
static struct qplot_stream fresh_input(void)
{
    struct stat status;
    int descriptor = fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode)
                         ? qplot_input_reopen(STDIN_FILENO, lseek(STDIN_FILENO, 0, SEEK_CUR))
                         : -1;
    return (struct qplot_stream){descriptor < 0 ? QPLOT_STREAM_NULL : QPLOT_STREAM_DESCRIPTOR, descriptor};
}

static struct launch launch_new(char *const *command, const struct qplot_variant *variant, double time_limit)
{
    struct launch launch = {.arguments = qplot_substitute(command, variant->settings, variant->setting_count),
                            .environment = qplot_allocate(variant->setting_count + 2, sizeof(char *))};
    char **next = launch.environment;
    for (size_t i = 0; i < variant->setting_count; i++) {
        struct qplot_setting setting = variant->settings[i];
        *next++ = qplot_format("%s=%s", setting.name, setting.value);
        if (strcmp(setting.name, QPLOT_THREADS_PARAMETER) == 0)
            *next++ = qplot_format("OMP_NUM_THREADS=%s", setting.value);
    }
    launch.process = (struct qplot_process){
        .arguments = (const char *const *)launch.arguments,
        .environment = (const char *const *)launch.environment,
        .input = fresh_input(),
        .output.kind = QPLOT_STREAM_CAPTURE,
        .errors.kind = QPLOT_STREAM_CAPTURE,
        .time_limit = time_limit,
        .detached = true,
    };
    return launch;
}

static void launch_free(struct launch *launch)
{
    if (launch->process.input.kind == QPLOT_STREAM_DESCRIPTOR)
        close(launch->process.input.descriptor);
    qplot_free_words(launch->arguments);
    qplot_free_words(launch->environment);
}

/* Takes over `detail`. */
static void reject(struct qplot_variant *variant, enum qplot_variant_status status, char *detail)
{
    variant->status = status;
    variant->detail = qplot_printable(detail, DETAIL_COLUMNS);
    free(detail);
}

/* The line of a failure's messages that most likely says why: the first error, or else the last. */
static char *telling_line(const char *text)
{
    const char *end = strcasestr(text, "error");
    if (!end)
        for (end = text + strlen(text); end > text && !isalnum((unsigned char)end[-1]);)
            end--;
    const char *newline = memrchr(text, '\n', (size_t)(end - text)), *start = newline ? newline + 1 : text;
    return qplot_format("%.*s", (int)strcspn(start, "\r\n"), start);
}

char *qplot_describe_failure(const struct qplot_outcome *outcome)
{
    char *how = qplot_outcome_describe(outcome);
    char *line = telling_line(outcome->errors && *outcome->errors ? outcome->errors
                              : outcome->output                   ? outcome->output
                                                                  : "");
    char *text = qplot_format("%s%s%s", how, *line ? ": " : "", line);
    free(how);
    free(line);
    return text;
}

/* Returns whether the child succeeded, and otherwise rejects the variant. */
static bool judge(struct qplot_harness *harness, struct qplot_variant *variant,
                  const struct qplot_process *process, const struct qplot_outcome *outcome,
                  enum qplot_variant_status failure)
{
    enum qplot_ending ending = qplot_judge_ending(outcome, NULL, 0);
    if (ending == QPLOT_ENDED_BY_INTERRUPT) {
        harness->interrupt = outcome->interrupt;
        variant->status = QPLOT_VARIANT_INTERRUPTED;
    } else if (ending == QPLOT_ENDED_AT_TIME_LIMIT) {
        reject(
            variant, failure == QPLOT_VARIANT_FAILED ? QPLOT_VARIANT_TIMED_OUT : failure,
            qplot_format("stopped after %s; --timeout allows longer", QPLOT_DURATION(process->time_limit)));
    } else if (ending != QPLOT_ENDED_AS_EXPECTED) {
        reject(variant, failure, qplot_describe_failure(outcome));
    }
    return variant->status == QPLOT_VARIANT_OK;
}

/* The first build may have had nothing to do, so it says little of the others. */
static double build_time_limit(const struct qplot_harness *harness)
{
    double least = harness->options->time_limit > 0 ? harness->options->time_limit : LEAST_BUILD_LIMIT;
    return fmax(least, harness->slowest_build > 0 ? HANG_FACTOR * harness->slowest_build : FIRST_TIME_LIMIT);
}

static bool build(struct qplot_harness *harness, struct qplot_variant *variant)
{
    const struct qplot_trial_options *options = harness->options;
    if (!options->build)
        return true;
    char *command[] = {"sh", "-c", (char *)options->build, NULL};
    struct launch launch = launch_new(command, variant, build_time_limit(harness));
    struct qplot_outcome outcome;
    struct qprof_error error;
    if (qplot_process_run(&launch.process, &outcome, &error) < 0)
        reject(variant, QPLOT_VARIANT_BUILD_FAILED, qplot_format("%s", error.text));
    else if (judge(harness, variant, &launch.process, &outcome, QPLOT_VARIANT_BUILD_FAILED))
        harness->slowest_build = fmax(harness->slowest_build, outcome.seconds);
    qplot_outcome_free(&outcome);
    launch_free(&launch);
    return variant->status == QPLOT_VARIANT_OK;
}

static double run_time_limit(const struct qplot_harness *harness)
{
    if (harness->options->time_limit > 0)
        return harness->options->time_limit;
    return harness->slowest_run > 0 ? fmax(LEAST_TIME_LIMIT, HANG_FACTOR * harness->slowest_run)
                                    : FIRST_TIME_LIMIT;
}

bool qplot_row_is_ranked(const struct qprof_row *row, const char *region)
{
    return region ? strcmp(row->region, region) == 0 : !row->parent;
}

/* One run's time on its cores. */
struct run_time {
    double seconds;
    bool disturbed;
};

/* A sound time comes before a disturbed one, however short that is. */
static int by_merit(const void *one, const void *other)
{
    const struct run_time *a = one, *b = other;
    return a->disturbed != b->disturbed ? a->disturbed - b->disturbed
                                        : (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

static struct run_time time_of(const struct qprof_row *row)
{
    return (struct run_time){qprof_running_seconds(row), row->disturbed};
}

static struct run_time ranking_time(const struct qprof_report *report, const char *region)
{
    double seconds = NAN, disturbed = 0;
    for (const struct qprof_row *row = report->rows; row < report->rows + report->row_count; row++) {
        if (!qplot_row_is_ranked(row, region))
            continue;
        seconds = fmax(seconds, 0) + qprof_running_seconds(row);
        disturbed += row->disturbed ? row->figure[QPROF_SECONDS] : 0;
    }
    return (struct run_time){seconds, qprof_is_notable_wait(disturbed, seconds)};
}

static void keep_least_times(struct qprof_report *kept, struct qprof_report *run)
{
    if (kept->row_count == 0) {
        *kept = *run;
        *run = (struct qprof_report){0};
    }
    for (const struct qprof_row *row = run->rows; row < run->rows + run->row_count; row++) {
        struct qprof_row *same = qprof_report_find_row(kept, row->region);
        if (!same || by_merit((struct run_time[]){time_of(row)}, (struct run_time[]){time_of(same)}) >= 0)
            continue;
        same->figure[QPROF_SECONDS] = row->figure[QPROF_SECONDS];
        same->figure[QPROF_PREEMPTED_SECONDS] = row->figure[QPROF_PREEMPTED_SECONDS];
        same->disturbed = row->disturbed;
    }
}

/* An earlier variant's file must not pass for this one's. Time stamps can be as coarse as a second, so the
 * file is dated 1970 for the length of the run. Returns its own date. */
static struct timespec backdate(const char *path)
{
    struct stat status = {0};
    if (path && stat(path, &status) == 0)
        utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {0}}, 0);
    return status.st_mtim;
}

/* Gives a file that was not written its date back. */
static bool was_written(const char *path, struct timespec date)
{
    struct stat status;
    if (!path || stat(path, &status) < 0)
        return false;
    if (status.st_mtime == 0)
        utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, date}, 0);
    return status.st_mtime != 0;
}

static void check_output(struct qplot_harness *harness, struct qplot_variant *variant,
                         struct qplot_outcome *outcome, bool file_written)
{
    struct qplot_reference *reference = &harness->reference;
    struct qplot_output output = {outcome->output, outcome->output_size};
    const char *path = harness->options->check_file;
    char *difference = NULL;
    if (!path) {
        outcome->output = NULL;
    } else if (!file_written || qprof_read_file(path, LARGEST_OUTPUT, &output.bytes, &output.size) < 0) {
        reject(variant, QPLOT_VARIANT_WRONG,
               qplot_format("it did not write %s, or that is over 1 GiB", path));
        return;
    }

    if (!harness->first && reference->run_count < QPLOT_REFERENCE_RUNS) {
        reference->runs[reference->run_count++] = output;
        return;
    }
    if (harness->first && (difference = qplot_output_difference(reference, output, variant->settings)))
        reject(variant, QPLOT_VARIANT_WRONG, difference);
    free(output.bytes);
}

int qplot_lacks_region(const struct qprof_report *report, const char *region, struct qprof_error *error)
{
    char names[400] = "";
    for (size_t i = 0, used = 0; i < report->row_count && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s'%s'", i ? ", " : "",
                                 report->rows[i].region);
    return qprof_fail(error, -ENOENT, "the command has no region '%s'; give --region one of %s", region,
                      names);
}

/* Sets *time if the variant is still OK afterwards. */
static int run_once(struct qplot_harness *harness, struct qplot_variant *variant, struct run_time *time,
                    struct qprof_error *error)
{
    const struct qplot_trial_options *options = harness->options;
    struct launch launch = launch_new(options->command, variant, run_time_limit(harness));
    struct qplot_measurement measured;
    struct timespec date = backdate(options->check_file);
    int status = qplot_measure(
        &(struct qplot_measure_options){launch.process, QPLOT_PASSES_TIME, .quiet = true}, &measured, error);

    bool file_written = was_written(options->check_file, date);
    harness->runs++;
    if (status < 0 && !measured.outcome.interrupt) {
        reject(variant, QPLOT_VARIANT_FAILED, qplot_format("%s", error->text));
        /* A program that is missing and does not depend on the variant is missing for all. */
        bool hopeless =
            !harness->first && !options->build && !strcmp(launch.arguments[0], options->command[0]);
        status = hopeless && (status == -ENOENT || status == -EACCES) ? status : 0;
    } else if (judge(harness, variant, &launch.process, &measured.outcome, QPLOT_VARIANT_FAILED)) {
        *time = ranking_time(&measured.report, options->region);
        harness->slowest_run = fmax(harness->slowest_run, measured.outcome.seconds);
        if (isnan(time->seconds) && options->region && !harness->first)
            status = qplot_lacks_region(&measured.report, options->region, error);
        if (isnan(time->seconds))
            reject(variant, QPLOT_VARIANT_FAILED, qplot_format("it left no time for the region"));
        else if (harness->checking)
            check_output(harness, variant, &measured.outcome, file_written);
        if (options->time_regions)
            keep_least_times(&variant->timed, &measured.report);
    }
    qplot_measurement_free(&measured);
    launch_free(&launch);
    return harness->interrupt ? 0 : status;
}

static bool is_hopeless(const struct qplot_harness *harness, struct run_time time)
{
    return harness->options->skip_hopeless && !time.disturbed &&
           time.seconds > HOPELESS_FACTOR * harness->fastest;
}

int qplot_time_variant(struct qplot_harness *harness, struct qplot_variant *variant, long repeats,
                       struct qprof_error *error)
{
    struct run_time *times = qplot_allocate((size_t)repeats, sizeof *times);
    int status = 0;
    for (bool more = build(harness, variant); more;) {
        status = run_once(harness, variant, &times[variant->runs], error);
        variant->runs += variant->status == QPLOT_VARIANT_OK;
        more = variant->status == QPLOT_VARIANT_OK && (long)variant->runs < repeats &&
               !is_hopeless(harness, times[0]);
    }
    if (variant->status == QPLOT_VARIANT_INTERRUPTED && variant->runs > 0)
        variant->status = QPLOT_VARIANT_OK;
    if (variant->status == QPLOT_VARIANT_OK) {
        qsort(times, variant->runs, sizeof *times, by_merit);
        size_t alike = variant->runs;
        while (times[alike - 1].disturbed != times[0].disturbed)
            alike--;
        variant->seconds = times[0].seconds;
        harness->fastest = fmin(harness->fastest, variant->seconds);
        variant->disturbed = times[0].disturbed;
        variant->median = (times[(alike - 1) / 2].seconds + times[alike / 2].seconds) / 2;
    }
    free(times);
    return status;
}

void qplot_choose_reference(struct qplot_harness *harness, const struct qplot_variant *variant)
{
    size_t checked, varying;
    if (harness->first)
        return;
    if (variant->status != QPLOT_VARIANT_OK) {
        qplot_reference_forget(&harness->reference);
        return;
    }
    harness->first = variant;
    harness->reference.settings = variant->settings;
    harness->reference.setting_count = variant->setting_count;
    if (!harness->checking)
        return;
    if (!qplot_reference_words(&harness->reference, &checked, &varying)) {
        qprof_warn("outputs are NOT checked: runs of %s differ from each other even in length; leave out the "
                   "lines that vary with --ignore",
                   variant->label);
        harness->checking = false;
    } else if (checked == 0) {
        qprof_warn(
            "%s prints nothing that repeats, so a wrong result would go unnoticed; print a checksum, or "
            "name a file with --check-file",
            variant->label);
    } else if (varying) {
        qprof_warn("%zu of the %zu words that %s prints vary between its own runs, and are not checked",
                   varying, checked + varying, variant->label);
    }
}

static void save_trace(struct qplot_variant *variant, const char *directory, const char *name)
{
    struct qprof_destination destination;
    char *path = qplot_format("%s/%s.csv", directory, name);
    qprof_destination_init(&destination, path);
    if (qprof_report_publish(&variant->traced, &destination) == 0)
        variant->traced_path = qplot_format("%s/%s", directory, basename(destination.written));
    free(path);
}

void qplot_trace_variant(struct qplot_harness *harness, struct qplot_variant *variant, const char *directory,
                         const char *name)
{
    struct qplot_variant again = *variant; /* a failure now takes nothing from its timed runs */
    if (build(harness, &again)) {
        struct launch launch = launch_new(harness->options->command, variant, run_time_limit(harness));
        struct qplot_measure_options options = {
            launch.process, QPLOT_PASSES_GUARDED, harness->options->machine,
            .trace_time_limit = TRACING_FACTOR * run_time_limit(harness), .quiet = true};
        struct qplot_measurement measured;
        struct qprof_error error;
        if (qplot_measure(&options, &measured, &error) < 0) {
            reject(&again, QPLOT_VARIANT_FAILED, qplot_format("%s", error.text));
        } else if (judge(harness, &again, &launch.process, &measured.outcome, QPLOT_VARIANT_FAILED)) {
            variant->traced = measured.report;
            measured.report = (struct qprof_report){0};
            save_trace(variant, directory, name);
        }
        qplot_measurement_free(&measured);
        launch_free(&launch);
    }
    if (again.detail)
        qprof_warn("%s was not traced: %s", variant->label, again.detail);
    free(again.detail);
}
