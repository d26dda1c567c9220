/* How to tell one piece of code's traffic from the pilots' alone, and for how long that is safe. Both are
 * learnt from windows, in which all slices are modelled. Traffic is in lines. */
#ifndef QPROF_CACHE_FORECAST_H
#define QPROF_CACHE_FORECAST_H

#include "cache/event.h"
#include "cache/model.h"

struct qprof_window {
    int64_t accesses;
    double bytes_per_access;
    double total[QPROF_FLOWS];
    double pilots[QPROF_CACHE_LEVELS];
    /* By slice, with the twins in the pilots' places so that all have slept alike. */
    int32_t lines[QPROF_CACHE_LEVELS][QPROF_SLICES];
};

/* The error of a rule for each access slept, by how it adds up. */
struct qprof_error {
    double lasting;  /* a deviation that stays the same from one sleep to the next */
    double drifting; /* a deviation that may last for one whole sleep */
    double random;   /* a variance: it is new for each access */
};

struct qprof_level_forecast {
    /* Means over the windows, for one access. */
    float profile[QPROF_SLICES];
    double scatter;  /* the variance of a slice about the profile */
    double chance;   /* what that would be if lines moved at random */
    double variance; /* of the total */

    struct qprof_error error;
    double past_lasting, past_variance; /* what all earlier sleep may have cost */
    double allowance;                   /* the error that all earlier traffic can bear */
};

/* Knows nothing when zeroed. */
struct qprof_forecast {
    unsigned windows; /* since the code last changed its ways */
    int64_t accesses; /* likewise, awake or not */
    double mean[QPROF_FLOWS];
    struct qprof_level_forecast level[QPROF_CACHE_LEVELS];

    /* While asleep, each flow is `scale` times the pilots' and `rate` for each access. One of them is 0. */
    double scale[QPROF_FLOWS], rate[QPROF_FLOWS];
    double doubt[QPROF_CACHE_LEVELS]; /* for each access */
    int64_t sleep;                    /* the accesses that may pass before the next window */
};

/* Learn from a window that followed `slept` accesses. Returns false, and starts afresh, if the window was
 * far from what was foretold; `miss` is then how far, for each access. */
bool qprof_forecast_learn(struct qprof_forecast *forecast, const struct qprof_window *window, int64_t slept,
                          double miss[QPROF_CACHE_LEVELS]);

#endif
