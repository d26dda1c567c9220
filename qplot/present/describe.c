#include "qplot/present/describe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "machine/emulator.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"
#include "report/paths.h"

char **qplot_short_names(const struct qplot_codelet *const *codelets, size_t count, size_t columns)
{
    const char **whole = qplot_allocate(count, sizeof *whole);

    for (size_t i = 0; i < count; i++)
        whole[i] = codelets[i]->row->region;
    char **names = qplot_shorten_names(whole, count, columns);
    free(whole);
    return names;
}

static void describe_traffic(FILE *out, const struct qplot_codelet *codelet, enum qprof_level level)
{
    const struct qplot_traffic *traffic = &codelet->level[level];

    fprintf(out, "\n%s%s", qprof_level_name(level), traffic->estimated ? " (estimated)" : "");
    if (!isnan(qplot_shown_amount(codelet, traffic->bytes)))
        fprintf(out, ": %s", QPLOT_SIZE(traffic->bytes));
    if (isfinite(traffic->intensity))
        fprintf(out, ", %s flop/byte", QPLOT_FIGURE(traffic->intensity));
    if (!isnan(traffic->rate))
        fprintf(out, ", %s GB/s", QPLOT_FIGURE(traffic->rate));
    if (!isnan(traffic->saturation))
        fprintf(out, ", %s saturated", QPLOT_SHARE(traffic->saturation));
}

static char *hover_text(const struct qplot_codelet *codelet, enum qprof_level level)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);
    char *name = qplot_shorten_name(codelet->row->region, 200);

    fputs(name, out);
    free(name);
    if (!isnan(codelet->gflops))
        fprintf(out, "\n%s GFLOP/s", QPLOT_FIGURE(codelet->gflops));
    if (!isnan(codelet->gflops) && !isnan(codelet->row->figure[QPROF_SECONDS]))
        fprintf(out, " for %s", QPLOT_DURATION(codelet->row->figure[QPROF_SECONDS]));
    if (level < QPROF_LEVEL_COUNT)
        describe_traffic(out, codelet, level);
    if (codelet->bound != QPLOT_BOUND_UNKNOWN)
        fprintf(out, "\n%s bound%s", qplot_bound_name(codelet->bound),
                codelet->tentative ? " (tentative)" : "");
    if (codelet->roof_gflops > 0)
        fprintf(out, ", roof %s GFLOP/s", QPLOT_FIGURE(codelet->roof_gflops));
    if (!isnan(codelet->roof_fraction))
        fprintf(out, ", %s reached", QPLOT_SHARE(codelet->roof_fraction));
    char *verdict = qplot_describe_verdict(codelet);
    fprintf(out, "%s%s", *verdict ? "\nCause: " : "", verdict);
    free(verdict);
    return qplot_string_end(&text);
}

struct qplot_hover *qplot_hover_codelet(struct qplot_chart *chart, struct qplot_pixel spot,
                                        const struct qplot_codelet *codelet, enum qprof_level level)
{
    char *text = hover_text(codelet, level);
    struct qplot_hover *hover = qplot_chart_hover_at(chart, spot, text);

    free(text);
    hover->row = codelet->rank;
    return hover;
}

char *qplot_describe_threads(const struct qplot_codelet *codelet)
{
    double threads = codelet->row->figure[QPROF_THREADS], nodes = codelet->row->figure[QPROF_NODES];

    if (!(threads > 0))
        return qplot_format("all cores");
    if (nodes > 1)
        return qplot_format("%.0f threads on %.0f nodes", threads, nodes);
    return qplot_format("%.0f thread%s", threads, threads == 1 ? "" : "s");
}

/* Quantities, as bits: a level's bytes, or else flops. */
static void describe_source(FILE *out, unsigned quantities, bool shared, const char *verdict)
{
    if (quantities & 1U << QPROF_LEVEL_COUNT)
        fputs(quantities == 1U << QPROF_LEVEL_COUNT ? " Flops" : " Flops,", out);
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        unsigned later = quantities & ((1U << QPROF_LEVEL_COUNT) - (2U << level));
        if (quantities & 1U << level)
            fprintf(out, " %s%s", qprof_level_name(level), later ? "," : " bytes");
    }
    if (quantities)
        fprintf(out, "%s: %s.", shared ? " of some regions" : "", verdict);
}

static void describe_sources(FILE *out, const struct qprof_report *report)
{
    static const char *const verdicts[] = {
        [QPROF_SOURCE_NONE] = "as given in the report",
        [QPROF_SOURCE_COUNTERS] = "hardware counters",
        [QPROF_SOURCE_TRACE] = "traced, with modelled caches",
        [QPROF_SOURCE_DECLARED] = "declared by the author",
        [QPROF_SOURCE_ESTIMATED] = "estimated",
    };
    unsigned quantities[QPROF_COUNT_OF(verdicts)] = {0};

    for (const struct qprof_row *row = report->rows; row < report->rows + report->row_count; row++) {
        quantities[row->flops_source] |= (unsigned)!isnan(row->figure[QPROF_FLOPS]) << QPROF_LEVEL_COUNT;
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            quantities[row->bytes_source[level]] |= (unsigned)!isnan(row->figure[QPROF_L1_BYTES + level])
                                                    << level;
    }
    for (unsigned source = 0, named = 0; source < QPROF_COUNT_OF(verdicts); named |= quantities[source++])
        describe_source(out, quantities[source], quantities[source] & named, verdicts[source]);
}

static const char *roofs_origin(const struct qplot_analysis *analysis)
{
    static const char *const origins[QPROF_ORIGIN_COUNT] = {
        [QPROF_ORIGIN_GIVEN] = "roofs from a machine file",
        [QPROF_ORIGIN_NOMINAL] = "published or nominal roofs",
        [QPROF_ORIGIN_ERT] = "roofs measured by ERT",
        [QPROF_ORIGIN_PROVISIONAL] = "provisional roofs, measured under load",
        [QPROF_ORIGIN_MEASURED] = "measured roofs",
    };
    enum qprof_origin weakest = QPROF_ORIGIN_COUNT;

    for (size_t i = 0; i < analysis->count; i++) {
        const struct qplot_codelet *codelet = &analysis->codelets[i];
        bool elsewhere = codelet->row->on_device && analysis->ceilings->device != analysis->ceilings->machine;
        if (codelet->bound != QPLOT_BOUND_UNKNOWN && codelet->roofs.origin < weakest && !elsewhere)
            weakest = codelet->roofs.origin;
    }
    return weakest < QPROF_ORIGIN_COUNT ? origins[weakest] : NULL;
}

char *qplot_caption(const struct qplot_analysis *analysis)
{
    const struct qprof_machine *machine = analysis->ceilings->machine;
    const char *name = *machine->name ? machine->name : analysis->report->cpu,
               *origin = roofs_origin(analysis);
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    fprintf(out, "Machine: %s", name && *name ? name : "unknown");
    if (*machine->name && *machine->cpu && strcmp(machine->name, machine->cpu) != 0)
        fprintf(out, " (%s)", machine->cpu);
    fprintf(out, "%s%s.", origin ? ", " : "", origin ? origin : "");
    if (analysis->ceilings->device && analysis->ceilings->device != machine)
        fprintf(out, " Offloaded to: %s.", analysis->ceilings->device->name);
    describe_sources(out, analysis->report);
    return qplot_string_end(&text);
}

/* The least number of threads above `after` that some row's roofs are for, or 0. */
static unsigned next_roof_threads(const struct qplot_analysis *analysis, bool scaled, unsigned after)
{
    unsigned least = 0;

    for (size_t i = 0; i < analysis->count; i++) {
        const struct qprof_roofs *roofs = &analysis->codelets[i].roofs;
        if (analysis->codelets[i].bound != QPLOT_BOUND_UNKNOWN && roofs->scaled == scaled &&
            roofs->threads > after && (!least || roofs->threads < least))
            least = roofs->threads;
    }
    return least;
}

/* Writes `number` as one of a list such as "1, 2 and 16 threads". */
static void list_threads(FILE *out, unsigned number, bool first, bool last)
{
    fprintf(out, "%s%u", first ? "" : last ? " and " : ", ", number);
    if (last)
        fputs(first && number == 1 ? " thread" : " threads", out);
}

/* Returns false, and writes nothing, if there are no such roofs. */
static bool list_roof_threads(FILE *out, const char *lead, const struct qplot_analysis *analysis, bool scaled)
{
    unsigned first = next_roof_threads(analysis, scaled, 0);

    fputs(first ? lead : "", out);
    for (unsigned threads = first, next; threads; threads = next) {
        next = next_roof_threads(analysis, scaled, threads);
        list_threads(out, threads, threads == first, !next);
    }
    return first;
}

char *qplot_describe_roofs(const struct qplot_analysis *analysis)
{
    const struct qprof_machine *machine = analysis->ceilings->machine;
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);
    bool known = list_roof_threads(out, "Roofs are for ", analysis, false);

    if (list_roof_threads(out, known ? ". Those for " : "Roofs for ", analysis, true)) {
        fputs(" are scaled from the figures for ", out);
        for (unsigned i = 0; i < machine->roofs_count; i++)
            list_threads(out, machine->roofs[i].threads, i == 0, i + 1 == machine->roofs_count);
        fputs(", and may be too high.\n", out);
    } else if (known) {
        fputs(".\n", out);
    } else if (analysis->has_roofs) {
        fputs("Roofs are for the whole machine, however many threads ran.\n", out);
    }
    return qplot_string_end(&text);
}

static void describe_age(FILE *out, double seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"days", 86400}, {"hours", 3600}, {"minutes", 60}, {"seconds", 1}};

    for (size_t i = 0; i < QPROF_COUNT_OF(units); i++) {
        if (seconds >= 2 * units[i].seconds) {
            fprintf(out, "%.0f %s ago", floor(seconds / units[i].seconds), units[i].name);
            return;
        }
    }
    fputs("just now", out);
}

char *qplot_describe_run(const struct qplot_analysis *analysis, bool dated)
{
    const struct qprof_report *report = analysis->report;
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);
    time_t started = (time_t)fmin(report->started, 1e11);
    struct tm calendar;
    char date[64];

    fprintf(out, "%zu region%s", analysis->count, analysis->count == 1 ? "" : "s");
    if (report->command && *report->command) {
        char *command = qplot_printable(report->command, 400);
        fprintf(out, " of %s", command);
        free(command);
    }
    if (started > 0 && dated && localtime_r(&started, &calendar) &&
        strftime(date, sizeof date, "%F %H:%M %Z", &calendar)) {
        fprintf(out, ", run on %s", date);
    } else if (started > 0) {
        fputs(", run ", out);
        describe_age(out, difftime(time(NULL), started) - report->run_seconds);
    }
    if (report->run_seconds > 0)
        fprintf(out, " (%s)", QPLOT_DURATION(report->run_seconds));
    return qplot_string_end(&text);
}

static bool lacks_counts(const struct qplot_analysis *analysis)
{
    bool has_bytes = false, has_flops = false;

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        has_bytes |= analysis->has_level[level];
    for (size_t i = 0; i < analysis->count; i++) {
        has_flops |= !isnan(analysis->codelets[i].flops);
        /* No pass would count a GPU's bytes. */
        has_bytes |= analysis->codelets[i].row->on_device && analysis->report->device;
    }
    return analysis->count > 0 && !(has_bytes && has_flops);
}

static bool lacks_times(const struct qplot_analysis *analysis)
{
    for (size_t i = 0; i < analysis->count; i++) {
        if (!isnan(analysis->codelets[i].row->figure[QPROF_SECONDS]))
            return false;
    }
    return analysis->count > 0;
}

static void say_why_no_tracer(FILE *out, const struct qprof_report *report)
{
    const char *obstacle = qprof_why_no_tracer();

    fputs("A roofline needs flops and bytes, which a program can declare with QPROF_MODEL.", out);
    if (!report->note || !strstr(report->note, obstacle))
        fprintf(out, " None are traced: %s.", obstacle);
    fputc('\n', out);
}

static void say_how_to_complete(FILE *out, const struct qplot_analysis *analysis)
{
    fputs(lacks_counts(analysis) ? "A roofline needs flops and bytes, which were not counted."
                                 : "Nothing was timed, so each region's roof is an upper bound.",
          out);
    fputs(" To complete the report:" QPLOT_COMMAND_MARK, out);
    qplot_write_rerun(out, analysis->report, analysis->ranked[0]->row);
}

char *qplot_describe_caveats(const struct qplot_analysis *analysis, const char *path)
{
    const struct qprof_report *report = analysis->report;
    const struct qplot_ceilings *ceilings = analysis->ceilings;
    char *newer = qprof_newer_report_beside(path);
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    if (newer)
        fprintf(out, "A newer report is beside this one: %s\n", newer);
    free(newer);
    if (report->partial)
        fputs("This report is partial: it was written before the program ended.\n", out);
    if (report->note && *report->note)
        fprintf(out, "%s\n", report->note);
    if (analysis->count == 0)
        fputs("It has no regions. Wrap code in QPROF_BEGIN and QPROF_END, or use qplot run --loops.\n", out);
    if (ceilings->foreign)
        fprintf(out,
                "The machine, %s, is not the one that ran the program, so there are no rates: each region's "
                "roof is "
                "an upper bound.\n",
                *ceilings->machine->name ? ceilings->machine->name : "as modelled");
    if (*ceilings->machine->assumed && !lacks_counts(analysis))
        fprintf(out, "%s\n", ceilings->machine->assumed);
    if (ceilings->note && !lacks_counts(analysis))
        fprintf(out, "%s\n", ceilings->note);
    if (lacks_counts(analysis) && qprof_why_no_tracer())
        say_why_no_tracer(out, report);
    else if (!qprof_report_part(report, QPLOT_BOTH_PASSES_PART) &&
             (lacks_counts(analysis) || (lacks_times(analysis) && !ceilings->foreign)))
        say_how_to_complete(out, analysis);
    return qplot_string_end(&text);
}

static void describe_calls(FILE *out, const struct qplot_codelet *codelet)
{
    const char *unit = codelet->row->figure[QPROF_ITERATION_COUNT] > 0 ? "iteration" : "call";
    double median = codelet->row->median_cycles_per_iteration;

    fprintf(out, "%s %s %s cycles per %s; %sbucket %.0f", isnan(median) ? "Mean" : "Median",
            QPLOT_FIGURE(isnan(median) ? codelet->cycles_per_iteration : median),
            isnan(median) && codelet->row->figure[QPROF_CORE_CYCLES] > 0 ? "core" : "reference", unit,
            codelet->row->bucket_count > 1 ? "chiefly " : "", codelet->bucket);
    if (!isnan(codelet->bucket_share))
        fprintf(out, ", %s of the time", QPLOT_SHARE(codelet->bucket_share));
    if (!isnan(codelet->stability) && codelet->row->figure[QPROF_CALLS] > 1)
        fprintf(out, "; stability %s", QPLOT_SHARE(codelet->stability));
    fputs(".\n", out);
}

char *qplot_describe_spread(const struct qplot_codelet *codelet)
{
    const struct qprof_row *row = codelet->row;
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);
    double least = INFINITY, greatest = 0;

    /* A loop's facts give its cycles on the core's clock, beside those predicted. */
    if (!codelet->loop && !isnan(codelet->bucket) &&
        (row->figure[QPROF_CALLS] > 1 || row->figure[QPROF_ITERATION_COUNT] > 0))
        describe_calls(out, codelet);
    for (size_t i = 0; i < row->thread_count; i++) {
        least = fmin(least, row->thread_seconds[i]);
        greatest = fmax(greatest, row->thread_seconds[i]);
    }
    if (!isnan(codelet->imbalance) && qplot_has_threads_of_its_own(row))
        fprintf(out, "Its %zu threads take from %s to %s, with a mean of %s.\n", row->thread_count,
                QPLOT_DURATION(least), QPLOT_DURATION(greatest),
                QPLOT_DURATION(greatest / codelet->imbalance));
    return qplot_string_end(&text);
}
