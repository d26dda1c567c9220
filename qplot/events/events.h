/* The work of qplot events. */
#pragma once

#include "counters/plan.h"
#include "qplot/support/quantity.h"

/* Show each quantity's events, their encodings, and whether they count here. `said` is a cause that has been
 * printed already and is not repeated for people; it may be "". */
void qplot_list_events(const struct qprof_plan *plan, enum qplot_format format, const char *said);

/* Count kernels of known flops and bytes as markers would, and print counted against expected. The
 * readings go to the file `path`. Returns an
 * exit status: failure if nothing is counted, or if a figure that is no estimate is off. */
int qplot_check_counters(enum qplot_format format, const char *path);
