/* Which row of one report is which row of another. Regions go by name. A loop's name has its line, which any
 * edit moves, so loops go by their function, nesting, source text and work. */
#pragma once

#include "report/report.h"

/* For each row of `before`, its row in `after` or NULL. The caller frees the array. */
const struct qprof_row **qplot_match_rows(const struct qprof_report *before,
                                          const struct qprof_report *after);

/* Whether two loop rows are of one function, as run in one region. */
bool qplot_same_function(const struct qprof_row *one, const struct qprof_row *other);

bool qplot_same_parent(const struct qprof_row *one, const struct qprof_row *other);

/* Whether it is the row of the code that is in no other. */
bool qplot_is_other_code(const struct qprof_row *row);

/* One of the facts of a loop in the sidecar, or "". */
const char *qplot_loop_fact(const struct qprof_report *report, const struct qprof_row *row,
                            const char *title);
