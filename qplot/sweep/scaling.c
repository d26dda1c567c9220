#include "qplot/sweep/scaling.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

enum {
    SHOWN_REGIONS = 12 /* in a terminal, and in the findings */
};

/* Ceilings are the best that any mix of loads and stores reaches, so real loops level off below them. */
static const double saturated = 0.7;
static const double good_efficiency = 0.8, notable_imbalance = 1.2, same_work = 0.2;

static void find_busiest(const struct qplot_codelet *codelet, struct qplot_scaling_point *point)
{
    if (point->disturbed || codelet->row->disturbed)
        return;
    /* The traced variant was timed once; the sweep has the best of several runs. */
    double scale =
        isnan(codelet->row->figure[QPROF_ALL_CALLS]) ? fmax(codelet->seconds / point->seconds, 1) : 1;
    for (enum qplot_bound bound = 0; bound <= QPLOT_BOUND_COMPUTE; bound++) {
        double saturation = scale * (bound == QPLOT_BOUND_COMPUTE      ? codelet->gflops / codelet->peak
                                     : codelet->level[bound].estimated ? NAN
                                                                       : codelet->level[bound].saturation);
        if (saturation > fmax(point->saturation, 0)) {
            point->saturation = saturation;
            point->busiest = bound;
        }
    }
    point->imbalance = codelet->imbalance;
    if (isnan(point->work))
        point->work = codelet->flops;
}

static void add_saturations(struct qplot_scaling *scaling, size_t index)
{
    const struct qplot_sweep *sweep = scaling->sweep;
    const struct qprof_report *report = &sweep->variants[index]->traced;
    struct qplot_ceilings ceilings;
    struct qplot_analysis analysis;
    struct qprof_error error;
    if (report->row_count == 0 || sweep->harness.interrupt)
        return;
    if (qplot_ceilings_for(report, sweep->options->trial.machine, &ceilings, &error) < 0) {
        qprof_warn("%s", error.text);
        return;
    }
    qplot_analyse(report, &ceilings, &analysis);
    for (size_t i = 0; i < scaling->count; i++) {
        const struct qprof_row *row = qprof_report_find_row(report, scaling->regions[i].name);
        if (row)
            find_busiest(&analysis.codelets[row - report->rows], &scaling->regions[i].points[index]);
    }
    qplot_analysis_free(&analysis);
    qplot_ceilings_free(&ceilings);
}

/* In weak scaling the work grows with the threads, so the ideal is a constant time. */
static void add_region(struct qplot_scaling *scaling, const char *name)
{
    const struct qplot_sweep *sweep = scaling->sweep;
    struct qplot_scaling_region region = {name,
                                          .points = qplot_allocate(sweep->count, sizeof *region.points)};
    for (size_t i = 0; i < sweep->count; i++) {
        const struct qplot_variant *variant = sweep->variants[i];
        const struct qprof_row *row = variant->status ? NULL : qprof_report_find_row(&variant->timed, name);
        struct qplot_scaling_point *point = &region.points[i];
        *point = (struct qplot_scaling_point){variant,
                                              strtod(variant->settings[0].value, NULL),
                                              NAN,
                                              NAN,
                                              NAN,
                                              NAN,
                                              NAN,
                                              NAN,
                                              QPLOT_BOUND_UNKNOWN,
                                              NAN,
                                              row && row->disturbed};
        if (!row || !(qprof_running_seconds(row) > 0))
            continue;
        point->seconds = qprof_running_seconds(row);
        point->working_threads = row->figure[QPROF_THREADS];
        point->work = row->figure[QPROF_ITERATION_COUNT];
        region.first = region.first ? region.first : point;
        region.last = point;
        double more_threads = point->threads / region.first->threads;
        if (point->disturbed || region.first->disturbed)
            continue;
        point->speedup = region.first->seconds / point->seconds * (sweep->options->weak ? more_threads : 1);
        point->efficiency = point->speedup / more_threads;
    }
    if (!region.first) {
        free(region.points);
        return;
    }
    scaling->regions = qplot_grow(scaling->regions, scaling->count, sizeof *scaling->regions);
    scaling->regions[scaling->count++] = region;
}

static bool seen_before(const struct qplot_sweep *sweep, size_t index, const char *name)
{
    while (index-- > 0)
        if (!sweep->variants[index]->status && qprof_report_find_row(&sweep->variants[index]->timed, name))
            return true;
    return false;
}

static int by_time(const void *one, const void *other)
{
    const struct qplot_scaling_region *a = one, *b = other;
    return (a->first->seconds < b->first->seconds) - (a->first->seconds > b->first->seconds);
}

void qplot_scaling_analyse(const struct qplot_sweep *sweep, struct qplot_scaling *scaling)
{
    struct qprof_machine *host;
    *scaling = (struct qplot_scaling){.sweep = sweep};
    if (qprof_machine_load(NULL, &host, NULL) == 0)
        scaling->cores = host->cores;
    free(host);

    for (size_t i = 0; i < sweep->count; i++) {
        const struct qprof_report *report = &sweep->variants[i]->timed;
        for (size_t row = 0; !sweep->variants[i]->status && row < report->row_count; row++)
            if ((!sweep->options->trial.region ||
                 qplot_row_is_ranked(&report->rows[row], sweep->options->trial.region)) &&
                !seen_before(sweep, i, report->rows[row].region))
                add_region(scaling, report->rows[row].region);
    }
    if (scaling->count)
        qsort(scaling->regions, scaling->count, sizeof *scaling->regions, by_time);
    for (size_t i = 0; i < sweep->count; i++)
        add_saturations(scaling, i);
}

void qplot_scaling_free(struct qplot_scaling *scaling)
{
    for (size_t i = 0; i < scaling->count; i++)
        free(scaling->regions[i].points);
    free(scaling->regions);
}

const char *qplot_saturated_ceiling(const struct qplot_scaling_point *point)
{
    return point->saturation >= saturated ? qplot_bound_name(point->busiest) : NULL;
}

const struct qplot_scaling_point *qplot_last_saturating(const struct qplot_scaling_region *region)
{
    const struct qplot_scaling_point *point = region->last;
    while (point > region->first && !qplot_saturated_ceiling(point))
        point--;
    return qplot_saturated_ceiling(point) ? point : NULL;
}

void qplot_scaling_write(const struct qplot_scaling *scaling, struct qplot_table_target target)
{
    static const struct qplot_column columns[] = {
        {"region", "region", QPLOT_NUMBER, false},
        {"threads", "threads", QPLOT_COUNT, false},
        {"seconds", "best time", QPLOT_SECONDS, false},
        {"speedup", "speed-up", QPLOT_FACTOR, false},
        {"efficiency", "efficiency", QPLOT_PERCENT, false},
        {"nearest_ceiling", "nearest\nceiling", QPLOT_NUMBER, true},
        {"saturation", "share\nof it", QPLOT_PERCENT, true},
        {"saturated", NULL, QPLOT_NUMBER, false},
        {"status", NULL, QPLOT_NUMBER, false},
    };
    bool cut = target.format == QPLOT_FORMAT_TABLE && !target.html && scaling->count > SHOWN_REGIONS;
    struct qplot_table *table = qplot_start_table(target, columns, QPROF_COUNT_OF(columns));
    for (size_t i = 0; i < (cut ? SHOWN_REGIONS : scaling->count); i++) {
        const struct qplot_scaling_point *points = scaling->regions[i].points;
        for (const struct qplot_scaling_point *point = points; point < points + scaling->sweep->count;
             point++) {
            qplot_table_text(table, scaling->regions[i].name);
            qplot_table_number(table, point->threads);
            qplot_table_marked(table, point->disturbed ? "~" : "", point->seconds);
            qplot_table_number(table, point->speedup);
            qplot_table_number(table, point->efficiency);
            qplot_table_text(table, qplot_bound_name(point->busiest));
            qplot_table_number(table, point->saturation);
            qplot_table_text(table, qplot_saturated_ceiling(point));
            qplot_table_text(table, qplot_shown_status(point->variant, point->disturbed));
        }
    }
    qplot_table_end(table);
    if (cut)
        fprintf(target.out, "and %zu shorter regions\n", scaling->count - SHOWN_REGIONS);
}

static void describe_saturation(FILE *out, const struct qplot_scaling_region *region)
{
    const struct qplot_scaling_point *until = qplot_last_saturating(region), *since = until,
                                     *last = region->last;
    if (!until) {
        if (!isnan(last->saturation))
            fprintf(out, " No level saturates: the nearest ceiling is %s, at %s.",
                    qplot_bound_name(last->busiest), QPLOT_SHARE(last->saturation));
        return;
    }
    while (since > region->first && since[-1].busiest == until->busiest && qplot_saturated_ceiling(since - 1))
        since--;
    fprintf(out, " It saturates %s at ", qplot_saturated_ceiling(until));
    if (since != until)
        fprintf(out, "%.0f to ", since->threads);
    fprintf(out, "%.0f thread%s, with %s of that ceiling.", until->threads, until->threads == 1 ? "" : "s",
            QPLOT_SHARE(until->saturation));
}

static void describe_loss(FILE *out, const struct qplot_scaling *scaling,
                          const struct qplot_scaling_point *last)
{
    if (last->working_threads == 1 && last->threads > 1)
        fputs(" Only one thread worked in it: it is serial, or its threads do not follow OMP_NUM_THREADS.",
              out);
    else if (scaling->cores && last->threads > scaling->cores)
        fprintf(out, " This machine has only %u core%s.", scaling->cores, scaling->cores == 1 ? "" : "s");
    else if (last->imbalance > notable_imbalance)
        fprintf(out, " Its slowest thread takes %s the mean; balance the work.",
                QPLOT_TIMES(last->imbalance));
}

static void describe_region(FILE *out, const struct qplot_scaling *scaling,
                            const struct qplot_scaling_region *region)
{
    const struct qplot_scaling_point *first = region->first, *last = region->last;
    bool weak = scaling->sweep->options->weak;
    double growth = last->work / first->work, due = weak ? last->threads / first->threads : 1;
    char *name = qplot_printable(region->name, 60);
    if (first == last)
        fprintf(out, "%s ran at one thread count only.", name);
    else if (isnan(last->efficiency))
        fprintf(out,
                "%s has no efficiency: its threads were kept off their cores. Sweep on cores of its own.",
                name);
    else
        fprintf(out, "%s: %s efficient at %.0f threads.", name, QPLOT_SHARE(last->efficiency), last->threads);
    free(name);
    describe_saturation(out, region);
    if (last->efficiency < good_efficiency)
        describe_loss(out, scaling, last);
    if (fabs(growth / due - 1) > same_work)
        fprintf(out, " Its work changed by %s, not by %s, so this is no %s scaling; %s.", QPLOT_TIMES(growth),
                QPLOT_TIMES(due), weak ? "weak" : "strong",
                weak ? "make it grow with --per-thread" : "add --weak if it is meant to grow");
    fputc('\n', out);
}

char *qplot_scaling_findings(const struct qplot_scaling *scaling)
{
    struct qprof_buffer findings;
    FILE *out = qplot_string_begin(&findings);
    for (size_t i = 0; i < scaling->count && i < SHOWN_REGIONS; i++)
        describe_region(out, scaling, &scaling->regions[i]);
    return qplot_string_end(&findings);
}
