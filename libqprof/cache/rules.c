#include "cache/rules.h"

#include <math.h>

/* How far two measures of the same scatter differ by chance. */
static const double scatter_noise = 0.1;

enum {
    FAST_SHARE = 4,        /* with less than 1 in this of it passing quickly, scatter comes from phases */
    SAMPLES_IN_RECENT = 3, /* what a mean that halves each older window's weight is worth */
    RECENT_WINDOWS = 16,
    WINDOWS_AT_ENDS = 3, /* worth of scatter that a sleep does not even out */
    RESTLESS = 8,        /* times the tolerance: scatter that no affordable number of windows averages out */
};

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
    evidence->samples = qprof_smaller(level->windows, QPROF_REMEMBERED_WINDOWS);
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
static struct qprof_rule long_rule(struct qprof_level_forecast *level, double accesses, double tolerance,
                                   bool in_use)
{
    struct qprof_rule rule = level->long_run.rule;
    rule.error.at_ends = qprof_smaller(WINDOWS_AT_ENDS * qprof_error_variance(&level->window_error, accesses),
                                       qprof_long_run_swing(&level->long_run));
    bool moves_fast =
        FAST_SHARE * level->evidence.passing > level->evidence.scatter * level->evidence.accesses;
    bool could_improve = QPROF_PLANNED_DEVIATIONS * rule.error.lasting > tolerance / 2 &&
                         level->windows < QPROF_REMEMBERED_WINDOWS;
    if (!in_use && (!moves_fast || could_improve))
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
    double tolerance = qprof_tolerance_of(level->evidence.total, window);
    double accesses = (double)window->accesses;
    double sleeps = sqrt(level->evidence.samples);
    bool was_long = level->rule.error.at_ends > 0;
    level->rule = mean_rule(level);
    level->window_error = level->rule.error;
    reassess_past(level, &level->rule);
    classify(level, accesses, tolerance);
    if (!level->restless)
        level->long_run.rule.scale = 0;
    else if (adjacent)
        qprof_long_run_judge(&level->long_run);

    struct qprof_rule other =
        level->restless ? long_rule(level, accesses, tolerance, was_long) : recent_rule(level);
    double cost = cost_of(&level->rule, span, sleeps);
    if (other.scale > 0 && QPROF_PLANNED_DEVIATIONS * cost > tolerance * span / 2 &&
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

void qprof_rules_learn(struct qprof_level_forecast *level, const struct qprof_window *window, unsigned flow,
                       bool unbroken, double span)
{
    double accesses = (double)window->accesses;
    struct qprof_profile seen;
    qprof_window_profile(window, flow, &seen);
    bool adjacent = unbroken || level->windows < QPROF_FIRST_WINDOWS;
    absorb(level, &seen, window->level[flow].total, accesses, adjacent);
    if (adjacent)
        qprof_long_run_extend(&level->long_run, &seen, accesses, window->ends_call);
    if (level->windows >= QPROF_FIRST_WINDOWS)
        choose_rule(level, window, qprof_larger(span, level->windows * accesses), adjacent);
}
