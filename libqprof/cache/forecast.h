/* How to tell one piece of code's traffic from the pilots' alone, and for how long that is safe. Both are
 * learnt from windows, in which all slices are modelled. Traffic is in lines. */
#ifndef QPROF_CACHE_FORECAST_H
#define QPROF_CACHE_FORECAST_H

#include "cache/model.h"
#include "cache/pilots.h"
#include "cache/profile.h"

/* A window, and the sleep before it. */
struct qprof_window {
    int64_t accesses, slept;
    double bytes_per_access;
    bool ends_call; /* it ends at a marker */
    struct qprof_level_window {
        double total;
        double pilots, twins, others;
        int64_t lines[QPROF_SLICES]; /* with the twins in the pilots' places, so that all have slept alike */
        double slept_total;
        int64_t slept_pilot[QPROF_PILOTS];
    } level[QPROF_CACHE_LEVELS];
};

struct qprof_level_forecast {
    /* Means over the windows. */
    struct qprof_profile profile;
    struct qprof_evidence evidence;
    double variance; /* of the total rate */

    /* For traffic that moves from slice to slice and evens out only over many windows: the means over the
     * earlier and the later of them, and what their agreement has shown. */
    struct qprof_profile earlier, later;
    struct qprof_rule long_rule;

    struct qprof_rule rule;             /* for the next sleep */
    struct qprof_error window_error;    /* how far that may be off in a single window */
    double doubt;                       /* for each access of that sleep */
    double past_lasting, past_variance; /* what all earlier sleep may have cost */
    double allowance;                   /* the error that all earlier traffic can bear */
};

/* Knows nothing when zeroed. */
struct qprof_forecast {
    /* Since the code last changed its ways. */
    unsigned windows;
    double accesses; /* awake or not */
    double earlier_accesses, later_accesses;
    bool starts_at_call;

    struct qprof_level_forecast level[QPROF_CACHE_LEVELS];
    int64_t sleep; /* the accesses that may pass before the next window */
};

/* Learn from a window. Returns false, and starts afresh, if it was far from what was foretold; `miss` is
 * then how far, for each access. */
bool qprof_forecast_learn(struct qprof_forecast *forecast, const struct qprof_window *window,
                          double miss[QPROF_CACHE_LEVELS]);

#endif
