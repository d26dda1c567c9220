/* The parts of a report's page. A row's rank ties together its card, its marks and its lines in the tables.
 */
#pragma once

#include "qplot/import/call_tree.h"
#include "qplot/present/columns.h"

/* All that is known of one row. */
void qplot_html_card(FILE *out, const struct qplot_call_tree *tree, const struct qplot_codelet *codelet,
                     const char *name, bool open);

/* The same in a few lines. */
void qplot_html_summary(FILE *out, const struct qplot_call_tree *tree, const struct qplot_codelet *codelet,
                        const char *name);

void qplot_html_call_tree(FILE *out, const struct qplot_call_tree *tree,
                          const struct qplot_analysis *analysis);

bool qplot_has_arrays(const struct qplot_selection *selection);

/* A table of each row's busiest arrays; with `named`, the rows are named too. */
void qplot_html_arrays(FILE *out, const struct qplot_selection *selection, bool named);
