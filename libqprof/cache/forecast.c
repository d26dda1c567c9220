#include "cache/forecast.h"

#include <math.h>

/* What users are promised: 2% of a level's traffic, and 0.1% of L1 bytes. */
static const double traffic_tolerance = 0.02, l1_tolerance = 0.001;
static const double planned_deviations = 3, doubted_deviations = 2, surprising_deviations = 4;

enum {
    FIRST_WINDOWS = 4,
    RECENT_WINDOWS = 16,
    REMEMBERED_WINDOWS = 128,
    SHORTEST_SLEEP = 3, /* in windows: a shorter one does not repay waking */
    LONGEST_SLEEP = 1024,
    SPARSE_MATTERS = 16, /* times the traffic that the tolerance ignores */
    RESTLESS = 5,        /* times the tolerance: drift that no affordable number of windows averages out */
};

static double remembered(unsigned windows)
{
    return qprof_smaller(windows, REMEMBERED_WINDOWS);
}

static double tolerance_of(double lines_per_access, const struct qprof_window *window)
{
    return traffic_tolerance * lines_per_access + l1_tolerance * window->bytes_per_access / QPROF_LINE_BYTES;
}

static void absorb(struct qprof_level_forecast *level, const struct qprof_level_window *window,
                   int64_t accesses, unsigned windows)
{
    struct qprof_evidence *evidence = &level->evidence;
    struct qprof_profile seen;
    qprof_profile_of(&seen, window->lines, accesses);
    double surprise = window->total / (double)accesses - evidence->total;
    if (windows > 1) {
        double earlier = remembered(windows - 1);
        double recent = qprof_smaller(earlier, RECENT_WINDOWS);
        evidence->scatter +=
            (qprof_profile_scatter(&seen, &level->profile, earlier) - evidence->scatter) / recent;
        evidence->chance += (qprof_profile_mean(&seen) / (double)accesses - evidence->chance) / recent;
        level->variance += (qprof_square(surprise) / (1 + 1 / earlier) - level->variance) / recent;
    }
    evidence->samples = remembered(windows);
    evidence->total += surprise / evidence->samples;
    qprof_profile_blend(&level->profile, &seen, 1 / evidence->samples);
}

static void keep_better(struct qprof_rule *rule, struct qprof_rule other, double accesses)
{
    if (rule->scale == 0 ||
        qprof_error_deviation(&other.error, accesses) < qprof_error_deviation(&rule->error, accesses))
        *rule = other;
}

/* Traffic has evened out if all windows together load the slices alike, or if the later ones load them as
 * the earlier did. */
static void judge_long_run(struct qprof_level_forecast *level, double earlier, double later)
{
    struct qprof_profile whole = level->earlier;
    qprof_profile_blend(&whole, &level->later, later / (earlier + later));
    double mean = qprof_profile_mean(&whole);
    struct qprof_evidence evidence = {.samples = 1,
                                      .scatter = qprof_profile_unevenness(&whole),
                                      .chance = mean / (earlier + later),
                                      .total = mean * QPROF_SLICES};
    struct qprof_rule even = qprof_scaling_rule(&whole, &evidence);
    even.error.lasting = qprof_larger(even.error.lasting, even.error.drifting);
    keep_better(&level->long_rule, even, earlier + later);
    if (2 * later < earlier || earlier == 0)
        return;
    evidence.samples = 1 + earlier / later;
    evidence.scatter = qprof_profile_scatter(&level->later, &level->earlier, earlier / later);
    evidence.chance = mean / later;
    keep_better(&level->long_rule, qprof_scaling_rule(&whole, &evidence), earlier + later);
}

/* The later part joins the earlier once it is as long. Calls tend to be alike, so where it can, each part is
 * made of whole calls. */
static void extend_long_run(struct qprof_forecast *forecast, const struct qprof_window *window)
{
    double later = forecast->later_accesses += (double)window->accesses;
    double earlier = forecast->earlier_accesses;
    bool joins = window->ends_call ? 2 * later >= earlier : !forecast->starts_at_call && later >= earlier;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        struct qprof_level_forecast *level = &forecast->level[flow];
        struct qprof_profile seen;
        qprof_profile_of(&seen, window->level[flow].lines, window->accesses);
        qprof_profile_blend(&level->later, &seen, (double)window->accesses / later);
        if (forecast->windows >= 2 * FIRST_WINDOWS &&
            earlier + later >= FIRST_WINDOWS * (double)window->accesses)
            judge_long_run(level, earlier, later);
        if (joins)
            qprof_profile_blend(&level->earlier, &level->later, later / (earlier + later));
    }
    if (joins) {
        forecast->earlier_accesses += later;
        forecast->later_accesses = 0;
    }
    if (window->ends_call && !forecast->starts_at_call) {
        forecast->starts_at_call = true;
        forecast->earlier_accesses = forecast->later_accesses = 0;
    }
}

/* Single windows cannot check the long rule, but the pilots' shares of a long sleep can. */
static void check_long_rule(struct qprof_level_forecast *level, const struct qprof_level_window *window,
                            double slept)
{
    double seen = 0;
    double expected = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++) {
        seen += (double)window->slept_pilot[pilot] / slept;
        expected += level->earlier.rate[QPROF_PILOT(pilot)];
    }
    double as_learnt = 0;
    double as_even = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS && expected > 0; pilot++) {
        double rate = (double)window->slept_pilot[pilot] / slept;
        as_learnt += qprof_square(rate - seen * level->earlier.rate[QPROF_PILOT(pilot)] / expected);
        as_even += qprof_square(rate - seen / QPROF_PILOTS);
    }
    double scatter = level->long_rule.scale == QPROF_SLICES_PER_PILOT ? as_even : as_learnt;
    double drift = level->long_rule.scale * sqrt(scatter * QPROF_PILOTS / (QPROF_PILOTS - 1));
    struct qprof_error *error = &level->long_rule.error;
    error->drifting = sqrt((qprof_square(error->drifting) + qprof_square(drift)) / 2);
}

/* Take the traffic to go on at its mean rate. A few windows can agree by luck, hence the caution. */
static struct qprof_rule steady_rule(const struct qprof_level_forecast *level)
{
    double samples = level->evidence.samples;
    double variance = (2 + 16 / (samples - 1)) * level->variance;
    return (struct qprof_rule){.rate = level->evidence.total,
                               .error = {sqrt(variance / samples), sqrt(variance), 0}};
}

/* The pilots follow changes that a mean rate cannot, so they are preferred while they are good enough. */
static void choose_rule(struct qprof_level_forecast *level, const struct qprof_window *window, double span)
{
    double tolerance = tolerance_of(level->evidence.total, window);
    level->rule = qprof_scaling_rule(&level->profile, &level->evidence);
    level->window_error = level->rule.error;
    if (level->rule.error.drifting > RESTLESS * tolerance && level->long_rule.scale > 0)
        keep_better(&level->rule, level->long_rule, span);
    struct qprof_rule steady = steady_rule(level);
    double deviation = qprof_error_deviation(&level->rule.error, span);
    if (deviation > tolerance * span / 2 && deviation > 2 * qprof_error_deviation(&steady.error, span)) {
        level->rule = steady;
        level->window_error = steady.error;
    }
}

static bool is_sparse(const struct qprof_profile *profile, const struct qprof_window *window)
{
    return qprof_profile_mean(profile) * QPROF_SLICES > SPARSE_MATTERS * tolerance_of(0, window) &&
           qprof_profile_is_sparse(profile);
}

/* Waking takes pages to be used in whole stretches. Code that uses only some lines of them would leave L3
 * wrong for a long time, unless it comes round to the other lines and L3 already holds those. */
static bool would_spoil_l3(const struct qprof_forecast *forecast, const struct qprof_window *window)
{
    struct qprof_profile fetched;
    qprof_profile_of(&fetched, window->level[QPROF_TRAFFIC_RAM].lines, window->accesses);
    return is_sparse(&forecast->level[QPROF_TRAFFIC_L3].profile, window) ||
           (forecast->windows < REMEMBERED_WINDOWS && is_sparse(&fetched, window));
}

static double deviation_after(const struct qprof_level_forecast *level, double accesses)
{
    return sqrt(qprof_square(level->past_lasting + level->rule.error.lasting * accesses) +
                level->past_variance + qprof_error_variance(&level->rule.error, accesses));
}

/* The longest sleep after which the region could end and still be within the tolerance. */
static void plan_sleep(struct qprof_forecast *forecast, const struct qprof_window *window)
{
    double shortest = SHORTEST_SLEEP * (double)window->accesses;
    double sleep = qprof_smaller(forecast->accesses, LONGEST_SLEEP * (double)window->accesses);
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        const struct qprof_level_forecast *level = &forecast->level[flow];
        double tolerance = tolerance_of(level->evidence.total, window);
        while (sleep >= shortest &&
               planned_deviations * deviation_after(level, sleep) > level->allowance + tolerance * sleep)
            sleep *= 0.8;
    }
    if (sleep < shortest)
        return;
    forecast->sleep = (int64_t)sleep;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        struct qprof_level_forecast *level = &forecast->level[flow];
        level->doubt =
            doubted_deviations * (deviation_after(level, sleep) - deviation_after(level, 0)) / sleep;
    }
}

/* How far the rule was off in this window, for each access; 0 if that is no surprise. */
static double miss_of(const struct qprof_level_forecast *level, const struct qprof_level_window *seen,
                      const struct qprof_window *window)
{
    double accesses = (double)window->accesses;
    double miss = fabs(level->rule.scale * seen->pilots + level->rule.rate * accesses - seen->total);
    if (level->rule.scale > 0)
        miss = qprof_smaller(miss, fabs((level->rule.scale - 1) * seen->twins - seen->others));
    double noise =
        qprof_error_deviation(&level->window_error, accesses) + sqrt(seen->total * level->rule.scale);
    double explained =
        tolerance_of(seen->total / accesses, window) * accesses + surprising_deviations * noise;
    return miss > explained ? miss / accesses : 0;
}

/* Slices wake as copies of the pilots, so for a while they look more alike than they are. Where that
 * matters, the first window after a sleep only warms them up. */
static bool is_uneven(const struct qprof_level_forecast *level, const struct qprof_window *window)
{
    double correction = fabs(level->rule.scale / QPROF_SLICES_PER_PILOT - 1) * level->evidence.total;
    return correction > tolerance_of(level->evidence.total, window);
}

static void book_sleep(struct qprof_level_forecast *level, const struct qprof_level_window *seen,
                       const struct qprof_window *window)
{
    double slept = (double)window->slept;
    double accesses = slept + (double)window->accesses;
    level->past_lasting += level->rule.error.lasting * slept;
    level->past_variance += qprof_error_variance(&level->rule.error, slept);
    level->allowance += tolerance_of((seen->total + seen->slept_total) / accesses, window) * accesses;
}

static void start_afresh(struct qprof_forecast *forecast)
{
    forecast->windows = 0;
    forecast->accesses = forecast->earlier_accesses = forecast->later_accesses = 0;
    forecast->starts_at_call = false;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        forecast->level[flow].long_rule.scale = 0;
}

bool qprof_forecast_learn(struct qprof_forecast *forecast, const struct qprof_window *window,
                          double miss[QPROF_CACHE_LEVELS])
{
    bool as_foretold = true;
    bool warming = false;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        struct qprof_level_forecast *level = &forecast->level[flow];
        book_sleep(level, &window->level[flow], window);
        if (level->long_rule.scale > 0 && 2 * (double)window->slept > forecast->earlier_accesses &&
            window->slept > 0)
            check_long_rule(level, &window->level[flow], (double)window->slept);
        miss[flow] = forecast->windows >= FIRST_WINDOWS ? miss_of(level, &window->level[flow], window) : 0;
        as_foretold &= miss[flow] == 0;
        warming |= window->slept > 0 && is_uneven(level, window);
    }
    forecast->sleep = 0;
    forecast->accesses += (double)(window->slept + window->accesses);
    if (!as_foretold)
        start_afresh(forecast);
    if (!as_foretold || warming)
        return as_foretold;

    forecast->windows++;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        absorb(&forecast->level[flow], &window->level[flow], window->accesses, forecast->windows);
    if (window->slept == 0)
        extend_long_run(forecast, window);
    if (forecast->windows < FIRST_WINDOWS)
        return true;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        choose_rule(&forecast->level[flow], window, forecast->accesses);
    if (!would_spoil_l3(forecast, window))
        plan_sleep(forecast, window);
    return true;
}
