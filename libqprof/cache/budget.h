/* One level's account for one piece of code: the error that its estimates may have, against the error that
 * its traffic can bear. Traffic is in lines. */
#ifndef QPROF_CACHE_BUDGET_H
#define QPROF_CACHE_BUDGET_H

#include "cache/evidence.h"

enum {
    QPROF_DOUBTED_DEVIATIONS = 2 /* a sleep ends when as many no longer fit in the allowance */
};

/* Accesses whose traffic was told from the pilots' by one rule. */
struct qprof_stretch {
    double accesses, estimate;
    int64_t pilot[QPROF_PILOTS];
    struct qprof_probes probes;
};

/* Empty when zeroed. */
struct qprof_budget {
    double allowance;
    double lasting, variance; /* errors that add up, and errors that partly cancel */
    struct qprof_stretch open;
};

/* The error that users are promised: 2% of a level's traffic, and 0.1% of L1 bytes. */
static inline double qprof_tolerance_of(double lines, double l1_bytes)
{
    return 0.02 * lines + 0.001 * l1_bytes / QPROF_LINE_BYTES;
}

/* Book the open stretch's errors, as its rule is about to change. */
void qprof_budget_close(struct qprof_budget *budget, const struct qprof_rule *rule);

/* The standard deviation of all estimates in sum, with `variance` on top. */
double qprof_budget_deviation(const struct qprof_budget *budget, const struct qprof_rule *rule,
                              double variance);

bool qprof_budget_is_spent(const struct qprof_budget *budget, const struct qprof_rule *rule);

/* The longest sleep within these limits, in accesses, during which the code could end and still be within the
 * tolerance; or 0. */
double qprof_budget_sleep(const struct qprof_budget *budget, const struct qprof_rule *rule, double shortest,
                          double longest, double bytes_per_access);

#endif
