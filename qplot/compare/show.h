/* A comparison as a table, and as arrows on the roofline. */
#pragma once

#include <stdio.h>

#include "base/message.h"
#include "qplot/compare/gate.h"
#include "qplot/support/quantity.h"

struct qplot_comparison {
    struct qplot_run *runs; /* the baseline first */
    size_t run_count;
    struct qplot_change *changes;
    size_t change_count;
    struct qplot_gate gate;
};

/* "before: PATH, COMMAND" or "after: ...", for the caller to free. */
char *qplot_introduce_run(const struct qplot_comparison *comparison, size_t index);

/* The whole program's change from the baseline to a later run, as a sentence or "". The caller frees it. */
char *qplot_describe_program_change(const struct qplot_comparison *comparison, size_t index);

void qplot_print_changes(FILE *out, enum qplot_format format, const struct qplot_comparison *comparison);
void qplot_html_changes(FILE *out, const struct qplot_comparison *comparison);

/* Write a roofline for each level, with arrows from each run to the next, and a page, into `directory`.
 * `machine` is --machine or NULL. Terminal pictures go to `terminal`. Returns 0 or a negative errno. */
int qplot_draw_changes(const struct qplot_comparison *comparison, const char *machine, const char *directory,
                       enum qplot_picture format, FILE *terminal, struct qprof_error *error);
