#include "cache/sample/forecast.h"

#include <math.h>

#include "cache/sample/detector.h"

static const double plain_change = 0.05; /* lines for each access */

enum {
    SHORTEST_SLEEP = 4, /* in windows: a shorter one does not repay waking */
    LONG_SLEEP = 256,
    LONGEST_SLEEP = 2048,
    SLEEP_GROWTH = 3, /* times as long as the code has kept its pattern */
    RECENT_WINDOWS = 16,
    WITHIN_CYCLE = 9,    /* times its variance */
    WIDEST_RULE = 2,     /* times the traffic that it was learnt on */
    SPARSE_MATTERS = 16, /* times the traffic that the tolerance ignores */
};

/* What one pilot has beyond twice any other: when a program turns to a single slice, that pilot stands for
 * itself alone. */
static double outlier_among(const int64_t pilot[QPROF_PILOTS])
{
    int64_t max = 0;
    int64_t second = 0;
    for (unsigned i = 0; i < QPROF_PILOTS; i++) {
        second = pilot[i] > max ? max : pilot[i] > second ? pilot[i] : second;
        max = pilot[i] > max ? pilot[i] : max;
    }
    return max > 2 * second + QPROF_ARRAY_ENDS ? (double)(max - second) : 0;
}

/* A rule is for the traffic that it was learnt on. What comes on top of that is taken to be even. */
double qprof_forecast_estimate(struct qprof_forecast *forecast, unsigned flow,
                               const int64_t lines[QPROF_SLICES], int64_t accesses, enum qprof_alarm alarm)
{
    const struct qprof_rule *rule = &forecast->level[flow].rule;
    struct qprof_budget *budget = &forecast->level[flow].budget;
    int64_t pilot[QPROF_PILOTS];
    for (unsigned i = 0; i < QPROF_PILOTS; i++)
        budget->open.pilot[i] += pilot[i] = lines[QPROF_PILOT(i)];
    double pilots = (double)qprof_sum_of(pilot, QPROF_PILOTS);
    double usual = rule->scale > 0 ? rule->rate / rule->scale * (double)accesses : 0;
    double spread = qprof_square(QPROF_SLICES_PER_PILOT * qprof_pilots_deviation(pilot, NULL));
    if (spread <= WITHIN_CYCLE * rule->cycle_variance)
        alarm = alarm ? QPROF_ALARM : QPROF_NO_ALARM;
    else if (alarm)
        budget->variance += spread / 4;
    double outlier = alarm == QPROF_ALARM_IN_ONE_SLICE ? outlier_among(pilot) : 0;
    double ruled = qprof_min(pilots - outlier, alarm ? usual : WIDEST_RULE * (usual + sqrt(usual)));
    double estimate = rule->scale * ruled + QPROF_SLICES_PER_PILOT * (pilots - outlier - ruled) + outlier;
    budget->open.accesses += (double)accesses;
    budget->open.estimate += estimate;
    budget->allowance += qprof_tolerance_of(estimate, forecast->bytes_per_access * (double)accesses);
    return estimate;
}

/* The accesses of a sleep for which a rule may have been off by so many lines each. The detector is quick to
 * see a plain change, but one that is slight it sees by luck. */
static double misjudged(const struct qprof_window *window, double slept, double miss_rate)
{
    double unseen = QPROF_DETECTOR_STEP * qprof_square(plain_change / miss_rate);
    return window->alarm_delay > 0 ? qprof_min(slept, (double)window->alarm_delay + unseen) : slept;
}

/* Returns false if the level has to start afresh. */
static bool learn_level(struct qprof_forecast *forecast, const struct qprof_window *window, unsigned flow)
{
    struct qprof_level_forecast *level = &forecast->level[flow];
    const struct qprof_level_window *seen = &window->level[flow];
    double accesses = (double)window->accesses;
    double slept = level->budget.open.accesses;
    double tolerated = qprof_tolerance_of(seen->total, forecast->bytes_per_access * accesses);
    qprof_budget_close(&level->budget, &level->rule);
    level->budget.allowance += tolerated;
    level->budget.variance += seen->variance;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        level->misled[pilot] += seen->misled[pilot];

    struct qprof_fit of_all = qprof_evidence_judge(&level->of_all, window, flow, tolerated);
    struct qprof_fit recent = qprof_evidence_judge(&level->recent, window, flow, tolerated);
    double miss_rate = (level->rule_is_recent ? recent : of_all).miss / accesses;
    if (miss_rate > 0 && (!seen->guessed || flow == QPROF_TRAFFIC_L2))
        level->budget.bias += miss_rate * misjudged(window, slept, miss_rate) / QPROF_DOUBTED_DEVIATIONS;
    if (of_all.is_outlier) {
        qprof_evidence_restart(&level->of_all);
        qprof_evidence_restart(&level->recent);
    } else if (level->rule_is_recent && slept > 0) {
        /* The long evidence must count the phase that slept too, or it would have seen only the others. */
        qprof_evidence_add_like(&level->of_all, &level->recent, slept, accesses);
    }
    if (!seen->guessed || slept == 0) {
        qprof_evidence_add(&level->of_all, window, flow, INFINITY);
        qprof_evidence_add(&level->recent, window, flow, accesses * RECENT_WINDOWS / QPROF_BUCKETS);
    }
    return !of_all.is_outlier;
}

bool qprof_forecast_learn(struct qprof_forecast *forecast, const struct qprof_window *window)
{
    double accesses = forecast->level[0].budget.open.accesses + (double)window->accesses;
    bool as_forecast = true;
    if (window->looks > 0)
        forecast->bytes_per_access = (double)window->bytes_looked_at / (double)window->looks;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        as_forecast &= learn_level(forecast, window, flow);
    forecast->accesses = as_forecast ? forecast->accesses + accesses : 0;
    forecast->calm_accesses =
        as_forecast && window->alarm_delay == 0 ? forecast->calm_accesses + accesses : 0;
    return as_forecast;
}

static bool is_sparse(const struct qprof_evidence *evidence, double bytes_per_access)
{
    return evidence->rule.rate > SPARSE_MATTERS * qprof_tolerance_of(0, bytes_per_access) &&
           qprof_evidence_is_sparse(evidence);
}

/* No window checks a region's last sleep, so once windows cost little, sleeps grow more slowly. */
static double longest_sleep(double steady_for, double window)
{
    double windows = steady_for / window;
    windows = qprof_max(qprof_min(SLEEP_GROWTH * windows, LONG_SLEEP), windows / 2);
    return qprof_max(qprof_min(windows, LONGEST_SLEEP), SHORTEST_SLEEP) * window;
}

/* Breaking up a long run of windows costs more than a short sleep gains. */
static double sleep_by_all(const struct qprof_forecast *forecast, const struct qprof_level_forecast *level,
                           double window)
{
    double longest = longest_sleep(forecast->accesses, window);
    double shortest = qprof_min(qprof_max(SHORTEST_SLEEP * window, level->of_all.accesses / 2), longest);
    if (!qprof_evidence_has_rule(&level->of_all))
        return 0;
    return qprof_budget_sleep(&level->budget, &level->of_all.rule, shortest, longest,
                              forecast->bytes_per_access);
}

/* The phase has to bear its errors by itself, as its end is sure to bring more. */
static double sleep_by_recent(const struct qprof_forecast *forecast, const struct qprof_level_forecast *level,
                              double window)
{
    const struct qprof_rule *rule = &level->recent.rule;
    double span = RECENT_WINDOWS * window;
    double longest = longest_sleep(qprof_max(forecast->calm_accesses, span), window);
    struct qprof_budget own = {.allowance =
                                   qprof_tolerance_of(rule->rate, forecast->bytes_per_access) * span};
    if (level->of_all.accesses < 2 * span || !qprof_evidence_has_rule(&level->recent))
        return 0;
    longest = qprof_budget_sleep(&own, rule, span, longest, forecast->bytes_per_access);
    return qprof_budget_sleep(&level->budget, rule, span, longest, forecast->bytes_per_access);
}

double qprof_forecast_plan(struct qprof_forecast *forecast, const struct qprof_window *window)
{
    double sleep = INFINITY;
    forecast->goes_by_recent = forecast->is_sparse = false;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        struct qprof_level_forecast *level = &forecast->level[flow];
        double by_all = sleep_by_all(forecast, level, (double)window->accesses);
        double by_recent = by_all > 0 ? 0 : sleep_by_recent(forecast, level, (double)window->accesses);
        level->rule_is_recent = by_recent > 0;
        level->rule = level->rule_is_recent ? level->recent.rule : level->of_all.rule;
        forecast->goes_by_recent |= level->rule_is_recent;
        forecast->is_sparse |=
            is_sparse(level->rule_is_recent ? &level->recent : &level->of_all, forecast->bytes_per_access);
        sleep = qprof_min(sleep, by_all + by_recent);
    }
    /* A guess takes pages to be used in whole stretches, and would leave the caches wrong for a long time. */
    if (forecast->is_sparse && !window->journal_suffices)
        sleep = 0;
    if (sleep == 0)
        forecast->calm_accesses = 0;
    return sleep;
}

bool qprof_forecast_is_failing(const struct qprof_forecast *forecast)
{
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        if (qprof_budget_is_spent(&forecast->level[flow].budget, &forecast->level[flow].rule))
            return true;
    return false;
}

/* The slices on either side of a pilot have woken much as its twin has. */
static double doubt_from_twins(const struct qprof_level_forecast *level,
                               const struct qprof_level_window *seen)
{
    double sum = 0;
    double squares = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++) {
        sum += level->misled[pilot] + seen->misled[pilot];
        squares += qprof_square(level->misled[pilot] + seen->misled[pilot]);
    }
    return QPROF_SLICES_PER_PILOT * qprof_max(fabs(sum), sqrt(squares));
}

double qprof_forecast_doubt(const struct qprof_forecast *forecast, const struct qprof_window *window,
                            unsigned flow)
{
    const struct qprof_level_forecast *level = &forecast->level[flow];
    return doubt_from_twins(level, &window->level[flow]) +
           QPROF_DOUBTED_DEVIATIONS *
               qprof_budget_deviation(&level->budget, &level->rule, window->level[flow].variance);
}
