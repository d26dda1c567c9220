/* The data that a row works on, and the calls that lead to it, each in a line of at most `columns` (0: any).
 * The caller frees the text, which is "" if the report does not say. */
#pragma once

#include "qplot/analysis/analysis.h"
#include "qplot/import/call_tree.h"

/* "x (grid.c:12) 67%, y 33% of its RAM traffic". */
char *qplot_describe_arrays(const struct qplot_codelet *codelet, size_t columns);

/* "main > solve > sweep", outermost first, for the path with most of its time. */
char *qplot_describe_callers(const struct qplot_call_tree *tree, const struct qplot_codelet *codelet,
                             size_t columns);
