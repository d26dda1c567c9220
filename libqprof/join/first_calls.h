#ifndef QPROF_JOIN_FIRST_CALLS_H
#define QPROF_JOIN_FIRST_CALLS_H

#include "report/report.h"

/* Make a row's figures those of its calls up to `checkpoint`. What a checkpoint does not record keeps its
 * proportion to something that it does, as flops_dp to flops. */
void qprof_keep_first_calls(double figure[QPROF_FIGURE_COUNT], const struct qprof_checkpoint *checkpoint);

#endif
