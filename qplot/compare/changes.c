#include "qplot/compare/changes.h"

#include <math.h>
#include <string.h>

#include "machine/machine.h"
#include "qplot/compare/fold.h"
#include "qplot/compare/match.h"
#include "qplot/support/memory.h"

static void append(struct qplot_change **changes, size_t *count, struct qplot_change change)
{
    *changes = qplot_grow(*changes, *count, sizeof **changes);
    (*changes)[(*count)++] = change;
}

size_t qplot_match_regions(const struct qplot_run *baseline, const struct qplot_run *run,
                           struct qplot_change **changes, size_t *count)
{
    const struct qprof_row **matches = qplot_match_rows(&baseline->report, &run->report);
    bool *matched = qplot_allocate(run->report.row_count, sizeof *matched);
    size_t first = *count, common = 0;

    for (size_t i = 0; i < baseline->report.row_count; i++) {
        const struct qprof_row *before = &baseline->report.rows[i], *after = matches[i];
        append(
            changes, count,
            (struct qplot_change){(after ? after : before)->region, baseline, run, before, .after = after});
        if (after)
            matched[after - run->report.rows] = true;
        common += after != NULL;
    }
    for (size_t i = 0; i < run->report.row_count; i++) {
        const struct qprof_row *after = &run->report.rows[i];
        if (!matched[i])
            append(changes, count, (struct qplot_change){after->region, baseline, run, .after = after});
    }
    if (common > 0)
        *count = first + qplot_fold_loops(*changes + first, *count - first);
    free(matched);
    free(matches);
    return common;
}

void qplot_free_changes(struct qplot_change *changes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(changes[i].sums[0]);
        free(changes[i].sums[1]);
    }
    free(changes);
}

const char *qplot_repeated_region(const struct qprof_report *report)
{
    for (size_t i = 0; i < report->row_count; i++)
        if (qprof_report_find_row(report, report->rows[i].region) != &report->rows[i])
            return report->rows[i].region;
    return NULL;
}

static enum qprof_figure figure_of(enum qplot_metric metric)
{
    if (metric >= QPLOT_METRIC_BYTES)
        return QPROF_L1_BYTES + (metric - QPLOT_METRIC_BYTES);
    return metric == QPLOT_METRIC_FLOPS ? QPROF_FLOPS : QPROF_SECONDS;
}

const char *qplot_metric_name(enum qplot_metric metric)
{
    return qprof_figure_name(figure_of(metric));
}

enum qprof_source qplot_metric_source(const struct qprof_row *row, enum qplot_metric metric)
{
    if (metric >= QPLOT_METRIC_BYTES)
        return row->bytes_source[metric - QPLOT_METRIC_BYTES];
    return metric == QPLOT_METRIC_FLOPS ? row->flops_source : QPROF_SOURCE_NONE;
}

double qplot_amount(const struct qprof_row *row, enum qplot_metric metric)
{
    if (!row)
        return NAN;
    bool first_calls_only = !isnan(row->figure[QPROF_ALL_CALLS]);
    if (metric == QPLOT_METRIC_SECONDS)
        return qprof_all_running_seconds(row);
    return first_calls_only || row->rate_withheld ? NAN : row->figure[figure_of(metric)];
}

const struct qplot_run *qplot_disturbed_run(const struct qplot_change *change)
{
    if (change->before && change->before->disturbed)
        return change->baseline;
    return change->after && change->after->disturbed ? change->run : NULL;
}

double qplot_growth(const struct qplot_change *change, enum qplot_metric metric)
{
    double before = qplot_amount(change->before, metric), after = qplot_amount(change->after, metric);

    return before == after ? 0 : (after - before) / before;
}

static bool same_text(const char *one, const char *other)
{
    return strcmp(one ? one : "", other ? other : "") == 0;
}

static const char *name_or_unknown(const char *name)
{
    return name && *name ? name : "unknown";
}

/* The first core's caches stand for all: how many cores a job was given is no part of the model. */
static bool same_caches(const struct qprof_geometry *one, const struct qprof_geometry *other)
{
    if (one->core_count == 0 || other->core_count == 0)
        return true;
    for (int level = 0; level < QPROF_CACHE_LEVELS; level++)
        if (one->cache[0][level].bytes != other->cache[0][level].bytes ||
            one->cache[0][level].ways != other->cache[0][level].ways)
            return false;
    return one->victim_l3 == other->victim_l3 && one->doublings.line == other->doublings.line;
}

char *qplot_cache_difference(const struct qprof_report *one, const struct qprof_report *other)
{
    const char *name = one->machine ? one->machine : one->cpu,
               *other_name = other->machine ? other->machine : other->cpu;

    if (!same_text(name, other_name))
        return qplot_format("different cache models (%s, %s)", name_or_unknown(name),
                            name_or_unknown(other_name));
    if (one->description && other->description &&
        !same_caches(&one->description->geometry, &other->description->geometry))
        return qplot_format("different cache models, though both are called %s", name_or_unknown(name));
    return NULL;
}

char *qplot_cpu_difference(const struct qprof_report *one, const struct qprof_report *other)
{
    if (!one->cpu || !other->cpu || qprof_same_cpu(one->cpu, other->cpu))
        return NULL;
    return qplot_format("times from different CPUs (%s, %s)", one->cpu, other->cpu);
}
