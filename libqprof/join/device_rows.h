/* The rows of a run that uses a GPU: which may have waited for it, and what figures those keep. */
#pragma once

#include "report/report.h"

/* Call it once the rows have the counts of `traced`, which may be NULL, and before declared figures stand in.
 * A report may go through it twice. Returns 0 or -ENOMEM. */
int qprof_settle_device_rows(struct qprof_report *report, const struct qprof_report *traced);
