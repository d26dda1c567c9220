/* A sweep: a command run over the variants of some parameters, or over thread counts. */
#ifndef QPLOT_SWEEP_SWEEP_H
#define QPLOT_SWEEP_SWEEP_H

#include <stdio.h>

#include "qplot/support/quantity.h"
#include "qplot/sweep/outputs.h"
#include "qplot/sweep/search.h"
#include "report/report.h"

#define QPLOT_THREADS_PARAMETER "THREADS"
#define QPLOT_RESULTS_NAME "results.csv"

struct qplot_sweep_options {
    struct qplot_parameter parameters[QPLOT_MAX_PARAMETERS];
    size_t parameter_count;
    bool scaling; /* only the thread count varies, and is the first parameter */
    bool weak;
    struct qplot_parameter per_thread; /* its one value is multiplied by the thread count; may be zeroed */

    char *const *command;
    const char *build;  /* a shell script, or NULL */
    const char *region; /* whose time ranks the variants; NULL for all outermost regions */
    long repeats;
    long budget;       /* timed runs in all; 0 for no limit */
    long traced;       /* how many of the best variants; for scaling, any but 0 means every thread count */
    double time_limit; /* of a run or a build; 0 to choose one */

    bool check;
    const char *check_file; /* what to check in place of standard output, or NULL */
    double tolerance;
    const regex_t *ignore;

    const char *machine, *directory;
    bool own_directory; /* it was not chosen by the user, so old pictures in it may go */
    enum qplot_format format;
    enum qplot_picture picture;
};

enum qplot_variant_status {
    QPLOT_VARIANT_OK,
    QPLOT_VARIANT_BUILD_FAILED,
    QPLOT_VARIANT_FAILED,
    QPLOT_VARIANT_TIMED_OUT,
    QPLOT_VARIANT_WRONG,
    QPLOT_VARIANT_INTERRUPTED,
};

struct qplot_variant {
    size_t number; /* from 0, in the order tried */
    struct qplot_choice choice;
    struct qplot_setting *settings; /* the parameters in order, then per_thread's */
    size_t setting_count;
    char *per_thread_value;
    char *label; /* "TILE=8 N=512", of the parameters that vary */

    enum qplot_variant_status status;
    char *detail; /* why it is not OK, or NULL */
    size_t runs;
    double seconds, median; /* the least of its runs, and their median; NAN unless it is OK */
    bool disturbed;         /* every run was, so those are rough and it has no rank */

    struct qprof_report timed;  /* in a scaling sweep, with each region's least time */
    struct qprof_report traced; /* has no rows unless it was traced */
    char *traced_path;          /* where that was saved, or NULL */
};

struct qplot_sweep {
    const struct qplot_sweep_options *options;
    struct qplot_variant **variants; /* in the order tried; once all are timed, by rank, unless scaling */
    size_t count, good;              /* how many there are, and how many of them are OK */
    struct qplot_variant *first;     /* the first that was OK, against which the rest are judged; or NULL */
    struct qplot_reference reference;
    bool checking;
    long runs;
    double slowest_run, slowest_build; /* in seconds, of those that succeeded */
    int interrupt;                     /* the signal that stopped it, or 0 */
};

/* Run, trace, save and show. Returns an exit status. */
int qplot_sweep(const struct qplot_sweep_options *options);

const char *qplot_variant_status_name(enum qplot_variant_status status);

/* Its status as the tables show it. */
const char *qplot_shown_status(const struct qplot_variant *variant, bool disturbed);

/* Whether the row's time is part of its variant's, given the options' `region`. */
bool qplot_row_is_ranked(const struct qprof_row *row, const char *region);

#endif
