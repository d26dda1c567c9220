/* The course of a sweep. */
#include "qplot/sweep/sweep.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "qplot/support/status.h"
#include "qplot/sweep/show.h"

static volatile sig_atomic_t signalled;

static void note_signal(int number)
{
    signalled = number;
}

/* While a child runs, its outcome tells of a signal. This catches one that comes between two. */
static void handle_interrupts(void (*handler)(int))
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < QPROF_COUNT_OF(numbers); i++)
        if (signal(numbers[i], handler) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

static bool is_interrupted(struct qplot_sweep *sweep)
{
    if (signalled)
        sweep->harness.interrupt = signalled;
    return sweep->harness.interrupt != 0;
}

static struct qplot_variant *add_variant(struct qplot_sweep *sweep, const struct qplot_choice *choice)
{
    const struct qplot_sweep_options *options = sweep->options;
    struct qplot_setting settings[QPLOT_MAX_PARAMETERS + 1];
    size_t count = 0;
    char per_thread[32];
    struct qprof_buffer label;
    FILE *out = qplot_string_begin(&label);
    bool single = qplot_space_size(options->parameters, options->parameter_count) == 1;

    for (size_t i = 0; i < options->parameter_count; i++) {
        const struct qplot_parameter *parameter = &options->parameters[i];
        const char *value = parameter->values[choice->index[i]];
        settings[count++] = (struct qplot_setting){parameter->name, value};
        if (parameter->count > 1 || single)
            fprintf(out, "%s%s=%s", ftell(out) ? " " : "", parameter->name, value);
    }
    if (count > 0 && options->per_thread.count) {
        long threads = strtol(settings[0].value, NULL, 10);
        snprintf(per_thread, sizeof per_thread, "%ld",
                 threads * strtol(options->per_thread.values[0], NULL, 10));
        settings[count++] = (struct qplot_setting){options->per_thread.name, per_thread};
    }
    char *text = qplot_string_end(&label);
    struct qplot_variant *variant =
        qplot_variant_new(sweep->count, qplot_printable(text, 0), settings, count);
    free(text);

    sweep->variants = qplot_grow(sweep->variants, sweep->count, sizeof(struct qplot_variant *));
    return sweep->variants[sweep->count++] = variant;
}

/* The first variant runs at least twice, to show which words of its output vary. */
static long repeats_for_next(const struct qplot_sweep *sweep)
{
    const struct qplot_sweep_options *options = sweep->options;
    long repeats =
        sweep->harness.checking && !sweep->harness.first ? MAX(options->repeats, 2) : options->repeats;
    return options->budget ? MIN(repeats, options->budget - sweep->harness.runs) : repeats;
}

static void announce(const struct qplot_sweep *sweep, const struct qplot_variant *variant, bool exhaustive)
{
    const struct qplot_sweep_options *options = sweep->options;
    char *place = exhaustive ? qplot_format("%zu of %.0f", sweep->count,
                                            qplot_space_size(options->parameters, options->parameter_count))
                             : qplot_format("run %ld of %ld", sweep->harness.runs, options->budget);
    if (variant->status == QPLOT_VARIANT_OK)
        qprof_warn("[%s] %s: %s%s", place, variant->label, variant->disturbed ? "~" : "",
                   QPLOT_DURATION(variant->seconds));
    else
        qprof_warn("[%s] %s: %s%s%s", place, variant->label, qplot_variant_status_name(variant->status),
                   variant->detail ? ": " : "", variant->detail ? variant->detail : "");
    free(place);
}

static int time_variants(struct qplot_sweep *sweep, FILE *results, struct qprof_error *error)
{
    const struct qplot_sweep_options *options = sweep->options;
    double affordable =
        options->budget ? floor((double)options->budget / (double)options->repeats) : INFINITY;
    struct qplot_search *search = qplot_search_new(options->parameters, options->parameter_count, affordable);
    struct qplot_table *table =
        qplot_ranking_begin(sweep, (struct qplot_table_target){results, QPLOT_FORMAT_CSV, false});
    struct qplot_choice choice;
    int status = 0;

    while (!is_interrupted(sweep) && repeats_for_next(sweep) > 0 && qplot_search_next(search, &choice)) {
        struct qplot_variant *variant = add_variant(sweep, &choice);
        long runs_before = sweep->harness.runs;
        status = qplot_time_variant(&sweep->harness, variant, repeats_for_next(sweep), error);
        if (status < 0)
            break;
        sweep->harness.runs +=
            sweep->harness.runs == runs_before; /* or failing builds would never use up the budget */
        announce(sweep, variant,
                 qplot_space_size(options->parameters, options->parameter_count) <= affordable);
        if (variant->status == QPLOT_VARIANT_OK) {
            sweep->good++;
            qplot_search_report(search, variant->seconds);
        }
        qplot_choose_reference(&sweep->harness, variant);
        qplot_ranking_add(table, sweep, variant, NAN);
        fflush(results);
    }
    qplot_table_end(table);
    qplot_search_free(search);
    return status;
}

const char *qplot_shown_status(const struct qplot_variant *variant, bool disturbed)
{
    return disturbed && variant->status == QPLOT_VARIANT_OK ? "disturbed"
                                                            : qplot_variant_status_name(variant->status);
}

static int by_rank(const void *one, const void *other)
{
    const struct qplot_variant *a = *(struct qplot_variant *const *)one,
                               *b = *(struct qplot_variant *const *)other;
    double x = isnan(a->seconds) ? INFINITY : a->seconds, y = isnan(b->seconds) ? INFINITY : b->seconds;
    if (isfinite(x) && isfinite(y) && a->disturbed != b->disturbed)
        return a->disturbed - b->disturbed;
    return x != y ? (x > y) - (x < y) : (a->number > b->number) - (a->number < b->number);
}

static void trace(struct qplot_sweep *sweep, struct qplot_variant *variant, char *name)
{
    if (!is_interrupted(sweep) && variant->status == QPLOT_VARIANT_OK) {
        qprof_warn("tracing %s", variant->label);
        qplot_trace_variant(&sweep->harness, variant, sweep->options->directory, name);
    }
    free(name);
}

static void trace_variants(struct qplot_sweep *sweep)
{
    if (sweep->options->scaling) {
        for (size_t i = 0; i < sweep->count; i++)
            trace(sweep, sweep->variants[i],
                  qplot_format("threads-%s", sweep->variants[i]->settings[0].value));
        return;
    }
    /* The slowest is what the best are told apart from. The best comes last, so it is the one left built. */
    size_t best = MIN((size_t)sweep->options->traced, sweep->good);
    if (sweep->good > best)
        trace(sweep, sweep->variants[sweep->good - 1], qplot_format("slowest"));
    while (best-- > 0)
        trace(sweep, sweep->variants[best], qplot_format("rank-%zu", best + 1));
}

static bool is_someone_elses(const char *path)
{
    char start[32] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool empty = !fgets(start, sizeof start, file);
    fclose(file);
    return !empty && strstr(start, "rank,") != start && strstr(start, "region,threads,") != start;
}

/* Each variant is appended as it ends, so even a killed sweep keeps its results. So does the one before. */
static FILE *open_results(const char *directory)
{
    char *path = qplot_format("%s/" QPLOT_RESULTS_NAME, directory);
    char *old = qplot_format("%s/results.old.csv", directory);
    int status = is_someone_elses(path) ? -EEXIST : qprof_make_directories(directory);
    if (status == 0 && rename(path, old) < 0 && errno != ENOENT)
        status = -errno;
    FILE *results = status == 0 ? fopen(path, "we") : NULL;
    if (!results)
        qplot_failure("cannot write %s: %s; choose another folder with --output", path,
                      strerror(status < 0 ? -status : errno));
    free(path);
    free(old);
    return results;
}

static void sweep_free(struct qplot_sweep *sweep)
{
    for (size_t i = 0; i < sweep->count; i++)
        qplot_variant_free(sweep->variants[i]);
    free(sweep->variants);
    qplot_harness_free(&sweep->harness);
}

int qplot_sweep(const struct qplot_sweep_options *options)
{
    struct qplot_sweep sweep = {options, .harness = qplot_harness_new(&options->trial)};
    struct qprof_error error;
    FILE *results = open_results(options->directory);
    if (!results)
        return QPLOT_FAILURE;

    handle_interrupts(note_signal);
    int code = time_variants(&sweep, results, &error);
    fclose(results);
    if (code == 0 && !options->scaling && sweep.count)
        qsort(sweep.variants, sweep.count, sizeof(struct qplot_variant *), by_rank);
    if (code == 0 && options->traced)
        trace_variants(&sweep);
    is_interrupted(&sweep);
    handle_interrupts(SIG_DFL);
    if (code == 0)
        code = qplot_show_sweep(&sweep, &error);

    int status = code < 0 ? qplot_failure("%s", error.text) : QPLOT_SUCCESS;
    if (sweep.harness.interrupt) {
        qprof_warn("interrupted; the results so far are in %s/" QPLOT_RESULTS_NAME, options->directory);
        status = QPLOT_SIGNALLED + sweep.harness.interrupt;
    } else if (code == 0 && sweep.good == 0) {
        status = qplot_failure("no variant succeeded; run the command by hand to see all that it says");
    }
    sweep_free(&sweep);
    return status;
}
