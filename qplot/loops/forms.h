/* What a spot's code would cost after each cure. Its instructions are rewritten as a compiler or a user would
 * rewrite them, and modelled again. */
#pragma once

#include "qplot/loops/quality.h"

/* With data in L1, and without the cost of being atomic. Unlike the quality's own, this is no lower bound. */
double qplot_likely_cycles(const struct qplot_quality *quality);

/* `quality` has a main body, and `spot` its build and independence. `symbols` are of its file, and may be
 * NULL. */
void qplot_describe_forms(struct qplot_spot *spot, const struct qplot_quality *quality,
                          const struct qplot_symbols *symbols);
