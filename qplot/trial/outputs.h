/* Checking a variant's output against the first variant's, word by word. */
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "base/message.h"
#include "qplot/trial/substitute.h"

enum {
    QPLOT_REFERENCE_RUNS = 3
};

struct qplot_output {
    char *bytes; /* with a NUL after them */
    size_t size;
};

struct qplot_reference {
    /* Runs of the first variant. A word in which they differ, such as a time, is not checked. */
    struct qplot_output runs[QPLOT_REFERENCE_RUNS];
    size_t run_count;
    const struct qplot_setting *settings; /* its own, in the same order as any variant's */
    size_t setting_count;

    double tolerance;      /* relative, between numbers */
    const regex_t *ignore; /* lines that match are left out; may be NULL */
    bool rounded;          /* also allow a millionth, a one in the last place, and other residuals */
};

/* Compile the value of --ignore. Returns 0 or -EINVAL. */
int qplot_compile_ignore(const char *text, regex_t *pattern, struct qprof_error *error);

/* NULL if `output` agrees, and otherwise where it does not, to be freed. A variant may print its own times,
 * and its own value of a parameter beside that parameter's name. */
char *qplot_output_difference(const struct qplot_reference *reference, struct qplot_output output,
                              const struct qplot_setting *settings);

/* How many of the reference's words are checked, and how many vary. Returns false if its runs differ even in
 * their number of words, so that nothing can be checked. */
bool qplot_reference_words(const struct qplot_reference *reference, size_t *checked, size_t *varying);

/* NULL if the runs differ only in what may be times, given the longest one's `seconds`; otherwise where they
 * differ, to be freed. Adds to *steady, which starts at 0, the numbers that are left to check. */
char *qplot_reference_variation(const struct qplot_reference *reference, double seconds, size_t *steady);

/* Free its runs. */
void qplot_reference_forget(struct qplot_reference *reference);
