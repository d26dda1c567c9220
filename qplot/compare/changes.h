/* What changed from one report to another, region by region. Nothing here prints. */
#pragma once

#include "report/report.h"

struct qplot_run {
    const char *path;
    struct qprof_report report;
};

/* What is compared. For each, more is worse. */
enum qplot_metric {
    QPLOT_METRIC_SECONDS,
    QPLOT_METRIC_FLOPS,
    QPLOT_METRIC_BYTES, /* + level */
    QPLOT_METRIC_COUNT = QPLOT_METRIC_BYTES + QPROF_LEVEL_COUNT,
};

/* A region in one run or both. It points into their reports. */
struct qplot_change {
    const char *region; /* its latest name */
    const struct qplot_run *baseline, *run;
    const struct qprof_row *before, *after; /* NULL where the region is absent */

    /* Before and after: how many further loops that side takes in (see fold.h), and then its row, as a copy
     * with their figures added. */
    size_t folded[2];
    struct qprof_row *sums[2];
};

/* Append the baseline's regions in their order, and then those that only `run` has. The array starts as NULL.
 * Returns how many regions both have. */
size_t qplot_match_regions(const struct qplot_run *baseline, const struct qplot_run *run,
                           struct qplot_change **changes, size_t *count);

void qplot_free_changes(struct qplot_change *changes, size_t count);

/* A name that two rows of the report share, or NULL. */
const char *qplot_repeated_region(const struct qprof_report *report);

/* The amount over all the region's calls; time is that on a core. NAN if `row` is NULL, or its counts are not
 * of the timed work. */
double qplot_amount(const struct qprof_row *row, enum qplot_metric metric);

/* A run in which the region's time is not to be compared, or NULL. */
const struct qplot_run *qplot_disturbed_run(const struct qplot_change *change);

/* After over before, less one: INFINITY from nothing to something, and NAN if either is unknown. */
double qplot_growth(const struct qplot_change *change, enum qplot_metric metric);

/* Its column in a report. */
const char *qplot_metric_name(enum qplot_metric metric);
enum qprof_source qplot_metric_source(const struct qprof_row *row, enum qplot_metric metric);

/* How two reports differ in what makes their traffic, or their times, comparable: a phrase that the caller
 * frees, or NULL if they do not. */
char *qplot_cache_difference(const struct qprof_report *one, const struct qprof_report *other);
char *qplot_cpu_difference(const struct qprof_report *one, const struct qprof_report *other);
