/* One level's budget for one piece of code: the error that its estimates may have, against the error that
 * its traffic can bear. Traffic is in lines. */
#pragma once

#include "cache/sample/evidence.h"

enum {
    QPROF_DOUBTED_DEVIATIONS = 2 /* a sleep ends when as many no longer fit in the allowance */
};

/* Accesses whose traffic was estimated from the pilots' by one rule. */
struct qprof_stretch {
    double accesses, estimate;
    int64_t pilot[QPROF_PILOTS];
};

/* Empty when zeroed. */
struct qprof_budget {
    double allowance;
    double bias, variance; /* of the closed stretches: biases add up, and so do variances */
    struct qprof_stretch open;
};

/* In lines. The fixed part of the tolerance is kept in reserve. */
static inline double qprof_tolerance_of(double lines, double l1_bytes)
{
    return qprof_tolerance(lines * QPROF_LINE_BYTES, l1_bytes) / QPROF_LINE_BYTES;
}

/* Add the open stretch's errors, as its rule is about to change. */
void qprof_budget_close(struct qprof_budget *budget, const struct qprof_rule *rule);

/* The root mean square error of all estimates in sum, with `variance` on top. */
double qprof_budget_deviation(const struct qprof_budget *budget, const struct qprof_rule *rule,
                              double variance);

bool qprof_budget_is_spent(const struct qprof_budget *budget, const struct qprof_rule *rule);

/* The longest sleep within these limits, in accesses, during which the code could end and still be within the
 * tolerance; or 0. */
double qprof_budget_sleep(const struct qprof_budget *budget, const struct qprof_rule *rule, double shortest,
                          double longest, double bytes_per_access);
