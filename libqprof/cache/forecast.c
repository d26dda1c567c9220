#include "cache/forecast.h"

#include <math.h>

/* What users are promised: 2% of a level's traffic, and 0.1% of L1 bytes. */
static const double traffic_tolerance = 0.02, l1_tolerance = 0.001;
static const double planned_deviations = 3.5, doubted_deviations = 2, surprising_deviations = 4;

/* How far two measures of the same scatter differ by chance. */
static const double scatter_noise = 0.1;

enum {
    FIRST_WINDOWS = 4,
    SAMPLES_IN_RECENT = 3, /* what a mean that halves each older window's weight is worth */
    RECENT_WINDOWS = 16,
    REMEMBERED_WINDOWS = 128,
    SHORTEST_SLEEP = 3, /* in windows: a shorter one does not repay waking */
    LONGEST_SLEEP = 1024,
    SPARSE_MATTERS = 16,    /* times the traffic that the tolerance ignores */
    ENOUGH_TO_BE_DENSE = 4, /* lines in a slice */
    WINDOWS_AT_ENDS = 3,    /* worth of scatter that a sleep does not even out */
    MOST_COLD_WINDOWS = 3,  /* in a row, before one is followed by a warm one */
    RESTLESS = 8, /* times the tolerance: scatter that no affordable number of windows averages out */
};

static double tolerance_of(double lines_per_access, const struct qprof_window *window)
{
    return traffic_tolerance * lines_per_access + l1_tolerance * window->bytes_per_access / QPROF_LINE_BYTES;
}

/* Windows that follow one another differ by the part of the scatter that passes quickly. Returns the share of
 * this window's difference from the recent ones that is not of that kind. */
static double measure_scatter(struct qprof_level_forecast *level, const struct qprof_profile *seen,
                              double accesses, bool adjacent)
{
    struct qprof_evidence *evidence = &level->evidence;
    double weight = 1 / qprof_smaller(level->windows, RECENT_WINDOWS);
    double recent_samples = qprof_smaller(level->windows, SAMPLES_IN_RECENT);
    double from_recent = qprof_profile_scatter(seen, &level->recent, recent_samples);
    evidence->scatter +=
        weight * (qprof_profile_scatter(seen, &level->profile, evidence->samples) - evidence->scatter);
    evidence->accesses += weight * (accesses - evidence->accesses);
    level->recent_scatter += weight * (from_recent * (1 + 1 / recent_samples) - level->recent_scatter);
    double novelty = from_recent > 0 ? 1 - evidence->passing / (from_recent * accesses) : 0;
    if (adjacent)
        evidence->passing += weight * (from_recent * accesses - evidence->passing);
    return novelty;
}

static void absorb(struct qprof_level_forecast *level, const struct qprof_profile *seen, double total,
                   double accesses, bool adjacent)
{
    struct qprof_evidence *evidence = &level->evidence;
    double surprise = total / accesses - evidence->total;
    double novelty = 0;
    if (level->windows > 0) {
        novelty = measure_scatter(level, seen, accesses, adjacent);
        level->variance += (qprof_square(surprise) / (1 + 1 / evidence->samples) - level->variance) /
                           qprof_smaller(level->windows, RECENT_WINDOWS);
    }
    level->windows++;
    level->recent_total +=
        (total / accesses - level->recent_total) / qprof_smaller(level->windows, RECENT_WINDOWS);
    evidence->samples = qprof_smaller(level->windows, REMEMBERED_WINDOWS);
    evidence->total += surprise / evidence->samples;
    qprof_profile_blend(&level->profile, seen, 1 / evidence->samples);
    qprof_profile_blend(&level->recent, seen, level->windows == 1 ? 1 : qprof_larger(novelty, 0.5));
}

/* Each sleep has its own few windows, so their errors are independent. */
static struct qprof_rule recent_rule(const struct qprof_level_forecast *level)
{
    struct qprof_evidence evidence = level->evidence;
    evidence.samples = SAMPLES_IN_RECENT;
    evidence.scatter = level->recent_scatter;
    evidence.total = qprof_profile_mean(&level->recent) * QPROF_SLICES;
    evidence.passing = 0;
    struct qprof_rule rule = qprof_scaling_rule(&level->recent, &evidence);
    if (rule.scale < QPROF_LARGEST_SCALE)
        rule.error.lasting = 0;
    return rule;
}

/* Take the traffic to go on at its mean rate. A few windows can agree by luck, hence the caution. */
static struct qprof_rule steady_rule(const struct qprof_level_forecast *level)
{
    double samples = level->evidence.samples;
    double variance = (2 + 16 / (samples - 1)) * level->variance;
    return (struct qprof_rule){.rate = level->evidence.total,
                               .error = {sqrt(variance / samples), sqrt(variance), 0, 0}};
}

/* The error over `span` accesses, slept in `sleeps` equal parts. */
static double cost_of(const struct qprof_rule *rule, double span, double sleeps)
{
    return sqrt(qprof_square(rule->error.lasting * span) +
                sleeps * qprof_error_variance(&rule->error, span / sleeps));
}

/* What the last few windows foretell better than the mean of all does is a bias that outlasts a sleep. */
static struct qprof_rule mean_rule(const struct qprof_level_forecast *level)
{
    struct qprof_rule rule = qprof_scaling_rule(&level->profile, &level->evidence);
    double lag =
        (1 - scatter_noise) * level->evidence.scatter - level->recent_scatter / (1 + 1.0 / SAMPLES_IN_RECENT);
    rule.error.lasting = sqrt(qprof_square(rule.error.lasting) + QPROF_SCALING_GAIN * qprof_larger(lag, 0));
    return rule;
}

/* Its scale is 0 until the run has shown the traffic to even out well enough to sleep for long. */
static struct qprof_rule long_rule(struct qprof_level_forecast *level, double accesses, double tolerance)
{
    struct qprof_rule rule = level->long_run.rule;
    rule.error.at_ends = qprof_smaller(WINDOWS_AT_ENDS * qprof_error_variance(&level->window_error, accesses),
                                       qprof_long_run_swing(&level->long_run));
    if (planned_deviations * rule.error.lasting > tolerance / 2 && level->windows < REMEMBERED_WINDOWS)
        rule.scale = 0;
    return rule;
}

static void classify(struct qprof_level_forecast *level, double accesses, double tolerance)
{
    double threshold = level->restless ? RESTLESS / 2.0 : RESTLESS;
    level->restless =
        qprof_error_deviation(&level->window_error, accesses) > threshold * tolerance * accesses;
    double unevenness = qprof_profile_unevenness(&level->recent) - level->evidence.passing / accesses;
    level->uneven = !level->restless && QPROF_SCALING_GAIN * unevenness > qprof_square(tolerance / 2);
}

/* More windows may show that earlier sleeps were estimated better than could be known at the time. */
static void reassess_past(struct qprof_level_forecast *level, const struct qprof_rule *mean)
{
    struct qprof_slept *slept = &level->slept;
    double lasting = fabs(slept->total - mean->scale * slept->pilots) + mean->error.lasting * slept->accesses;
    if (lasting < slept->lasting) {
        level->past_lasting -= slept->lasting - lasting;
        slept->lasting = lasting;
    }
}

static void choose_rule(struct qprof_level_forecast *level, const struct qprof_window *window, double span,
                        bool adjacent)
{
    double tolerance = tolerance_of(level->evidence.total, window);
    double accesses = (double)window->accesses;
    double sleeps = sqrt(level->evidence.samples);
    level->rule = mean_rule(level);
    level->window_error = level->rule.error;
    reassess_past(level, &level->rule);
    classify(level, accesses, tolerance);
    if (!level->restless)
        level->long_run.rule.scale = 0;
    else if (adjacent)
        qprof_long_run_judge(&level->long_run);

    struct qprof_rule other = level->restless ? long_rule(level, accesses, tolerance) : recent_rule(level);
    double cost = cost_of(&level->rule, span, sleeps);
    if (other.scale > 0 && planned_deviations * cost > tolerance * span / 2 &&
        cost_of(&other, span, sleeps) < cost)
        level->rule = other;

    /* Traffic that stays in the same few slices, hardly seen by the pilots, can only be taken to go on. */
    struct qprof_rule steady = steady_rule(level);
    bool stays = level->evidence.scatter < qprof_profile_unevenness(&level->profile) / 4;
    if (stays && level->rule.scale >= QPROF_LARGEST_SCALE / 2.0 &&
        cost_of(&steady, span, 1) < cost_of(&level->rule, span, 1)) {
        level->rule = steady;
        level->window_error = steady.error;
        level->restless = false;
        level->uneven = true;
    }
}

static bool is_sparse(const struct qprof_profile *profile, const struct qprof_window *window)
{
    double rate = qprof_profile_mean(profile) * QPROF_SLICES;
    return rate > SPARSE_MATTERS * tolerance_of(0, window) &&
           rate * (double)window->accesses > ENOUGH_TO_BE_DENSE * QPROF_SLICES &&
           qprof_profile_is_sparse(profile);
}

/* Waking takes pages to be used in whole stretches. Code that uses only some lines of them would leave L3
 * wrong for a long time, unless it comes round to the other lines and L3 already holds those. */
static bool would_spoil_l3(const struct qprof_forecast *forecast, const struct qprof_window *window)
{
    struct qprof_profile fetched;
    qprof_window_profile(window, QPROF_TRAFFIC_RAM, &fetched);
    return is_sparse(&forecast->level[QPROF_TRAFFIC_L3].profile, window) ||
           (forecast->level[QPROF_TRAFFIC_RAM].windows < REMEMBERED_WINDOWS && is_sparse(&fetched, window));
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

static double variance_after(const struct qprof_level_forecast *level, const struct qprof_error *error,
                             double slept)
{
    return qprof_square(level->past_lasting + error->lasting * slept) + level->past_variance +
           qprof_error_variance(error, slept);
}

static bool can_bear(const struct qprof_level_forecast *level, const struct qprof_error *error,
                     double tolerance, double sleep)
{
    return planned_deviations * sqrt(variance_after(level, error, sleep)) <=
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
        double tolerance = tolerance_of(rate, window);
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
        tolerance_of(seen->total / accesses, window) * accesses + surprising_deviations * noise;
    return miss > explained ? miss / accesses : 0;
}

/* Slices wake as copies of the pilots, so for a while they look more alike than they are, and may hold lines
 * that they should not. Where that could matter, the first window after a sleep only warms them up. */
static bool needs_warming(const struct qprof_level_forecast *level, const struct qprof_level_window *seen,
                          const struct qprof_window *window)
{
    double accesses = (double)window->accesses;
    double tolerance = tolerance_of(level->evidence.total, window);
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
        if (forecast->level[flow].windows < FIRST_WINDOWS || forecast->level[flow].restless)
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
    level->past_variance += qprof_error_variance(&error, slept) + seen->variance;
}

/* Returns false if the level has to start afresh. */
static bool review_level(struct qprof_level_forecast *level, const struct qprof_level_window *seen,
                         const struct qprof_window *window)
{
    double accesses = (double)(window->slept + window->accesses);
    level->allowance += tolerance_of((seen->total + seen->slept_total) / accesses, window) * accesses;
    if (window->slept > 0)
        qprof_long_run_check(&level->long_run, seen->slept_pilot, (double)window->slept);
    double miss = level->windows >= FIRST_WINDOWS ? miss_of(level, seen, window) : 0;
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
    struct qprof_profile seen;
    qprof_window_profile(window, flow, &seen);
    /* Just after a sleep, only L1 has had time to shed what it woke with. */
    if (window->slept > 0 && flow > QPROF_TRAFFIC_L2)
        return level->windows >= FIRST_WINDOWS;
    bool adjacent = forecast->unbroken || level->windows < FIRST_WINDOWS;
    absorb(level, &seen, window->level[flow].total, (double)window->accesses, adjacent);
    if (adjacent)
        qprof_long_run_extend(&level->long_run, &seen, (double)window->accesses, window->ends_call);
    if (level->windows < FIRST_WINDOWS)
        return false;
    choose_rule(level, window, qprof_larger(forecast->accesses, level->windows * (double)window->accesses),
                adjacent);
    return true;
}

bool qprof_forecast_learn(struct qprof_forecast *forecast, struct qprof_window *window)
{
    bool as_foretold = true;
    bool warming = false;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        struct qprof_level_forecast *level = &forecast->level[flow];
        warming |= window->slept > 0 && level->windows >= FIRST_WINDOWS &&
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
    if (ready && !would_spoil_l3(forecast, window))
        plan_sleep(forecast, window);
    forecast->unbroken = true;
    return true;
}
