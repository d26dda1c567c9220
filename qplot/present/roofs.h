/* The roofs of a roofline, as lines on its chart. */
#ifndef QPLOT_PRESENT_ROOFS_H
#define QPLOT_PRESENT_ROOFS_H

#include "machine/roofs.h"
#include "qplot/render/series.h"

/* The ceilings to show; the others are NAN. `precisions` has bit 0 for double and bit 1 for single. */
struct qprof_roofs qplot_shown_roofs(const struct qprof_roofs *roofs, unsigned levels, unsigned precisions);

/* Widen the axes to show each roof and where it meets the peak. */
void qplot_fit_roofs(struct qplot_chart *chart, const struct qprof_roofs *shown);

void qplot_plot_roofs(struct qplot_plot *plot, const struct qprof_roofs *shown);

/* Call this once the points have their room. */
void qplot_label_roofs(struct qplot_chart *chart, const struct qprof_roofs *shown);

#endif
