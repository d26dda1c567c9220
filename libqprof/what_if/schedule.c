/* Which experiment gets the next sample, and when each has had enough. */
#include <math.h>
#include <string.h>

#include "what_if/bench.h"
#include "what_if/cpu.h"
#include "what_if/edits.h"

#define WINDOW_SECONDS 30e-6
#define SHORTEST_WINDOW_SECONDS 1.5e-6
#define CONTROL_AIM 0.035 /* which leaves a margin to what qplot accepts */

enum {
    LONGER_WINDOW = 6, /* times, for a copy that predictors are slow to learn */
    MOST_SURVEYS = 24,
    MOST_FRUITLESS_SURVEYS = 3,
    MOST_FAILURES = 16, /* more than successes */
    CHECKED_REHEARSALS = 2,
    RECENT_BASELINES = 15,
};

static void finish(struct qprof_series *series, enum qprof_setback setback)
{
    series->finished = true;
    series->setback = setback;
}

static void give_up(struct qprof_hot_loop *loop, enum qprof_experiment end, enum qprof_setback setback)
{
    for (struct qprof_series *series = loop->series; series < loop->series + end; series++)
        if (!series->finished)
            finish(series, setback);
}

static bool may_survey(const struct qprof_bench *bench)
{
    return bench->surveys < MOST_SURVEYS && bench->fruitless_surveys < MOST_FRUITLESS_SURVEYS;
}

/* Returns whether it found anything new, which makes the copies obsolete. */
static bool survey(struct qprof_bench *bench)
{
    struct qprof_scope *scope = &bench->scope;
    int known = scope->discoveries, counted = scope->counted, finely_counted = scope->finely_counted;
    enum qprof_setback setback = qprof_survey(scope, bench->agenda->l1_bytes);
    bool fruitful =
        scope->discoveries != known || scope->counted != counted || scope->finely_counted != finely_counted;

    bench->surveys++;
    bench->fruitless_surveys = fruitful ? 0 : bench->fruitless_surveys + 1;
    for (struct qprof_series *series = bench->loop->series;
         setback && series < bench->loop->series + QPROF_EXPERIMENT_COUNT; series++)
        series->setback = series->finished ? series->setback : setback;
    if (setback && !may_survey(bench))
        give_up(bench->loop, QPROF_EXPERIMENT_COUNT, setback);
    if (!setback) {
        bench->loop->company = qprof_scope_company(scope);
        bench->loop->likely_share = (float)qprof_likely_share(scope);
    }
    if (fruitful) {
        bench->copies = (struct qprof_copies){0};
        bench->ticks_for_count[0] = bench->ticks_for_count[1] = 0;
    }
    return fruitful;
}

static double quantile(const struct qprof_series *series, double share)
{
    return qprof_quantile(series->ratios, series->count, share);
}

/* The median of samples that agree is soon known. */
static bool is_settled(const struct qprof_series *series)
{
    const double aim = 0.04, least = 5, most = 13;
    double spread = (quantile(series, 0.75) - quantile(series, 0.25)) / quantile(series, 0.5);

    return series->count >= most || (series->count >= least && spread / sqrt(series->count) < aim);
}

static void judge_control(struct qprof_bench *bench, struct qprof_series *control)
{
    bool is_off = fabs(quantile(control, 0.5) - 1) > CONTROL_AIM;
    bool is_biased = is_off && (quantile(control, 0.25) > 1 || quantile(control, 0.75) < 1);
    double usual = WINDOW_SECONDS * bench->agenda->ticks_per_second;

    control->finished = control->count == QPROF_MOST_SAMPLES || (!is_off && is_settled(control));
    if (!is_biased || !is_settled(control) || bench->wanted_window_ticks > usual ||
        bench->window_ticks < usual / 2)
        return;
    bench->window_ticks = bench->wanted_window_ticks = LONGER_WINDOW * usual;
    memset(bench->loop->series, 0, QPROF_EXPERIMENT_STREAM * sizeof *control);
}

static void add_sample(struct qprof_bench *bench, enum qprof_experiment experiment, float ratio)
{
    struct qprof_series *series = &bench->loop->series[experiment];

    series->ratios[series->count++] = ratio;
    if (experiment == QPROF_EXPERIMENT_CONTROL || experiment == QPROF_EXPERIMENT_COPY)
        judge_control(bench, series);
    else
        series->finished = is_settled(series);
}

/* Returns whether the thread may still be in the loop. */
static bool add_failure(struct qprof_bench *bench, enum qprof_experiment experiment,
                        enum qprof_setback setback)
{
    const double shrinking = 0.7;
    struct qprof_series *series = &bench->loop->series[experiment];
    double shortest = SHORTEST_WINDOW_SECONDS * bench->agenda->ticks_per_second;

    series->setback = setback;
    if (setback != QPROF_SETBACK_DISTURBED && may_survey(bench) && survey(bench))
        return true;
    if (setback == QPROF_SETBACK_TOO_SHORT && bench->window_ticks > shortest)
        bench->window_ticks = fmax(shrinking * bench->window_ticks, shortest);
    else if (++series->failures >
             MOST_FAILURES * (setback == QPROF_SETBACK_DISTURBED ? 4 : 1) + series->count)
        series->finished = true;
    if (experiment == QPROF_EXPERIMENT_CONTROL && series->finished && bench->verified < CHECKED_REHEARSALS)
        give_up(bench->loop, QPROF_EXPERIMENT_COPY, setback);
    return setback != QPROF_SETBACK_TOO_SHORT;
}

/* Nothing is undone before rehearsals have proved right. Huge pages would change what the others measure. */
static enum qprof_experiment next_experiment(struct qprof_bench *bench)
{
    for (int tries = 0; tries < QPROF_EXPERIMENT_HUGE_PAGES; tries++) {
        bench->last = (bench->last + 1) % QPROF_EXPERIMENT_HUGE_PAGES;
        if (!bench->loop->series[bench->last].finished &&
            (qprof_keeps_results(bench->last) || bench->verified >= CHECKED_REHEARSALS))
            return bench->verified < CHECKED_REHEARSALS && !bench->loop->series->finished
                       ? QPROF_EXPERIMENT_CONTROL
                       : bench->last;
    }
    return QPROF_EXPERIMENT_HUGE_PAGES;
}

static enum qprof_setback prepare(struct qprof_bench *bench, enum qprof_experiment experiment)
{
    const struct qprof_hot_loop *loop = bench->loop;
    bool hides_misses = experiment == QPROF_EXPERIMENT_LAPS || experiment == QPROF_EXPERIMENT_SLOTS ||
                        (experiment >= QPROF_EXPERIMENT_PREFETCH && experiment != QPROF_EXPERIMENT_STREAM);

    if (hides_misses && bench->scope.fits_in_l1 && !loop->misses)
        return QPROF_SETBACK_NOTHING_TO_CHANGE;
    if (experiment != QPROF_EXPERIMENT_HUGE_PAGES || bench->before_huge_pages > 0)
        return qprof_prepare_experiment(bench, experiment);
    uint32_t recent = loop->baseline_count < RECENT_BASELINES ? loop->baseline_count : RECENT_BASELINES;
    bench->before_huge_pages = qprof_quantile(loop->baselines + loop->baseline_count - recent, recent, 0.5);
    enum qprof_setback setback =
        recent ? qprof_collapse_pages(&bench->scope, qprof_spare_seconds(bench->agenda, true))
               : loop->series->setback;
    return setback ? setback : qprof_prepare_experiment(bench, experiment);
}

/* Returns whether to go on. */
static bool take_next_sample(struct qprof_bench *bench)
{
    const double growing = 1.1;
    enum qprof_experiment experiment;
    enum qprof_setback setback;
    bool had_huge_pages = bench->before_huge_pages > 0;
    float ratio;

    while (setback = prepare(bench, experiment = next_experiment(bench)), setback) {
        finish(&bench->loop->series[experiment], setback);
        if (experiment == QPROF_EXPERIMENT_CONTROL)
            give_up(bench->loop, QPROF_EXPERIMENT_COUNT, setback);
        if (experiment == QPROF_EXPERIMENT_CONTROL || experiment == QPROF_EXPERIMENT_HUGE_PAGES)
            return false;
    }
    if (experiment == QPROF_EXPERIMENT_HUGE_PAGES && !had_huge_pages) /* the caches have to fill again */
        return false;
    if ((setback = qprof_take_sample(bench, experiment, &ratio)))
        return add_failure(bench, experiment, setback);
    add_sample(bench, experiment, ratio);
    bench->window_ticks = fmin(growing * bench->window_ticks, bench->wanted_window_ticks);
    return true;
}

void qprof_take_samples(struct qprof_bench *bench, int count)
{
    const struct qprof_series *last = &bench->loop->series[QPROF_EXPERIMENT_HUGE_PAGES];

    if (bench->surveys == 0)
        bench->window_ticks = bench->wanted_window_ticks = WINDOW_SECONDS * bench->agenda->ticks_per_second;
    if (bench->scope.counted == QPROF_NO_OP)
        survey(bench);
    while (count-- > 0 && bench->scope.counted != QPROF_NO_OP && !last->finished && take_next_sample(bench))
        continue;
    if (last->finished && last->count)
        qprof_split_pages(&bench->scope);
    if (bench->loop->baseline_count >= CHECKED_REHEARSALS)
        bench->loop->least_seconds =
            qprof_quantile(bench->loop->baselines, bench->loop->baseline_count, 0.1) *
            bench->loop->instructions * bench->scope.own_instructions / bench->scope.instructions /
            bench->agenda->ticks_per_second;
    bench->loop->finished = last->finished;
}
