/* How to tell one level's traffic from the pilots' alone, and how well, as learnt from windows. */
#ifndef QPROF_CACHE_RULES_H
#define QPROF_CACHE_RULES_H

#include "cache/longrun.h"
#include "cache/window.h"

/* What users are promised: 2% of a level's traffic, and 0.1% of L1 bytes. */
#define QPROF_TRAFFIC_TOLERANCE 0.02
#define QPROF_L1_TOLERANCE 0.001

/* This many standard deviations of the error have to fit in that. */
#define QPROF_PLANNED_DEVIATIONS 3.5

enum {
    QPROF_FIRST_WINDOWS = 4, /* before there is a rule */
    QPROF_REMEMBERED_WINDOWS = 128,
};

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

/* The error that is tolerated, in lines for each access. */
static inline double qprof_tolerance_of(double lines_per_access, const struct qprof_window *window)
{
    return QPROF_TRAFFIC_TOLERANCE * lines_per_access +
           QPROF_L1_TOLERANCE * window->bytes_per_access / QPROF_LINE_BYTES;
}

/* Take in a window, and choose the rule that is best for the next `span` accesses. `unbroken` says that there
 * has been no sleep since the last window taken in. */
void qprof_rules_learn(struct qprof_level_forecast *level, const struct qprof_window *window, unsigned flow,
                       bool unbroken, double span);

#endif
