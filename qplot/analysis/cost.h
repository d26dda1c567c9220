/* The least time that work can take under a set of roofs. */
#pragma once

#include "qplot/analysis/analysis.h"

enum {
    QPLOT_TERM_COUNT = QPLOT_BOUND_COMPUTE + 1
};

/* Seconds for each level's traffic and for the arithmetic, by enum qplot_bound. NAN where unknown. */
struct qplot_cost {
    double seconds[QPLOT_TERM_COUNT];
};

/* The peak in GFLOP/s for the codelet's mix of precisions. `kind` is a double-precision ceiling. */
double qplot_mixed_peak(const struct qplot_codelet *codelet, const struct qprof_roofs *roofs,
                        enum qprof_ceiling kind);

/* With all arithmetic at the peak, as the roofline has it. */
struct qplot_cost qplot_roof_cost(const struct qplot_codelet *codelet, const struct qprof_roofs *roofs);

/* With arithmetic that is known to be scalar at the scalar peak. */
struct qplot_cost qplot_cost_as_compiled(const struct qplot_codelet *codelet,
                                         const struct qprof_roofs *roofs);

/* The index of the greatest known value, a tie going to the later; QPLOT_BOUND_UNKNOWN if none is above 0. */
enum qplot_bound qplot_greatest(const double *values, int count);

/* The greatest term, or NAN. */
double qplot_longest(const struct qplot_cost *cost);
