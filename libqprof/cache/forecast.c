#include "cache/forecast.h"

#include <math.h>

#include "cache/pilots.h"

/* What users are promised: 2% of a level's traffic, and 0.1% of L1 bytes. */
static const double traffic_tolerance = 0.02, l1_tolerance = 0.001;
static const double planned_deviations = 3, doubted_deviations = 2, surprising_deviations = 4;

/* Pilots with less than this of an average slice's traffic say too little about the others. */
static const double least_share = 0.25;

enum {
    FIRST_WINDOWS = 4,
    RECENT_WINDOWS = 16,
    REMEMBERED_WINDOWS = 128,
    SPARSE_MATTERS = 16, /* times the traffic that the tolerance ignores */
    LONGEST_SLEEP = 256, /* in windows */
};

static double square(double x)
{
    return x * x;
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static double smaller(double a, double b)
{
    return a < b ? a : b;
}

static double mean_of(const float *values)
{
    double sum = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        sum += values[slice];
    return sum / QPROF_SLICES;
}

/* The variance among slices of a - factor * b. */
static double variance_of(const float *a, double factor, const float *b)
{
    double mean = mean_of(a) - factor * mean_of(b);
    double sum = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        sum += square(a[slice] - factor * b[slice] - mean);
    return sum / (QPROF_SLICES - 1);
}

static double remembered(unsigned windows)
{
    return smaller(windows, REMEMBERED_WINDOWS);
}

static void rates_of(const struct qprof_window *window, unsigned flow, float *rates)
{
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        rates[slice] = (float)window->lines[flow][slice] / (float)window->accesses;
}

static void absorb(struct qprof_forecast *forecast, unsigned flow, const struct qprof_window *window)
{
    struct qprof_level_forecast *level = &forecast->level[flow];
    double accesses = (double)window->accesses;
    float seen[QPROF_SLICES];
    rates_of(window, flow, seen);
    if (forecast->windows > 1) {
        double earlier = remembered(forecast->windows - 1);
        double usual = mean_of(level->profile);
        double factor = usual > 0 ? smaller(mean_of(seen) / usual, earlier) : 0;
        double scatter = variance_of(seen, factor, level->profile) / (1 + square(factor) / earlier);
        double variance = square(window->total[flow] / accesses - forecast->mean[flow]) / (1 + 1 / earlier);
        double recent = smaller(earlier, RECENT_WINDOWS);
        level->scatter += (scatter - level->scatter) / recent;
        level->chance += (mean_of(seen) / accesses - level->chance) / recent;
        level->variance += (variance - level->variance) / recent;
    }
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        level->profile[slice] += (seen[slice] - level->profile[slice]) / (float)remembered(forecast->windows);
}

/* Scale up the pilots by their share of the profile, believing only as much of its unevenness as the
 * scatter between windows does not explain. */
static struct qprof_error scaling_error(const struct qprof_forecast *forecast, unsigned flow, double *scale)
{
    const struct qprof_level_forecast *level = &forecast->level[flow];
    double mean = mean_of(level->profile);
    *scale = QPROF_SLICES_PER_PILOT;
    if (mean <= 0)
        return (struct qprof_error){0};
    double pilots = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        pilots += level->profile[QPROF_PILOT(pilot)] / QPROF_PILOTS;
    double noise = level->scatter / remembered(forecast->windows);
    double unevenness = variance_of(level->profile, 0, level->profile);
    double belief = unevenness > noise ? 1 - noise / unevenness : 0;
    double share = 1 + belief * (pilots / mean - 1);
    double unseen = larger(0, 1 - share / least_share) * forecast->mean[flow];
    share = larger(share, least_share);
    *scale /= share;

    /* From the variance of one slice to that of the estimate. Woken slices may have missed more than is true.
     */
    double truth = smaller(forecast->mean[flow] / (mean * QPROF_SLICES), 2);
    double gain = square(truth / share) * QPROF_SLICES * (QPROF_SLICES_PER_PILOT - 1);
    return (struct qprof_error){
        .lasting = sqrt(gain * larger(belief, 0.1) * noise) + unseen,
        .drifting = sqrt(gain * larger(0, level->scatter - level->chance)),
        .random = level->chance > 0 ? gain * mean * smaller(1, level->scatter / level->chance) : 0,
    };
}

/* Take the traffic to go on at its mean rate. A few windows can agree by luck, hence the caution. */
static struct qprof_error steady_error(const struct qprof_forecast *forecast, unsigned flow)
{
    double caution = 2 + 16 / remembered(forecast->windows - 1);
    double variance = caution * forecast->level[flow].variance;
    return (struct qprof_error){sqrt(variance / remembered(forecast->windows)), sqrt(variance), 0};
}

static double variance_in(const struct qprof_error *error, double accesses)
{
    return square(error->drifting * accesses) + error->random * accesses;
}

static double deviation_in(const struct qprof_error *error, double accesses)
{
    return sqrt(square(error->lasting * accesses) + variance_in(error, accesses));
}

static double deviation_after(const struct qprof_level_forecast *level, double accesses)
{
    return sqrt(square(level->past_lasting + level->error.lasting * accesses) + level->past_variance +
                variance_in(&level->error, accesses));
}

static double tolerance_of(double lines_per_access, const struct qprof_window *window)
{
    return traffic_tolerance * lines_per_access + l1_tolerance * window->bytes_per_access / QPROF_LINE_BYTES;
}

/* The pilots follow changes that a mean rate cannot, so they are preferred while they are good enough. */
static void choose_rule(struct qprof_forecast *forecast, unsigned flow, const struct qprof_window *window)
{
    double scale;
    struct qprof_error scaling = scaling_error(forecast, flow, &scale);
    struct qprof_error steady = steady_error(forecast, flow);
    double span = (double)forecast->accesses;
    double deviation = deviation_in(&scaling, span);
    bool by_rate = deviation > tolerance_of(forecast->mean[flow], window) * span / 2 &&
                   deviation > 2 * deviation_in(&steady, span);
    forecast->level[flow].error = by_rate ? steady : scaling;
    for (unsigned part = flow; part < (flow == QPROF_TRAFFIC_RAM ? QPROF_FLOWS : flow + 1); part++) {
        forecast->scale[part] = by_rate ? 0 : scale;
        forecast->rate[part] = by_rate ? forecast->mean[part] : 0;
    }
}

static bool is_sparse(const float *profile, const struct qprof_window *window)
{
    double mean = mean_of(profile);
    unsigned idle = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        idle += profile[slice] < mean / 4;
    return idle > QPROF_SLICES / 4 && mean * QPROF_SLICES > SPARSE_MATTERS * tolerance_of(0, window);
}

/* Waking takes pages to be used in whole stretches. Code that uses only some lines of them would leave L3
 * wrong for a long time, unless it comes round to the other lines and L3 already holds those. */
static bool would_spoil_l3(const struct qprof_forecast *forecast, const struct qprof_window *window)
{
    float fetched[QPROF_SLICES];
    rates_of(window, QPROF_TRAFFIC_RAM, fetched);
    return is_sparse(forecast->level[QPROF_TRAFFIC_L3].profile, window) ||
           (forecast->windows < REMEMBERED_WINDOWS && is_sparse(fetched, window));
}

/* The longest sleep after which the region could end and still be within the tolerance. */
static void plan_sleep(struct qprof_forecast *forecast, const struct qprof_window *window)
{
    double shortest = (double)window->accesses;
    double sleep = smaller((double)forecast->accesses / 2, LONGEST_SLEEP * shortest);
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        const struct qprof_level_forecast *level = &forecast->level[flow];
        double tolerance = tolerance_of(forecast->mean[flow], window);
        while (sleep >= shortest &&
               planned_deviations * deviation_after(level, sleep) > level->allowance + tolerance * sleep)
            sleep *= 0.8;
    }
    if (sleep < shortest)
        return;
    forecast->sleep = (int64_t)sleep;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        const struct qprof_level_forecast *level = &forecast->level[flow];
        forecast->doubt[flow] =
            doubted_deviations * (deviation_after(level, sleep) - deviation_after(level, 0)) / sleep;
    }
}

static double miss_of(const struct qprof_forecast *forecast, unsigned flow, const struct qprof_window *window)
{
    double accesses = (double)window->accesses;
    double total = window->total[flow];
    double simulated = 0;
    double twins = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++) {
        simulated += window->lines[flow][slice];
        twins += QPROF_PILOT_MASK >> slice & 1 ? window->lines[flow][slice] : 0;
    }
    double miss =
        fabs(forecast->scale[flow] * window->pilots[flow] + forecast->rate[flow] * accesses - total);
    if (forecast->scale[flow] > 0)
        miss = smaller(miss, fabs(forecast->scale[flow] * twins - simulated));
    double chance = sqrt(total * forecast->scale[flow]);
    double explained =
        tolerance_of(total / accesses, window) * accesses +
        surprising_deviations * (deviation_in(&forecast->level[flow].error, accesses) + chance);
    return miss > explained ? miss / accesses : 0;
}

/* Slices wake as copies of the pilots, so for a while they look more alike than they are. Where that
 * matters, the first window after a sleep only warms them up. */
static bool is_uneven(const struct qprof_forecast *forecast, const struct qprof_window *window)
{
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        double correction = fabs(forecast->scale[flow] / QPROF_SLICES_PER_PILOT - 1) * forecast->mean[flow];
        if (correction > tolerance_of(forecast->mean[flow], window))
            return true;
    }
    return false;
}

bool qprof_forecast_learn(struct qprof_forecast *forecast, const struct qprof_window *window, int64_t slept,
                          double miss[QPROF_CACHE_LEVELS])
{
    double accesses = (double)window->accesses;
    bool as_foretold = true;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        struct qprof_level_forecast *level = &forecast->level[flow];
        level->past_lasting += level->error.lasting * (double)slept;
        level->past_variance += variance_in(&level->error, (double)slept);
        level->allowance += tolerance_of(forecast->mean[flow], window) * (double)slept +
                            tolerance_of(window->total[flow] / accesses, window) * accesses;
        miss[flow] = forecast->windows >= FIRST_WINDOWS ? miss_of(forecast, flow, window) : 0;
        as_foretold &= miss[flow] == 0;
    }
    forecast->sleep = 0;
    if (!as_foretold) {
        forecast->windows = 0;
        forecast->accesses = 0;
        return false;
    }
    forecast->accesses += slept + window->accesses;
    if (slept > 0 && is_uneven(forecast, window))
        return true;
    forecast->windows++;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        absorb(forecast, flow, window);
    for (unsigned flow = 0; flow < QPROF_FLOWS; flow++)
        forecast->mean[flow] +=
            (window->total[flow] / accesses - forecast->mean[flow]) / remembered(forecast->windows);
    if (forecast->windows >= FIRST_WINDOWS) {
        for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
            choose_rule(forecast, flow, window);
        if (!would_spoil_l3(forecast, window))
            plan_sleep(forecast, window);
    }
    return true;
}
