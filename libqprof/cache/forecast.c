#include "cache/forecast.h"

#include <math.h>

static const double doubted_deviations = 2;

enum {
    SHORTEST_SLEEP = 4, /* in windows: a shorter one does not repay waking */
    LONGEST_SLEEP = 1024,
    SLEEP_GROWTH = 3,    /* times as long as the code has kept its ways */
    WIDEST_RULE = 2,     /* times the traffic that it was learnt on */
    SPARSE_MATTERS = 16, /* times the traffic that the tolerance ignores */
};

/* What one pilot has beyond twice any other: when a program turns to a single slice, that pilot stands for
 * itself alone. */
static double outlier_among(const int64_t pilot[QPROF_PILOTS])
{
    int64_t most = 0;
    int64_t second = 0;
    for (unsigned i = 0; i < QPROF_PILOTS; i++) {
        second = pilot[i] > most ? most : pilot[i] > second ? pilot[i] : second;
        most = pilot[i] > most ? pilot[i] : most;
    }
    return most > 2 * second + QPROF_ARRAY_ENDS ? (double)(most - second) : 0;
}

/* A rule is for the traffic that it was learnt on. What comes on top of that is taken to be even. */
double qprof_forecast_estimate(struct qprof_forecast *forecast, unsigned flow, const int64_t lines[QPROF_SLICES],
                               int64_t accesses, struct qprof_probes probes, enum qprof_news news)
{
    const struct qprof_rule *rule = &forecast->level[flow].evidence.rule;
    struct qprof_budget *budget = &forecast->level[flow].budget;
    int64_t pilot[QPROF_PILOTS];
    for (unsigned i = 0; i < QPROF_PILOTS; i++)
        budget->open.pilot[i] += pilot[i] = lines[QPROF_PILOT(i)];
    double pilots = (double)qprof_sum_of(pilot, QPROF_PILOTS);
    double usual = rule->scale > 0 ? rule->rate / rule->scale * (double)accesses : 0;
    double outlier = news == QPROF_PILED_UP ? outlier_among(pilot) : 0;
    double ruled = qprof_smaller(pilots - outlier, news ? usual : WIDEST_RULE * (usual + sqrt(usual)));
    double estimate = rule->scale * ruled + QPROF_SLICES_PER_PILOT * (pilots - outlier - ruled) + outlier;
    if (news)
        budget->variance += qprof_square(QPROF_SLICES_PER_PILOT * qprof_pilots_deviation(pilot, NULL) / 2);
    budget->open.accesses += (double)accesses;
    budget->open.estimate += estimate;
    budget->open.probes.all += probes.all;
    budget->open.probes.pilots += probes.pilots;
    budget->allowance += qprof_tolerance_of(estimate, forecast->bytes_per_access * (double)accesses);
    return estimate;
}

/* Returns false if the level has to start afresh. */
static bool learn_level(struct qprof_forecast *forecast, const struct qprof_window *window, unsigned flow)
{
    struct qprof_level_forecast *level = &forecast->level[flow];
    const struct qprof_level_window *seen = &window->level[flow];
    double accesses = (double)window->accesses;
    double tolerated = qprof_tolerance_of(seen->total, forecast->bytes_per_access * accesses);
    qprof_budget_close(&level->budget, &level->evidence.rule);
    level->budget.allowance += tolerated;
    level->budget.variance += seen->variance;
    double surprise = qprof_evidence_surprise(&level->evidence, window, flow, tolerated);
    if (surprise > 0) {
        /* A change that the watch did not see came at an unknown time in the sleep. */
        level->unexplained += window->alarmed || seen->guessed ? 0 : surprise / accesses * forecast->slept / 2;
        qprof_evidence_restart(&level->evidence);
    }
    if (!seen->guessed || forecast->slept == 0)
        qprof_evidence_add(&level->evidence, window, flow);
    return surprise == 0;
}

bool qprof_forecast_learn(struct qprof_forecast *forecast, const struct qprof_window *window)
{
    bool as_foretold = true;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        as_foretold &= learn_level(forecast, window, flow);
    forecast->accesses = as_foretold ? forecast->accesses + forecast->slept + (double)window->accesses : 0;
    forecast->slept = 0;
    return as_foretold;
}

/* Waking takes pages to be used in whole stretches. Code that uses only some lines of them would leave the
 * caches wrong for a long time. */
static bool would_spoil_caches(const struct qprof_forecast *forecast, const struct qprof_evidence *evidence)
{
    return evidence->rule.rate > SPARSE_MATTERS * qprof_tolerance_of(0, forecast->bytes_per_access) &&
           qprof_evidence_is_sparse(evidence);
}

int64_t qprof_forecast_sleep(const struct qprof_forecast *forecast, const struct qprof_window *window)
{
    double shortest = SHORTEST_SLEEP * (double)window->accesses;
    double longest = qprof_larger(qprof_smaller(SLEEP_GROWTH * forecast->accesses, LONGEST_SLEEP * (double)window->accesses), shortest);
    double sleep = longest;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        const struct qprof_level_forecast *level = &forecast->level[flow];
        /* Breaking up a long run of windows costs more than a short sleep gains. */
        double worthwhile = qprof_smaller(qprof_larger(shortest, level->evidence.accesses / 2), longest);
        sleep = qprof_smaller(sleep, qprof_budget_sleep(&level->budget, &level->evidence.rule, worthwhile, longest, forecast->bytes_per_access));
        if (would_spoil_caches(forecast, &level->evidence))
            sleep = 0;
    }
    return (int64_t)sleep;
}

bool qprof_forecast_is_failing(const struct qprof_forecast *forecast)
{
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        if (qprof_budget_is_spent(&forecast->level[flow].budget, &forecast->level[flow].evidence.rule))
            return true;
    return false;
}

double qprof_forecast_doubt(const struct qprof_forecast *forecast, const struct qprof_window *window,
                            unsigned flow)
{
    const struct qprof_level_forecast *level = &forecast->level[flow];
    return level->unexplained + doubted_deviations * qprof_budget_deviation(&level->budget, &level->evidence.rule,
                                                                            window->level[flow].variance);
}
