/* What `qplot REPORT --by ...` shows. It needs no roofs. */
#pragma once

#include "qplot/present/present.h"
#include "report/report.h"

/* Print the reports in these files, broken down as `options->by` says. Returns 0, or a negative errno after
 * printing why. */
int qplot_present_breakdown(const char *const *paths, size_t count,
                            const struct qplot_present_options *options);

/* A sentence on where the run's time went, or "" if that is unknown. The caller frees it. */
char *qplot_describe_time(const struct qprof_report *report);
