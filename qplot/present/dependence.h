/* What passes between the iterations of a row's costliest loop. */
#pragma once

#include "qplot/analysis/analysis.h"

/* "none", "reduction" or "carried"; NULL if it is unknown. */
const char *qplot_dependence_name(const struct qplot_codelet *codelet);

/* A line that also says what was checked, or "". The caller frees it. */
char *qplot_describe_dependence(const struct qplot_codelet *codelet);
