/* The three ways in which qplot_present() shows an analysis to people. */
#ifndef QPLOT_PRESENT_OUTPUTS_H
#define QPLOT_PRESENT_OUTPUTS_H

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

#endif
