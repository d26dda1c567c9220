/* For how long one piece of code may sleep: for as long as the errors that its rules are expected to make
 * stay within the tolerance. Traffic is in lines. */
#ifndef QPROF_CACHE_FORECAST_H
#define QPROF_CACHE_FORECAST_H

#include "cache/rules.h"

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

/* Whether the pilots have drifted so far apart in this sleep that it should end. */
bool qprof_forecast_is_failing(const struct qprof_forecast *forecast, const struct qprof_window *window);

/* How far all estimates of a level may be off in sum, with those of a window that is still open. */
double qprof_forecast_doubt(const struct qprof_forecast *forecast, const struct qprof_window *window,
                            unsigned flow);

#endif
