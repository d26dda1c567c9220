/* The ways in which an analysis is shown to people: as text, as pictures and as a page. */
#pragma once

#include "qplot/present/columns.h"
#include "qplot/render/gallery.h"

/* The first `top` of the selection. `detailed` adds all that is known of each. */
void qplot_print_analysis(FILE *out, const struct qplot_selection *selection, size_t top, bool detailed);

/* Every picture that the figures allow. `level` is as in struct qplot_present_options. */
void qplot_draw_analysis(struct qplot_gallery *gallery, const struct qplot_selection *selection,
                         unsigned level);

/* Needs a rendered gallery. Returns 0 or a negative errno. */
int qplot_write_page(const struct qplot_gallery *gallery, const struct qplot_selection *selection,
                     struct qprof_error *error);

/* Print each line of `lines` as a paragraph that starts with `lead`, and free them. */
void qplot_print_lines(FILE *out, const char *lead, char *lines);

/* The pictures besides the rooflines. Each adds nothing if it would have nothing to show. */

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
