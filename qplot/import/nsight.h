/* nsight.c reads the CSV of Nsight Compute, and nsight_metrics.c knows what its metrics mean. */
#pragma once

#include "qplot/import/reader.h"

/* The metric's name, if it is one that is used, or else NULL. The details page gives labels for names. */
const char *qplot_nsight_metric(const char *name, const char *unit);

/* Whether a metric is a plain total, and no rate or mean. */
bool qplot_nsight_is_sum(const char *metric);

/* The kernels so far, and the peaks that their launches have shown. */
struct qplot_nsight_run {
    struct qprof_report *report;
    struct qprof_roofs peaks;
};

/* Add `count` like launches to their kernel's row. `metrics` maps names to numbers in plain units. */
void qplot_nsight_add_launch(struct qplot_nsight_run *run, const char *kernel, double count,
                             const json_t *metrics);

/* Give the report its roofs, and say what is missing. `device` may be "". Returns 0 or -EINVAL. */
int qplot_nsight_finish(struct qplot_nsight_run *run, const char *device, const char *name,
                        struct qprof_error *error);
