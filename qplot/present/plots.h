/* The pictures of one report, besides its rooflines. Each adds nothing if it would have nothing to show. */
#ifndef QPLOT_PRESENT_PLOTS_H
#define QPLOT_PRESENT_PLOTS_H

#include "qplot/present/columns.h"
#include "qplot/render/gallery.h"

/* GB/s against GFLOP/s, with rays of equal bytes per flop. */
void qplot_draw_qplot(struct qplot_gallery *gallery, const struct qplot_selection *selection,
                      const char *caption);

void qplot_draw_saturation(struct qplot_gallery *gallery, const struct qplot_selection *selection,
                           const char *caption);
void qplot_draw_buckets(struct qplot_gallery *gallery, const struct qplot_selection *selection,
                        const char *caption);

/* The whole program's speed-up as one region after another is improved. */
void qplot_draw_speedup(struct qplot_gallery *gallery, const struct qplot_selection *selection,
                        const char *caption);

#endif
