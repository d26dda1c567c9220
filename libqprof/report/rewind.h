#ifndef QPROF_REPORT_REWIND_H
#define QPROF_REPORT_REWIND_H

#include "report/report.h"

/* Make a row's figures those of its calls up to `checkpoint`. What a checkpoint does not record keeps its
 * proportion to something that it does, as flops_dp to flops. */
void qprof_rewind_figures(double figure[QPROF_FIGURE_COUNT], const struct qprof_checkpoint *checkpoint);

#endif
