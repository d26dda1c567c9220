#include "cache/sample/evidence.h"

#include <math.h>
#include <string.h>

enum {
    BUCKET_SHARE = 8, /* of all accesses so far */
    MAX_SCALE = 48,
    /* From the variance among slices to that of the scaled pilots about the total. */
    SCALING_GAIN = QPROF_SLICES * (QPROF_SLICES_PER_PILOT - 1),
    UNLIKELY = 3,       /* times the usual deviation */
    SPARSE_SLICES = 12, /* that are idle */
    IDLE_SHARE = 4,     /* of the mean */
};

/* Unevenness that is this part of the noise cannot be told from it. */
static const double min_bias_share = 0.25;
/* Of what a rule corrects: unevenness comes from where addresses lie, and that changes unseen. */
static const double fragile_share = 0.05;
static const double scatter_memory = 0.98;

static double total_of(const struct qprof_evidence_bucket *bucket)
{
    double total = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        total += bucket->lines[slice];
    return total;
}

static double pilots_of(const struct qprof_evidence_bucket *bucket)
{
    double pilots = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        pilots += bucket->lines[QPROF_PILOT(pilot)];
    return pilots;
}

static void add_scaled(struct qprof_evidence_bucket *into, const struct qprof_evidence_bucket *from,
                       double part)
{
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        into->lines[slice] += (float)part * from->lines[slice];
    into->accesses += part * from->accesses;
    into->cycle_variance += part * from->cycle_variance;
    into->guessed |= from->guessed;
}

static struct qprof_evidence_bucket sum_of_buckets(const struct qprof_evidence *evidence)
{
    struct qprof_evidence_bucket sum = {0};
    for (unsigned i = 0; i < QPROF_BUCKETS; i++)
        add_scaled(&sum, &evidence->bucket[i], 1);
    return sum;
}

static struct qprof_evidence_bucket bucket_of(const struct qprof_window *window, unsigned flow)
{
    struct qprof_evidence_bucket bucket = {.accesses = (double)window->accesses,
                                           .guessed = window->level[flow].guessed};
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        bucket.lines[slice] = (float)window->level[flow].lines[slice];
    return bucket;
}

/* What each slice of a sample has beyond its share in `model`, or with NULL, beyond an equal share. */
static struct qprof_evidence_bucket excess_over(const struct qprof_evidence_bucket *sample,
                                                const struct qprof_evidence_bucket *model)
{
    struct qprof_evidence_bucket excess = {0};
    double total = total_of(sample);
    double model_total = model ? total_of(model) : 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++) {
        double share = model_total > 0 ? model->lines[slice] / model_total : 1.0 / QPROF_SLICES;
        excess.lines[slice] = (float)(sample->lines[slice] - share * total);
    }
    return excess;
}

/* Of the errors that two excesses cause in the scaled pilots. Any four slices could have been the pilots, so
 * all of them tell. */
static double covariance(const struct qprof_evidence_bucket *one, const struct qprof_evidence_bucket *other)
{
    double products = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        products += (double)one->lines[slice] * other->lines[slice];
    return SCALING_GAIN * products / (QPROF_SLICES - 1);
}

/* The variance that a sample's excess implies, or a quarter of the real pilots' squared error if that is
 * more. */
static double scatter_about(const struct qprof_evidence_bucket *sample,
                            const struct qprof_evidence_bucket *model)
{
    struct qprof_evidence_bucket excess = excess_over(sample, model);
    return qprof_max(covariance(&excess, &excess),
                     qprof_square(QPROF_SLICES_PER_PILOT * pilots_of(&excess)) / 4);
}

/* The variance of the buckets' sum, given that of one. Where traffic goes round the slices, what one bucket
 * has too much of, the next lacks; where it drifts, they err alike. */
static double noise_of_sum(const struct qprof_evidence *evidence, const struct qprof_evidence_bucket *sum,
                           double of_one)
{
    double noise = QPROF_BUCKETS * of_one;
    struct qprof_evidence_bucket before =
        excess_over(&evidence->bucket[evidence->closed % QPROF_BUCKETS], sum);
    for (unsigned i = 1; i < QPROF_BUCKETS; i++) {
        struct qprof_evidence_bucket next =
            excess_over(&evidence->bucket[(evidence->closed + i) % QPROF_BUCKETS], sum);
        noise += 2 * (covariance(&before, &next) + of_one / QPROF_BUCKETS);
        before = next;
    }
    return qprof_max(noise, of_one);
}

/* The pilots' share of the sample is shrunk towards an even one, by a `shrinkage` of 0 (not at all) to 1. */
static struct qprof_rule rule_of(const struct qprof_evidence_bucket *sample, double shrinkage)
{
    double total = total_of(sample);
    double fair = total / QPROF_SLICES_PER_PILOT;
    double pilots = fair + (1 - shrinkage) * (pilots_of(sample) - fair);
    double scale = total > 0 ? total / qprof_max(pilots, total / MAX_SCALE) : QPROF_SLICES_PER_PILOT;
    struct qprof_rule rule = {
        .scale = scale,
        .rate = total / sample->accesses,
        .bias = fabs(total - scale * pilots) / sample->accesses,
    };
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        rule.pilot_share[pilot] =
            shrinkage * fair / QPROF_PILOTS + (1 - shrinkage) * sample->lines[QPROF_PILOT(pilot)];
    return rule;
}

static double gain_of(const struct qprof_rule *rule)
{
    return qprof_square(qprof_max(rule->scale / QPROF_SLICES_PER_PILOT, 1));
}

/* A shrinkage estimator: the share shrinks by the part of the slices' unevenness that noise explains. Guessed
 * contents can be wrong in the same way each time, so what those show shrinks fully, and counts as bias. */
static struct qprof_rule rule_from(const struct qprof_evidence *evidence)
{
    struct qprof_evidence_bucket sum = sum_of_buckets(evidence);
    double of_one = 0;
    for (unsigned i = 0; i < QPROF_BUCKETS; i++)
        of_one += scatter_about(&evidence->bucket[i], &sum) / (QPROF_BUCKETS - 1);
    double noise = noise_of_sum(evidence, &sum, of_one);
    double unevenness = scatter_about(&sum, NULL);
    double shrinkage = unevenness > noise ? noise / unevenness : 1;
    double squared_bias = qprof_min(unevenness, qprof_max(1 - shrinkage, min_bias_share) * noise);
    if (sum.guessed)
        squared_bias = qprof_max(squared_bias, (1 - shrinkage) * unevenness);
    struct qprof_rule rule = rule_of(&sum, sum.guessed ? 1 : shrinkage);
    rule.bias += sqrt(gain_of(&rule) * squared_bias) / sum.accesses;
    rule.bias += fragile_share * fabs(1 - QPROF_SLICES_PER_PILOT / rule.scale) * rule.rate;
    rule.variance = gain_of(&rule) * noise / sum.accesses;
    rule.cycle_variance = gain_of(&rule) * sum.cycle_variance / sum.accesses;
    return rule;
}

struct qprof_fit qprof_evidence_judge(struct qprof_evidence *evidence, const struct qprof_window *window,
                                      unsigned flow, double tolerated)
{
    if (evidence->closed == 0)
        return (struct qprof_fit){0};
    const struct qprof_rule *rule = &evidence->rule;
    struct qprof_evidence_bucket seen = bucket_of(window, flow);
    struct qprof_evidence_bucket sum = sum_of_buckets(evidence);
    double chance = QPROF_SLICES_PER_PILOT * total_of(&seen);
    double scatter = scatter_about(&seen, &sum);
    double max = evidence->max_scatter * qprof_square(seen.accesses) + chance;
    evidence->max_scatter =
        qprof_max(scatter_memory * evidence->max_scatter, scatter / qprof_square(seen.accesses));
    double usual = qprof_square(rule->bias * seen.accesses) + rule->variance * seen.accesses +
                   rule->cycle_variance + chance;
    double miss = fabs(rule->scale * pilots_of(&seen) - total_of(&seen));
    /* After an alarm, one standard deviation makes a misfit, if an even share fits far better. */
    bool evened = window->alarm_delay > 0 && miss > tolerated + sqrt(usual) &&
                  fabs(QPROF_SLICES_PER_PILOT * pilots_of(&seen) - total_of(&seen)) < miss / 2;
    if (rule->scale == 0 ||
        (!evened && qprof_max(miss, sqrt(scatter) / 2) <= tolerated + UNLIKELY * sqrt(usual)))
        return (struct qprof_fit){0};
    evidence->trusted_from = evidence->closed + 2;
    return (struct qprof_fit){scatter > qprof_square(UNLIKELY) * max, miss};
}

void qprof_evidence_restart(struct qprof_evidence *evidence)
{
    *evidence = (struct qprof_evidence){.max_scatter = evidence->max_scatter};
}

static double follow_excess(struct qprof_evidence *evidence, const struct qprof_evidence_bucket *seen,
                            double memory)
{
    struct qprof_evidence_bucket sum = sum_of_buckets(evidence);
    struct qprof_evidence_bucket excess = excess_over(seen, &sum);
    add_scaled(&excess, &evidence->excess, memory);
    evidence->excess = excess;
    return covariance(&excess, &excess);
}

static void take_in(struct qprof_evidence *evidence, struct qprof_evidence_bucket seen, double longest_bucket)
{
    evidence->accesses += seen.accesses;
    evidence->since_closed += seen.accesses;
    double length = qprof_max(qprof_min(evidence->accesses / BUCKET_SHARE, longest_bucket), seen.accesses);
    double part = qprof_min(evidence->since_closed / length, 1);
    seen.cycle_variance = seen.accesses * follow_excess(evidence, &seen, 1 - seen.accesses / length);
    add_scaled(&evidence->closing, &seen, 1 - part);
    add_scaled(&evidence->opening, &seen, part);
    if (part < 1)
        return;
    evidence->bucket[evidence->closed++ % QPROF_BUCKETS] = evidence->closing;
    evidence->closing = evidence->opening;
    memset(&evidence->opening, 0, sizeof evidence->opening);
    evidence->since_closed = 0;
    if (evidence->closed >= QPROF_BUCKETS)
        evidence->rule = rule_from(evidence);
}

void qprof_evidence_add(struct qprof_evidence *evidence, const struct qprof_window *window, unsigned flow,
                        double longest_bucket)
{
    take_in(evidence, bucket_of(window, flow), longest_bucket);
}

void qprof_evidence_add_like(struct qprof_evidence *evidence, const struct qprof_evidence *model,
                             double accesses, double window)
{
    struct qprof_evidence_bucket sum = sum_of_buckets(model);
    struct qprof_evidence_bucket like = {0};
    add_scaled(&like, &sum, window / sum.accesses);
    for (int64_t windows = (int64_t)(accesses / window); windows > 0; windows--)
        take_in(evidence, like, INFINITY);
}

bool qprof_evidence_is_sparse(const struct qprof_evidence *evidence)
{
    struct qprof_evidence_bucket sum = sum_of_buckets(evidence);
    double min = total_of(&sum) / (QPROF_SLICES * IDLE_SHARE);
    unsigned idle = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        idle += sum.lines[slice] < min;
    return min >= 1 && idle >= SPARSE_SLICES;
}
