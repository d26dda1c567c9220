#include "cache/profile.h"

#include <math.h>

static const double least_share = (double)QPROF_SLICES_PER_PILOT / QPROF_LARGEST_SCALE;

/* Unevenness this far below the noise cannot be ruled out with 64 slices. */
static const double least_belief = 0.1;

double qprof_profile_mean(const struct qprof_profile *profile)
{
    double sum = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        sum += profile->rate[slice];
    return sum / QPROF_SLICES;
}

double qprof_profile_pilots(const struct qprof_profile *profile)
{
    double sum = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        sum += profile->rate[QPROF_PILOT(pilot)];
    return sum;
}

/* The variance among slices of a - factor * b. */
static double variance_of(const struct qprof_profile *a, double factor, const struct qprof_profile *b)
{
    double mean = qprof_profile_mean(a) - factor * qprof_profile_mean(b);
    double sum = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        sum += qprof_square(a->rate[slice] - factor * b->rate[slice] - mean);
    return sum / (QPROF_SLICES - 1);
}

double qprof_profile_unevenness(const struct qprof_profile *profile)
{
    return variance_of(profile, 0, profile);
}

double qprof_profile_scatter(const struct qprof_profile *sample, const struct qprof_profile *mean,
                             double samples)
{
    double usual = qprof_profile_mean(mean);
    double factor = usual > 0 ? qprof_smaller(qprof_profile_mean(sample) / usual, samples + 1) : 0;
    return variance_of(sample, factor, mean) / (1 + qprof_square(factor) / samples);
}

void qprof_profile_blend(struct qprof_profile *mean, const struct qprof_profile *sample, double fraction)
{
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        mean->rate[slice] += (sample->rate[slice] - mean->rate[slice]) * (float)fraction;
}

bool qprof_profile_is_sparse(const struct qprof_profile *profile)
{
    double least = least_share * qprof_profile_mean(profile);
    unsigned idle = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
        idle += profile->rate[slice] < least;
    return idle > QPROF_SLICES / 4;
}

double qprof_pilots_deviation(const int64_t lines[QPROF_PILOTS], const struct qprof_profile *profile)
{
    double shares = profile ? qprof_profile_pilots(profile) : 0;
    double seen = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        seen += (double)lines[pilot];
    double squares = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++) {
        double share = shares > 0 ? profile->rate[QPROF_PILOT(pilot)] / shares : 1.0 / QPROF_PILOTS;
        squares += qprof_square((double)lines[pilot] - seen * share);
    }
    return sqrt(squares * QPROF_PILOTS / (QPROF_PILOTS - 1));
}

/* Only as much of the profile's unevenness is believed as the noise in it does not explain. */
struct qprof_rule qprof_scaling_rule(const struct qprof_profile *profile,
                                     const struct qprof_evidence *evidence)
{
    double mean = qprof_profile_mean(profile);
    if (mean <= 0)
        return (struct qprof_rule){.scale = QPROF_SLICES_PER_PILOT};
    double pilots = qprof_profile_pilots(profile) / QPROF_PILOTS;
    double noise = evidence->scatter / evidence->samples;
    double unevenness = qprof_profile_unevenness(profile);
    double belief = unevenness > noise ? 1 - noise / unevenness : 0;
    double share = 1 + belief * (pilots / mean - 1);
    double unseen = qprof_larger(0, 1 - share / least_share) * evidence->total;
    share = qprof_larger(share, least_share);

    double truth = qprof_smaller(evidence->total / (mean * QPROF_SLICES), 2);
    double gain = qprof_square(truth / share) * QPROF_SCALING_GAIN;
    double passing = qprof_smaller(evidence->scatter, evidence->passing / evidence->accesses);
    return (struct qprof_rule){
        .scale = QPROF_SLICES_PER_PILOT / share,
        .error = {.lasting = sqrt(gain * qprof_larger(belief, least_belief) * noise) + unseen,
                  .drifting = sqrt(gain * (evidence->scatter - passing)),
                  .random = gain * passing * evidence->accesses},
    };
}

double qprof_error_variance(const struct qprof_error *error, double accesses)
{
    return qprof_square(error->drifting * accesses) + error->random * accesses +
           (accesses > 0 ? error->at_ends : 0);
}

double qprof_error_deviation(const struct qprof_error *error, double accesses)
{
    return sqrt(qprof_square(error->lasting * accesses) + qprof_error_variance(error, accesses));
}
