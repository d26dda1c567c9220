/* Which of a piece of code's own branches are mispredicted, and what doing without them would take. */
#pragma once

#include "qplot/loops/quality.h"
#include "qplot/loops/subject.h"

/* `file` is the spot's, or NULL. */
struct qplot_branching qplot_study_branches(const struct qplot_subject *subject,
                                            const struct qplot_quality *quality, const char *file);

/* Whether one way of that instruction ends its innermost loop. */
bool qplot_leaves_loop(const struct qplot_graph *graph, int branch);
