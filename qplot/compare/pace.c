#include "qplot/compare/pace.h"

#include <math.h>
#include <stdlib.h>

#include "qplot/compare/match.h"

/* Two runs of one program differ by the first. Calls that spread by more than the second do different work.
 */
static const double least_change = 0.02, greatest_spread = 0.5;

/* From the quickest call to the median one, or from that to the mean. */
static double spread_of_calls(const struct qprof_row *row)
{
    const double *figure = row->figure;
    double median = row->median_cycles_per_iteration;
    double mean = figure[QPROF_REF_CYCLES] / fmax(figure[QPROF_THREADS], 1) /
                  (figure[QPROF_ITERATION_COUNT] > 0 ? figure[QPROF_ITERATION_COUNT] : figure[QPROF_CALLS]);

    if (!(figure[QPROF_CALLS] > 1 && median > 0))
        return 0;
    double spread = fmax(median / row->least_cycles_per_iteration - 1,
                         figure[QPROF_THREADS] == 1 ? mean / median - 1 : 0);
    return fmin(fmax(spread, 0), greatest_spread);
}

/* The variance of a time from samples, relative to its square. */
static double sampling_variance(const struct qprof_report *report, const struct qprof_row *row, bool folded)
{
    const double samples_a_second = 1600;
    double samples = strtod(qplot_loop_fact(report, row, "Samples"), NULL);

    return 1 / fmax(samples > 0 && !folded ? samples : row->figure[QPROF_SECONDS] * samples_a_second, 1);
}

static bool differ(const struct qplot_change *change, enum qprof_figure figure)
{
    return fabs(change->after->figure[figure] / change->before->figure[figure] - 1) > least_change;
}

static double noise_of(const struct qplot_change *change)
{
    if (!change->before || !change->after)
        return 0;
    if (change->before->loop)
        return 2 * sqrt(sampling_variance(&change->baseline->report, change->before, change->folded[0]) +
                        sampling_variance(&change->run->report, change->after, change->folded[1]));
    /* The spread of single calls does not explain more of them. */
    if (differ(change, QPROF_CALLS) || differ(change, QPROF_ITERATION_COUNT))
        return 0;
    return fmax(spread_of_calls(change->before), spread_of_calls(change->after));
}

struct qplot_pace qplot_pace_of(const struct qplot_change *change)
{
    double before = qplot_amount(change->before, QPLOT_METRIC_SECONDS);
    double after = qplot_amount(change->after, QPLOT_METRIC_SECONDS);

    return (struct qplot_pace){before, after, qplot_disturbed_run(change) ? NAN : before / after,
                               noise_of(change)};
}

static bool is_outermost(const struct qprof_report *report, const struct qprof_row *row)
{
    return report->rows[0].whole_run ? row->whole_run : !row->parent;
}

double qplot_program_amount(const struct qprof_report *report, enum qplot_metric metric)
{
    double sum = 0;

    for (const struct qprof_row *row = report->rows; row < report->rows + report->row_count; row++) {
        double amount = is_outermost(report, row) ? qplot_amount(row, metric) : 0;
        sum += row->loop && metric == QPLOT_METRIC_SECONDS ? fmax(amount, 0) : amount;
    }
    return sum;
}

static double program_seconds(const struct qprof_report *report, bool from_clock)
{
    double sum = qplot_program_amount(report, QPLOT_METRIC_SECONDS);

    if (!(sum > 0)) /* the clock of a run that was only traced says nothing */
        return NAN;
    return from_clock && !report->rows[0].whole_run ? report->run_seconds - report->preempted_seconds : sum;
}

struct qplot_pace qplot_program_pace(const struct qplot_run *baseline, const struct qplot_run *run,
                                     const struct qplot_change *changes, size_t count)
{
    bool from_clock = baseline->report.run_seconds > 0 && run->report.run_seconds > 0;
    struct qplot_pace pace = {program_seconds(&baseline->report, from_clock),
                              program_seconds(&run->report, from_clock), NAN, 0};
    double disturbed = 0;

    for (const struct qplot_change *change = changes; change < changes + count; change++) {
        if (change->run != run || !change->before || change->before->loop ||
            !is_outermost(&baseline->report, change->before))
            continue;
        struct qplot_pace own = qplot_pace_of(change);
        double share = fmax(own.before / pace.before, 0);
        pace.noise += qplot_is_noise(own) ? share * own.noise : 0;
        disturbed += qplot_disturbed_run(change) ? share : 0;
    }
    pace.speedup = disturbed > 0.1 ? NAN : pace.before / pace.after;
    return pace;
}

bool qplot_is_noise(struct qplot_pace pace)
{
    return fmax(pace.speedup, 1 / pace.speedup) <= 1 + pace.noise;
}

const char *qplot_pace_name(struct qplot_pace pace)
{
    pace.noise = fmax(pace.noise, least_change);
    return isnan(pace.speedup)    ? NULL
           : qplot_is_noise(pace) ? "no change"
           : pace.speedup > 1     ? "faster"
                                  : "slower";
}
