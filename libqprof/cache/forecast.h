/* How to tell one piece of code's traffic from the pilots' alone, and for how long that is safe. Both are
 * learnt from windows, in which all slices are modelled. Traffic is in lines. */
#ifndef QPROF_CACHE_FORECAST_H
#define QPROF_CACHE_FORECAST_H

#include "cache/longrun.h"
#include "cache/window.h"

struct qprof_level_forecast {
    unsigned windows; /* since the traffic last changed its ways */

    /* Means over those windows. */
    struct qprof_profile profile;
    struct qprof_evidence evidence;
    double variance;     /* of the total rate */
    double recent_total; /* the rate in the windows that the scatter was measured in */

    /* The last few, for traffic that changes slowly, and how far they have been from the next. */
    struct qprof_profile recent;
    double recent_scatter;

    struct qprof_long_run long_run;
    bool uneven;   /* the pilots might be far from typical, so that a change of addresses could matter */
    bool restless; /* only the long run can make a good rule */

    struct qprof_rule rule;             /* for the next sleep */
    struct qprof_error window_error;    /* how far that may be off in a single window */
    double past_lasting, past_variance; /* what all earlier sleep may have cost */
    double unexplained;                 /* and what changes in the middle of it may have */
    struct qprof_slept {
        double accesses, pilots, total, lasting;
    } slept;          /* since the traffic last changed its ways */
    double allowance; /* the error that all earlier traffic can bear */
};

/* Knows nothing when zeroed. */
struct qprof_forecast {
    double accesses;       /* awake or not, since any level changed its ways */
    unsigned cold_windows; /* in a row, each straight after a sleep */
    bool unbroken;         /* there has been no sleep since the last window that was learnt from */
    struct qprof_level_forecast level[QPROF_CACHE_LEVELS];
    int64_t sleep; /* the accesses that may pass before the next window */
};

/* Learn from a window, and perhaps correct its totals. Returns false if it was far from what was foretold;
 * those levels then start afresh. */
bool qprof_forecast_learn(struct qprof_forecast *forecast, struct qprof_window *window);

/* How far all estimates of a level may be off in sum, with those of a window that is still open. */
double qprof_forecast_doubt(const struct qprof_forecast *forecast, const struct qprof_window *window,
                            unsigned flow);

#endif
