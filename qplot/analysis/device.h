/* Rows that ran on a GPU: its roofs, the link to its host, and the one cause that the host can see. */
#pragma once

#include "qplot/analysis/analysis.h"

/* Steps of qplot_analyse() for such rows. The first comes before any figure is read,
 * the second after the levels, and the third in place of the usual diagnosis. */
void qplot_take_device_roofs(struct qplot_codelet *codelet, const struct qprof_machine *device);
void qplot_read_device_traffic(struct qplot_codelet *codelet);
void qplot_diagnose_transfers(struct qplot_analysis *analysis);
