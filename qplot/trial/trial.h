/* Trials: building, running, checking and timing the variants of a command, one after another. */
#pragma once

#include "base/message.h"
#include "qplot/support/process.h"
#include "qplot/trial/outputs.h"
#include "report/report.h"

/* This setting is also given as OMP_NUM_THREADS. */
#define QPLOT_THREADS_PARAMETER "THREADS"

struct qplot_trial_options {
    char *const *command;
    const char *build;   /* a shell script, or NULL */
    const char *region;  /* whose time counts; NULL for all outermost regions */
    const char *machine; /* whose caches a trace models, or NULL */
    double time_limit;   /* of a run or a build; 0 to choose one */
    bool skip_hopeless;  /* do not repeat a variant that is far slower than the fastest so far */
    bool time_regions;   /* fill in each variant's `timed` */

    bool check;
    const char *check_file; /* what to check in place of standard output, or NULL */
    double tolerance;
    const regex_t *ignore;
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
    size_t number;                  /* from 0, in the order made */
    struct qplot_setting *settings; /* for {NAME} in the commands, and for their environment */
    size_t setting_count;
    char *label; /* for messages: "TILE=8 N=512" */

    enum qplot_variant_status status;
    char *detail; /* why it is not OK, or NULL */
    size_t runs;
    double seconds, median; /* the least of its runs, and their median; NAN unless it is OK */
    bool disturbed;         /* every run was, so those are rough */

    struct qprof_report timed;  /* with each region's least time */
    struct qprof_report traced; /* has no rows unless it was traced */
    char *traced_path;          /* where that was saved, or NULL */
};

/* What the trials so far have shown. */
struct qplot_harness {
    const struct qplot_trial_options *options;
    const struct qplot_variant *first; /* the first that was OK, against which the rest are judged; or NULL */
    struct qplot_reference reference;
    bool checking; /* as asked, unless the first variant's output turned out to be of no use */
    long runs;
    double fastest;                    /* the least `seconds` of any variant */
    double slowest_run, slowest_build; /* in seconds, of those that succeeded */
    int interrupt;                     /* the signal that stopped a trial, or 0 */
};

struct qplot_harness qplot_harness_new(const struct qplot_trial_options *options);
void qplot_harness_free(struct qplot_harness *harness);

/* Copies the settings' values, and takes over `label`. All of a harness's variants have the same names of
 * settings. */
struct qplot_variant *qplot_variant_new(size_t number, char *label, const struct qplot_setting *settings,
                                        size_t count);
void qplot_variant_free(struct qplot_variant *variant);

const char *qplot_variant_status_name(enum qplot_variant_status status);

/* Build it and run it up to `repeats` times, setting its status and times. Returns 0 however the variant
 * fared, or a negative errno for a mistake that every variant would meet. */
int qplot_time_variant(struct qplot_harness *harness, struct qplot_variant *variant, long repeats,
                       struct qprof_error *error);

/* Call it after timing each variant. The first that is OK becomes the reference, with a warning if its output
 * shows little; it must then outlive the harness's trials. */
void qplot_choose_reference(struct qplot_harness *harness, const struct qplot_variant *variant);

/* Build it again, trace it and save its report as NAME.csv in `directory`. A failure is a warning. */
void qplot_trace_variant(struct qplot_harness *harness, struct qplot_variant *variant, const char *directory,
                         const char *name);

/* Whether the row's time is part of its variant's, given the options' `region`. */
bool qplot_row_is_ranked(const struct qprof_row *row, const char *region);

/* Say that the report has no such region, and which it has. Returns -ENOENT. */
int qplot_lacks_region(const struct qprof_report *report, const char *region, struct qprof_error *error);

/* How a child ended, with the line of its captured messages that most likely says why. Free it. */
char *qplot_describe_failure(const struct qplot_outcome *outcome);
