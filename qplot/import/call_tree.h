/* What the sidecar of `qplot run --loops` says of who called what, and of where the run's time went. */
#pragma once

#include "base/message.h"
#include "report/report.h"

#define QPLOT_PATHS_PART "paths"
#define QPLOT_TIME_PART "time"

enum {
    QPLOT_MOST_PATH_DEPTH = 100
};

/* A function or a loop on one call path. Its texts belong to the report. */
struct qplot_path {
    const char *name; /* "solve", or for a loop "loop cg.c:41" */
    const char *row;  /* of the report, that has most of its own work; "" if that is no loop row */
    bool is_loop, inlined;
    const struct qplot_path *parent; /* or NULL */
    unsigned depth;
    const json_t *regions; /* private */
    /* With all that it calls or holds; NAN if unknown. */
    double seconds, flops, bytes[QPROF_LEVEL_COUNT];
};

/* Each path comes before its children, which are in order of falling time. */
struct qplot_call_tree {
    struct qplot_path *paths;
    size_t count;
};

/* The tree, which is empty if the report has none; free `paths`. With a `pattern`, it has only the work in
 * the marked regions that match and those inside them, or else that under the functions that match. */
struct qplot_call_tree qplot_call_tree_of(const struct qprof_report *report, const char *pattern);

/* Add a path's figures, as far as they are known. */
void qplot_add_path(struct qplot_path *sum, const struct qplot_path *part);

/* The rows that --region shows: the regions that match with all that is in them, or else the rows that match
 * and those under the functions that do. The caller frees the list, which has a flag for each row. */
bool *qplot_rows_matching(const struct qprof_report *report, const char *pattern);

/* Returns 0, or a negative errno if the pattern matches nothing in the report at `path`. */
int qplot_check_pattern(const struct qprof_report *report, const char *path, const char *pattern,
                        struct qprof_error *error);

/* These add up to the run's elapsed time. */
enum qplot_time_use {
    QPLOT_TIME_IN_ROWS, /* the program's own instructions, in rows that have a time */
    QPLOT_TIME_KERNEL,
    QPLOT_TIME_WAITING, /* in OpenMP and MPI run-times, or asleep */
    QPLOT_TIME_REST,
    QPLOT_TIME_USES,
};

/* As spelt in the sidecar. */
extern const char *const qplot_time_use_keys[QPLOT_TIME_USES];

/* Given all but the rest, make them add up to `run`. */
void qplot_fit_time_uses(double seconds[QPLOT_TIME_USES], double run);

/* Without --loops, the rows are the outermost regions. Returns false if the report does not say. */
bool qplot_time_uses_of(const struct qprof_report *report, double seconds[QPLOT_TIME_USES]);
