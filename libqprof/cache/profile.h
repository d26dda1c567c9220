/* How one level's traffic is spread over the slices, and so how well the pilots stand for them all. */
#ifndef QPROF_CACHE_PROFILE_H
#define QPROF_CACHE_PROFILE_H

#include "cache/pilots.h"

enum {
    /* Pilots with a smaller share than this implies say too little about the other slices. */
    QPROF_LARGEST_SCALE = 64,
    /* From the variance among slices to that of the scaled pilots about the total. */
    QPROF_SCALING_GAIN = QPROF_SLICES * (QPROF_SLICES_PER_PILOT - 1),
};

/* Lines for each access, by slice. */
struct qprof_profile {
    float rate[QPROF_SLICES];
};

/* The error of an estimate, in lines for each access slept, by how it adds up. */
struct qprof_error {
    double lasting;  /* a deviation that stays the same from one sleep to the next */
    double drifting; /* a deviation that may last for one whole sleep */
    double random;   /* a variance: it is new for each access */
    double at_ends;  /* a variance for each sleep, from the parts of cycles at its ends */
};

/* A flow is estimated as `scale` times the pilots' lines and `rate` for each access. One of them is 0. */
struct qprof_rule {
    double scale, rate;
    struct qprof_error error;
};

/* What is known of a profile that is the mean of some samples. */
struct qprof_evidence {
    double samples;
    double accesses; /* in a sample */
    double scatter;  /* the variance of a slice in one sample about the truth */
    double passing;  /* the part of it that is new in each sample, times the sample's accesses */
    double total; /* the true rate of all slices: woken ones may have missed more or less than they should */
};

static inline double qprof_square(double x)
{
    return x * x;
}

static inline double qprof_larger(double a, double b)
{
    return a > b ? a : b;
}

static inline double qprof_smaller(double a, double b)
{
    return a < b ? a : b;
}

double qprof_profile_mean(const struct qprof_profile *profile);
double qprof_profile_pilots(const struct qprof_profile *profile); /* their sum */

/* The variance among slices. */
double qprof_profile_unevenness(const struct qprof_profile *profile);

/* The scatter that a new sample shows against the mean of `samples` earlier ones, apart from its size. */
double qprof_profile_scatter(const struct qprof_profile *sample, const struct qprof_profile *mean,
                             double samples);

/* Move the mean by this fraction of the way to the sample. */
void qprof_profile_blend(struct qprof_profile *mean, const struct qprof_profile *sample, double fraction);

/* Whether many slices have next to nothing. */
bool qprof_profile_is_sparse(const struct qprof_profile *profile);

/* How far the sum of the pilots' lines may be from their due, to judge by how far their shares of it are from
 * those in the profile, or with NULL, from equal shares. */
double qprof_pilots_deviation(const int64_t lines[QPROF_PILOTS], const struct qprof_profile *profile);

/* Scale up the pilots by their share of the profile. */
struct qprof_rule qprof_scaling_rule(const struct qprof_profile *profile,
                                     const struct qprof_evidence *evidence);

/* The part of the error over a sleep that is independent of other sleeps', and the whole. */
double qprof_error_variance(const struct qprof_error *error, double accesses);
double qprof_error_deviation(const struct qprof_error *error, double accesses);

#endif
