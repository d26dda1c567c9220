/* The data that a row works on, and the calls that lead to it, each in a line of at most `columns` (0: any).
 * The caller frees the text, which is "" if the report does not say. */
#pragma once

#include "qplot/analysis/analysis.h"
#include "qplot/import/call_tree.h"

/* "x 67%, y 33% of its RAM bytes". With no limit, each array has the lines that allocated it. */
char *qplot_describe_arrays(const struct qplot_codelet *codelet, size_t columns);

/* "main > solve > sweep", outermost first, for the path with most of its time. */
char *qplot_describe_callers(const struct qplot_call_tree *tree, const struct qplot_codelet *codelet,
                             size_t columns);

/* Whether the path is the outermost that belongs to some row; what is inlined in a loop has its row too. */
bool qplot_starts_row(const struct qplot_path *path);
