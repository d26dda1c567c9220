/* Building, timing, checking and tracing one variant. */
#ifndef QPLOT_SWEEP_TRIAL_H
#define QPLOT_SWEEP_TRIAL_H

#include "qplot/sweep/sweep.h"

/* Build it and run it up to `repeats` times, setting its status and times. Returns 0 however the variant
 * fared, or a negative errno for a mistake that every variant would meet. */
int qplot_time_variant(struct qplot_sweep *sweep, struct qplot_variant *variant, long repeats,
                       struct qprof_error *error);

/* Build it again, trace it and save its report as NAME.csv in the sweep's folder. A failure is a warning. */
void qplot_trace_variant(struct qplot_sweep *sweep, struct qplot_variant *variant, const char *name);

#endif
