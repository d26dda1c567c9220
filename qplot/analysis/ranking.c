/* From single regions to the whole program. */
#include <math.h>
#include <stdlib.h>

#include "qplot/analysis/analysis.h"
#include "qplot/support/memory.h"

static const double most_of_the_gain = 0.8;
static const double hoped_share = 0.1; /* of a bound, that ranks a row with no prediction */

/* Of all its calls, inner regions included. */
static double whole_seconds(const struct qplot_codelet *codelet)
{
    const double *figure = codelet->row->figure;

    return isnan(figure[QPROF_ALL_SECONDS]) ? figure[QPROF_SECONDS] : figure[QPROF_ALL_SECONDS];
}

static double preempted_seconds(const struct qplot_codelet *codelet)
{
    return fmax(whole_seconds(codelet) - qprof_all_running_seconds(codelet->row), 0);
}

static void link_parents(struct qplot_analysis *analysis)
{
    struct qplot_codelet *whole_run = NULL;

    for (size_t i = 0; i < analysis->count; i++) {
        if (analysis->codelets[i].row->whole_run)
            whole_run = &analysis->codelets[i];
    }
    for (size_t i = 0; i < analysis->count; i++) {
        struct qplot_codelet *codelet = &analysis->codelets[i];
        const char *name = codelet->row->parent;
        const struct qprof_row *row = name ? qprof_report_find_row(analysis->report, name) : NULL;
        struct qplot_codelet *parent = row ? &analysis->codelets[row - analysis->report->rows]
                                       : codelet->row->loop ? whole_run
                                                            : NULL;
        if (parent && parent != codelet) {
            codelet->parent = parent;
            parent->has_loops |= codelet->row->loop;
        }
    }
}

/* Time over coverage is the run's length for a region with none inside, and more for any other. Small
 * coverages are passed over, since a typed or rounded one would be far off. */
static double implied_run_seconds(const struct qplot_analysis *analysis)
{
    double greatest = 0, seconds = NAN;

    for (size_t i = 0; i < analysis->count; i++)
        greatest = fmax(greatest, analysis->codelets[i].row->figure[QPROF_COVERAGE]);
    for (size_t i = 0; i < analysis->count; i++) {
        double coverage = analysis->codelets[i].row->figure[QPROF_COVERAGE];
        if (coverage > greatest / 4 && whole_seconds(&analysis->codelets[i]) > 0)
            seconds = fmin(seconds, whole_seconds(&analysis->codelets[i]) / coverage);
    }
    return seconds;
}

/* Turn the wall times and shares into those on a core. A region's own preemption is its whole, less that of
 * the regions inside it. */
static void leave_out_preemption(struct qplot_analysis *analysis)
{
    double *lost = qplot_allocate(analysis->count, sizeof *lost), all_lost = 0, sum = 0;
    double wall = analysis->total_seconds;

    for (size_t i = 0; i < analysis->count; i++) {
        const struct qplot_codelet *codelet = &analysis->codelets[i];
        lost[i] += preempted_seconds(codelet);
        if (codelet->parent && !codelet->row->loop)
            lost[codelet->parent - analysis->codelets] -= preempted_seconds(codelet);
    }
    for (size_t i = 0; i < analysis->count; i++) {
        struct qplot_codelet *codelet = &analysis->codelets[i];
        /* Its own time is a mean over ranks, or shared with other loops, where it is less than the whole. */
        if (codelet->row->loop || codelet->row->figure[QPROF_RANKS] > 1)
            lost[i] = codelet->own_seconds * preempted_seconds(codelet) / whole_seconds(codelet);
        if (lost[i] > 0 && codelet->own_seconds > 0) {
            lost[i] = fmin(lost[i], codelet->own_seconds);
            codelet->share *= 1 - lost[i] / codelet->own_seconds;
            codelet->own_seconds -= lost[i];
            all_lost += codelet->row->loop ? 0 : lost[i];
        }
        sum += codelet->has_loops ? 0 : fmax(codelet->own_seconds, 0);
    }
    free(lost);
    all_lost = fmax(all_lost, analysis->report->preempted_seconds);
    if (!(all_lost > 0 && fmax(wall - all_lost, sum) > 0))
        return;
    analysis->total_seconds = fmax(wall - all_lost, sum);
    for (size_t i = 0; i < analysis->count; i++) {
        double share = analysis->codelets[i].share * wall / analysis->total_seconds;
        analysis->codelets[i].share = share > 1 ? 1 : share;
    }
}

static void share_out_time(struct qplot_analysis *analysis)
{
    struct qplot_codelet *first = analysis->codelets, *end = first + analysis->count;
    double run =
        analysis->report->run_seconds > 0 ? analysis->report->run_seconds : implied_run_seconds(analysis);
    double sum = 0;

    for (struct qplot_codelet *codelet = first; codelet < end; codelet++)
        codelet->own_seconds = whole_seconds(codelet);
    for (struct qplot_codelet *codelet = first; codelet < end; codelet++) {
        if (codelet->parent && !codelet->row->loop && whole_seconds(codelet) > 0)
            codelet->parent->own_seconds -= whole_seconds(codelet);
    }
    for (struct qplot_codelet *codelet = first; codelet < end; codelet++) {
        double covered = codelet->row->figure[QPROF_COVERAGE] * run;
        /* The run's length can include launchers that the row for the whole run does not. */
        if (codelet->row->whole_run && covered > whole_seconds(codelet))
            covered = whole_seconds(codelet);
        codelet->own_seconds = !isnan(covered)            ? covered
                               : codelet->own_seconds < 0 ? 0
                                                          : codelet->own_seconds;
        sum += codelet->has_loops ? 0 : fmax(codelet->own_seconds, 0);
    }
    analysis->total_seconds = sum > 0 ? fmax(run, sum) : run;
    for (struct qplot_codelet *codelet = first; codelet < end; codelet++) {
        double coverage = codelet->row->figure[QPROF_COVERAGE];
        codelet->share = isnan(coverage) ? codelet->own_seconds / analysis->total_seconds : coverage;
    }
}

double qplot_time_saved(const struct qplot_codelet *codelet, double gain)
{
    double saved = codelet->own_seconds * (1 - 1 / gain);

    return codelet->has_loops || isnan(codelet->seconds) ? NAN : saved;
}

double qplot_program_gain(const struct qplot_analysis *analysis, double saved_seconds)
{
    return analysis->total_seconds / (analysis->total_seconds - saved_seconds);
}

/* Greater first, and unknown last. */
static int descending(double a, double b)
{
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a < b) - (a > b);
}

/* Where there is no time, the least time that the roofs allow stands in for it. */
static double weight(const struct qplot_codelet *codelet)
{
    return isnan(codelet->own_seconds) ? codelet->roof_seconds : codelet->own_seconds;
}

static bool has_measured_cure(const struct qplot_codelet *codelet)
{
    return codelet->diagnosis.cured && codelet->diagnosis.cured->measured;
}

/* A row with loops is ranked through them, but for time in the kernel or idle, which one cure takes from all.
 */
static double expected_seconds(const struct qplot_codelet *codelet)
{
    const struct qplot_diagnosis *diagnosis = &codelet->diagnosis;
    double gain = diagnosis->cured ? diagnosis->cured->own_gain : diagnosis->expected_gain;

    return has_measured_cure(codelet) ? codelet->own_seconds * (1 - 1 / gain)
                                      : qplot_time_saved(codelet, gain);
}

double qplot_saved_for_program(const struct qplot_codelet *codelet)
{
    bool by_parent = codelet->row->loop && codelet->parent && has_measured_cure(codelet) &&
                     has_measured_cure(codelet->parent);

    return by_parent ? 0 : codelet->expected_seconds;
}

/* A large row that nothing explains must not sink beneath every small one that has a cure. */
static double promise(const struct qplot_codelet *codelet)
{
    if (codelet->expected_seconds > 0 || (codelet->expected_seconds == 0 && codelet->spot_count > 0))
        return codelet->expected_seconds;
    return hoped_share * (isnan(codelet->saved_seconds) && codelet->diagnosis.cause && codelet->spot_count > 0
                              ? qplot_time_saved(codelet, INFINITY)
                              : codelet->saved_seconds);
}

static int by_rank(const void *one, const void *other)
{
    const struct qplot_codelet *a = *(struct qplot_codelet *const *)one,
                               *b = *(struct qplot_codelet *const *)other;
    int order = descending(promise(a), promise(b));

    order = order ? order : !!isnan(a->own_seconds) - !!isnan(b->own_seconds);
    order = order ? order : descending(weight(a), weight(b));
    return order ? order : (a > b) - (a < b);
}

static double add_known(double sum, double term)
{
    return isnan(term) ? sum : isnan(sum) ? term : sum + term;
}

static void sum_gains(struct qplot_analysis *analysis)
{
    double total = NAN, expected = NAN, running = 0;

    for (int what_if = 0; what_if < QPLOT_WHAT_IF_COUNT; what_if++) {
        double saved = NAN;
        for (size_t i = 0; i < analysis->count; i++)
            saved = add_known(saved,
                              qplot_time_saved(&analysis->codelets[i], analysis->codelets[i].gain[what_if]));
        analysis->program_gain[what_if] = qplot_program_gain(analysis, saved);
    }
    for (size_t i = 0; i < analysis->count; i++) {
        total = add_known(total, analysis->ranked[i]->saved_seconds);
        expected = add_known(expected, qplot_saved_for_program(analysis->ranked[i]));
    }
    analysis->program_best_gain = qplot_program_gain(analysis, total);
    analysis->program_expected_gain = qplot_program_gain(analysis, expected);

    /* The margin keeps rounding from adding a region where the first give exactly that share. */
    total = expected > 0 ? expected : total;
    while (running < (most_of_the_gain - 1e-9) * total && analysis->regions_for_most_gain < analysis->count) {
        const struct qplot_codelet *codelet = analysis->ranked[analysis->regions_for_most_gain++];
        running += fmax(expected > 0 ? qplot_saved_for_program(codelet) : codelet->saved_seconds, 0);
    }
}

void qplot_share_time(struct qplot_analysis *analysis)
{
    link_parents(analysis);
    share_out_time(analysis);
    leave_out_preemption(analysis);
}

/* Each loop was fitted to a time of its own, so their region gains no more than they do together, with all
 * that was not timed. */
static void cap_by_loops(const struct qplot_analysis *analysis, struct qplot_codelet *region)
{
    double left = 0;

    for (const struct qplot_codelet *loop = analysis->codelets; loop < analysis->codelets + analysis->count;
         loop++) {
        if (loop->parent == region && loop->row->loop && loop->seconds > 0 && loop->diagnosis.cause)
            left += fmax(loop->own_seconds, 0) - fmax(loop->expected_seconds, 0);
    }
    double most = fmax(region->own_seconds / left, 1);
    if (left > 0 && region->diagnosis.expected_gain > most)
        region->diagnosis.expected_gain = most;
}

void qplot_rank(struct qplot_analysis *analysis)
{
    analysis->ranked = qplot_allocate(analysis->count, sizeof(struct qplot_codelet *));
    for (size_t i = 0; i < analysis->count; i++) {
        struct qplot_codelet *codelet = analysis->ranked[i] = &analysis->codelets[i];
        codelet->saved_seconds = qplot_time_saved(codelet, codelet->best_gain);
        codelet->expected_seconds = expected_seconds(codelet);
    }
    for (size_t i = 0; i < analysis->count; i++) {
        if (analysis->codelets[i].has_loops && !has_measured_cure(&analysis->codelets[i]))
            cap_by_loops(analysis, &analysis->codelets[i]);
    }
    qsort(analysis->ranked, analysis->count, sizeof(struct qplot_codelet *), by_rank);
    for (size_t i = 0; i < analysis->count; i++)
        analysis->ranked[i]->rank = i + 1;
    sum_gains(analysis);
}
