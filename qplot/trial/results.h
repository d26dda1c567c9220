/* All that a run on an overlay produces: both output streams, and the files that it writes. */
#pragma once

#include <jansson.h>

#include "qplot/trial/outputs.h"
#include "qplot/trial/overlay.h"

struct qplot_result {
    char *name;                       /* "standard output", or a path */
    struct qplot_reference reference; /* what it held in each run */
    bool is_stream, unchecked;
    bool unordered; /* its runs have the same lines in other orders */
};

/* Of one run, or of several runs of the original. Start with a zeroed one. */
struct qplot_results {
    struct qplot_result *items;
    size_t count, runs;
};

struct qplot_check_options {
    double tolerance;
    const regex_t *ignore; /* lines and names of files that are left out; may be NULL */
};

/* Those of the run that has just ended on `layer`. Takes the outcome's captured text. */
struct qplot_results qplot_results_collect(const struct qplot_overlay *overlay, const char *layer,
                                           struct qplot_outcome *outcome, struct qplot_check_options options);
void qplot_results_free(struct qplot_results *results);

/* Add a run, which is left empty. There may be QPLOT_REFERENCE_RUNS. */
void qplot_results_add(struct qplot_results *expected, struct qplot_results *run);

/* Decide what can be checked, given the longest of the runs' times. Returns NULL, or how the runs vary if
 * that leaves nothing to rely on; free it. What the user should know is appended to the array `notes`, if
 * any. */
char *qplot_results_settle(struct qplot_results *expected, double seconds, json_t *notes);

/* NULL if `run` agrees, and otherwise where it does not, to be freed. For `rounded`, see outputs.h. */
char *qplot_results_difference(const struct qplot_results *expected, const struct qplot_results *run,
                               bool rounded);
