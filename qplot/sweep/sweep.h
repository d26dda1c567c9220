/* A sweep: a command run over the variants of some parameters, or over thread counts. */
#pragma once

#include <stdio.h>

#include "qplot/support/quantity.h"
#include "qplot/sweep/search.h"
#include "qplot/trial/trial.h"

#define QPLOT_RESULTS_NAME "results.csv"

struct qplot_sweep_options {
    struct qplot_parameter parameters[QPLOT_MAX_PARAMETERS];
    size_t parameter_count;
    bool scaling; /* only the thread count varies, and is the first parameter */
    bool weak;
    struct qplot_parameter per_thread; /* its one value is multiplied by the thread count; may be zeroed */

    struct qplot_trial_options trial;
    long repeats;
    long budget; /* timed runs in all; 0 for no limit */
    long traced; /* how many of the best variants; for scaling, any but 0 means every thread count */

    const char *directory;
    bool own_directory; /* it was not chosen by the user, so old pictures in it may go */
    enum qplot_format format;
    enum qplot_picture picture;
};

struct qplot_sweep {
    const struct qplot_sweep_options *options;
    struct qplot_variant **variants; /* in the order tried; once all are timed, by rank, unless scaling */
    size_t count, good;              /* how many there are, and how many of them are OK */
    struct qplot_harness harness;
};

/* Run, trace, save and show. Returns an exit status. */
int qplot_sweep(const struct qplot_sweep_options *options);

/* Its status as the tables show it. */
const char *qplot_shown_status(const struct qplot_variant *variant, bool disturbed);
