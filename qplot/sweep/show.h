/* A sweep's results: tables, findings, pictures and the page. */
#pragma once

#include "qplot/render/gallery.h"
#include "qplot/render/table.h"
#include "qplot/sweep/sweep.h"

/* Print the results, and write them with pictures and a page to the sweep's folder. Returns 0 or a negative
 * errno. */
int qplot_show_sweep(const struct qplot_sweep *sweep, struct qprof_error *error);

/* Where a table goes. */
struct qplot_table_target {
    FILE *out;
    enum qplot_format format;
    bool html;
};

struct qplot_table *qplot_start_table(struct qplot_table_target target, const struct qplot_column *columns,
                                      size_t count);

/* A table with a row for each variant. `rank` may be NAN. */
struct qplot_table *qplot_ranking_begin(const struct qplot_sweep *sweep, struct qplot_table_target target);
void qplot_ranking_add(struct qplot_table *table, const struct qplot_sweep *sweep,
                       const struct qplot_variant *variant, double rank);

/* The ranking, and for people the counts of the traced variants. */
void qplot_ranking_write(const struct qplot_sweep *sweep, struct qplot_table_target target);

/* Sentences, with one subject a line. The caller frees them. */
char *qplot_ranking_findings(const struct qplot_sweep *sweep);

void qplot_ranking_draw(const struct qplot_sweep *sweep, struct qplot_gallery *gallery, const char *caption);
