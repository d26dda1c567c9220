/* qplot tune: search for settings and edits that make a program faster, and show what was found. */
#pragma once

#include "qplot/support/quantity.h"
#include "qplot/trial/results.h"

struct qplot_tune_options {
    char *const *command;
    const char *build;  /* a shell script, or NULL */
    const char *region; /* whose time counts; NULL for the whole run */
    const char *recipe; /* a file, or NULL */
    double budget;      /* in seconds */
    bool reorder_sums, fast_math, openmp;
    bool fresh; /* recall nothing from the store */

    struct qplot_check_options check;
    const char *ignore; /* the text of `check.ignore`, or NULL */

    const char *directory; /* for the patch; NULL leaves it in the store */
    enum qplot_format format;
};

/* Returns the exit status. */
int qplot_tune(const struct qplot_tune_options *options);

/* Print a result, which docs/tune.md describes in its JSON form. */
void qplot_tune_show(const json_t *result, enum qplot_format format);
