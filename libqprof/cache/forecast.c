#include "cache/forecast.h"

#include <math.h>

static const double doubted_deviations = 2, surprising_deviations = 4;

enum {
    SHORTEST_SLEEP = 3, /* in windows: a shorter one does not repay waking */
    LONGEST_SLEEP = 1024,
    SPARSE_MATTERS = 16,    /* times the traffic that the tolerance ignores */
    ENOUGH_TO_BE_DENSE = 4, /* lines in a slice */
    MOST_COLD_WINDOWS = 3,  /* in a row, before one is followed by a warm one */
    SHARE_OF_ONE_SLEEP =
        8, /* a sleep ends when it seems to have used this part of the tolerance unforeseen */
};

static bool is_sparse(const struct qprof_profile *profile, const struct qprof_window *window)
{
    double rate = qprof_profile_mean(profile) * QPROF_SLICES;
    return rate > SPARSE_MATTERS * qprof_tolerance_of(0, window) &&
           rate * (double)window->accesses > ENOUGH_TO_BE_DENSE * QPROF_SLICES &&
           qprof_profile_is_sparse(profile);
}

/* Waking takes pages to be used in whole stretches. Code that uses only some lines of them would leave L2 and
 * L3 wrong for a long time, unless it comes round to the other lines and L3 already holds those. */
static bool would_spoil_caches(const struct qprof_forecast *forecast, const struct qprof_window *window)
{
    struct qprof_profile fetched;
    qprof_window_profile(window, QPROF_TRAFFIC_RAM, &fetched);
    return is_sparse(&forecast->level[QPROF_TRAFFIC_L2].profile, window) ||
           is_sparse(&forecast->level[QPROF_TRAFFIC_L3].profile, window) ||
           (forecast->level[QPROF_TRAFFIC_RAM].windows < QPROF_REMEMBERED_WINDOWS &&
            is_sparse(&fetched, window));
}

/* The rule's error if the traffic has this rate. Scaling errs in proportion to what is scaled. */
static struct qprof_error error_at(const struct qprof_level_forecast *level, double rate)
{
    const struct qprof_error *error = &level->rule.error;
    if (level->rule.scale == 0 || level->recent_total <= 0)
        return *error;
    double activity = qprof_smaller(qprof_larger(rate / level->recent_total, 0.1), 4);
    return (struct qprof_error){activity * error->lasting, activity * error->drifting,
                                activity * error->random, activity * error->at_ends};
}

static struct qprof_error error_in_sleep(const struct qprof_level_forecast *level,
                                         const struct qprof_level_window *seen, double slept)
{
    return error_at(level, slept > 0 ? seen->slept_total / slept : 0);
}

/* The error of this sleep so far, as the pilots' disagreement with all that has been learnt suggests. */
static double deviation_shown(const struct qprof_level_forecast *level, const struct qprof_level_window *seen)
{
    double learnt = qprof_smaller(qprof_pilots_deviation(seen->slept_pilot, &level->profile),
                                  qprof_pilots_deviation(seen->slept_pilot, &level->recent));
    return level->rule.scale * learnt;
}

/* What the pilots show beyond what the rule's error explains. */
static double excess_variance(const struct qprof_level_forecast *level, const struct qprof_level_window *seen,
                              double slept)
{
    struct qprof_error error = error_in_sleep(level, seen, slept);
    double explained = qprof_error_deviation(&error, slept) + sqrt(seen->slept_total * level->rule.scale);
    if (error.at_ends > 0) /* within a cycle, single pilots swing more than their sum */
        explained += 2 * qprof_error_deviation(&level->window_error, level->evidence.accesses);
    return qprof_larger(0, qprof_square(deviation_shown(level, seen)) - qprof_square(2 * explained));
}

bool qprof_forecast_is_failing(const struct qprof_forecast *forecast, const struct qprof_window *window)
{
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        const struct qprof_level_forecast *level = &forecast->level[flow];
        double allowance = level->allowance + QPROF_TRAFFIC_TOLERANCE * window->level[flow].slept_total;
        if (excess_variance(level, &window->level[flow], (double)window->slept) >
            qprof_square(allowance / SHARE_OF_ONE_SLEEP))
            return true;
    }
    return false;
}

static double variance_after(const struct qprof_level_forecast *level, const struct qprof_error *error,
                             double slept)
{
    return qprof_square(level->past_lasting + error->lasting * slept) + level->past_variance +
           qprof_error_variance(error, slept);
}

static bool can_bear(const struct qprof_level_forecast *level, const struct qprof_error *error,
                     double tolerance, double sleep)
{
    return QPROF_PLANNED_DEVIATIONS * sqrt(variance_after(level, error, sleep)) <=
           level->allowance + tolerance * sleep;
}

/* The longest sleep during which the region could end and still be within the tolerance. */
static void plan_sleep(struct qprof_forecast *forecast, const struct qprof_window *window)
{
    double shortest = SHORTEST_SLEEP * (double)window->accesses;
    double sleep = qprof_smaller(forecast->accesses, LONGEST_SLEEP * (double)window->accesses);
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        const struct qprof_level_forecast *level = &forecast->level[flow];
        double rate = qprof_profile_mean(&level->recent) * QPROF_SLICES;
        rate = qprof_smaller(rate, level->recent_total);
        struct qprof_error error = error_at(level, rate);
        double tolerance = qprof_tolerance_of(rate, window);
        if (level->uneven)
            sleep = qprof_smaller(sleep, forecast->accesses / 4);
        /* A short sleep would gain little, and break the long run. */
        if (level->restless)
            shortest = qprof_larger(shortest, qprof_smaller(level->long_run.rule_accesses, sleep / 2));
        while (sleep >= shortest && !can_bear(level, &error, tolerance, sleep))
            sleep *= 0.8;
        if (!can_bear(level, &error, tolerance, (double)window->accesses))
            sleep = 0;
    }
    forecast->sleep = sleep < shortest ? 0 : (int64_t)sleep;
}

double qprof_forecast_doubt(const struct qprof_forecast *forecast, const struct qprof_window *window,
                            unsigned flow)
{
    const struct qprof_level_forecast *level = &forecast->level[flow];
    double slept = (double)window->slept;
    struct qprof_error error = error_in_sleep(level, &window->level[flow], slept);
    double variance = variance_after(level, &error, slept) + window->level[flow].variance;
    return doubted_deviations * sqrt(variance) + level->unexplained;
}

static double foretold(const struct qprof_level_forecast *level, const struct qprof_level_window *seen,
                       double accesses)
{
    return level->rule.scale * seen->pilots + level->rule.rate * accesses;
}

/* How far the rule was off in this window, for each access; 0 if that is no surprise. */
static double miss_of(const struct qprof_level_forecast *level, const struct qprof_level_window *seen,
                      const struct qprof_window *window)
{
    double accesses = (double)window->accesses;
    double miss = fabs(foretold(level, seen, accesses) - seen->total);
    if (level->rule.scale > 0)
        miss = qprof_smaller(miss, fabs((level->rule.scale - 1) * seen->twins - seen->others));
    double noise =
        qprof_error_deviation(&level->window_error, accesses) + sqrt(seen->total * level->rule.scale);
    double explained =
        qprof_tolerance_of(seen->total / accesses, window) * accesses + surprising_deviations * noise;
    return miss > explained ? miss / accesses : 0;
}

/* Slices wake as copies of the pilots, so for a while they look more alike than they are, and may hold lines
 * that they should not. Where that could matter, the first window after a sleep only warms them up. */
static bool needs_warming(const struct qprof_level_forecast *level, const struct qprof_level_window *seen,
                          const struct qprof_window *window)
{
    double accesses = (double)window->accesses;
    double tolerance = qprof_tolerance_of(level->evidence.total, window);
    double correction = fabs(level->rule.scale / QPROF_SLICES_PER_PILOT - 1) * level->evidence.total;
    double miss = fabs(foretold(level, seen, accesses) - seen->total);
    return !level->restless && (correction > tolerance ||
                                miss > tolerance * accesses + 2 * sqrt(seen->total * level->rule.scale));
}

/* Below L1, the rule knows better than slices that are warming up. */
static void trust_rules(struct qprof_forecast *forecast, struct qprof_window *window)
{
    double accesses = (double)window->accesses;
    for (unsigned flow = QPROF_TRAFFIC_L3; flow < QPROF_CACHE_LEVELS; flow++) {
        struct qprof_level_window *seen = &window->level[flow];
        if (forecast->level[flow].windows < QPROF_FIRST_WINDOWS || forecast->level[flow].restless)
            continue;
        seen->total = foretold(&forecast->level[flow], seen, accesses);
        seen->variance = qprof_square(qprof_error_deviation(&forecast->level[flow].window_error, accesses));
    }
}

static void book_sleep(struct qprof_level_forecast *level, const struct qprof_level_window *seen,
                       double slept)
{
    struct qprof_error error = error_in_sleep(level, seen, slept);
    level->past_lasting += error.lasting * slept;
    level->slept.lasting += error.lasting * slept;
    level->slept.accesses += slept;
    level->slept.total += seen->slept_total;
    level->slept.pilots += (double)qprof_sum_of(seen->slept_pilot, QPROF_PILOTS);
    level->past_variance +=
        qprof_error_variance(&error, slept) + seen->variance + excess_variance(level, seen, slept);
}

/* Returns false if the level has to start afresh. */
static bool review_level(struct qprof_level_forecast *level, const struct qprof_level_window *seen,
                         const struct qprof_window *window)
{
    double accesses = (double)(window->slept + window->accesses);
    level->allowance += qprof_tolerance_of((seen->total + seen->slept_total) / accesses, window) * accesses;
    if (window->slept > 0)
        qprof_long_run_check(&level->long_run, seen->slept_pilot, (double)window->slept);
    double miss = level->windows >= QPROF_FIRST_WINDOWS ? miss_of(level, seen, window) : 0;
    if (miss == 0)
        return true;
    /* A change that the watch did not see came at an unknown time in the sleep. */
    level->unexplained += window->alarmed ? 0 : miss * (double)window->slept / 2;
    level->windows = 0;
    level->slept = (struct qprof_slept){0};
    level->long_run = (struct qprof_long_run){.starts_mid_call = !window->ends_call};
    return false;
}

/* Returns whether the level has seen enough to have a rule. */
static bool learn_level(struct qprof_forecast *forecast, unsigned flow, const struct qprof_window *window)
{
    struct qprof_level_forecast *level = &forecast->level[flow];
    /* Just after a sleep, only L1 has had time to shed what it woke with. */
    if (window->slept == 0 || flow == QPROF_TRAFFIC_L2)
        qprof_rules_learn(level, window, flow, forecast->unbroken, forecast->accesses);
    return level->windows >= QPROF_FIRST_WINDOWS;
}

bool qprof_forecast_learn(struct qprof_forecast *forecast, struct qprof_window *window)
{
    bool as_foretold = true;
    bool warming = false;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        struct qprof_level_forecast *level = &forecast->level[flow];
        warming |= window->slept > 0 && level->windows >= QPROF_FIRST_WINDOWS &&
                   needs_warming(level, &window->level[flow], window);
        as_foretold &= review_level(level, &window->level[flow], window);
    }
    forecast->sleep = 0;
    forecast->accesses = as_foretold ? forecast->accesses + (double)(window->slept + window->accesses) : 0;
    forecast->unbroken &= window->slept == 0;
    if (window->slept > 0 && as_foretold && !window->alarmed && !window->ends_call)
        trust_rules(forecast, window);
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        book_sleep(&forecast->level[flow], &window->level[flow], (double)window->slept);
    forecast->cold_windows = window->slept > 0 ? forecast->cold_windows + 1 : 0;
    if (!as_foretold || warming || forecast->cold_windows > MOST_COLD_WINDOWS)
        return as_foretold;

    bool ready = true;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        ready &= learn_level(forecast, flow, window);
    if (ready && !would_spoil_caches(forecast, window))
        plan_sleep(forecast, window);
    forecast->unbroken = true;
    return true;
}
