/* The loop statements of a source text, found from its keywords and brackets alone. Macros are not expanded.
 */
#pragma once

#include <stddef.h>

/* Lines count from 1. */
struct qplot_statement {
    int lead;       /* from here to `line` there are only directives and comments */
    int line;       /* of its `for`, `while` or `do` */
    int header_end; /* where its condition ends */
    int last_line;
    int parent; /* the loop around it, always an earlier one; or -1 */
};

struct qplot_statements {
    struct qplot_statement *items; /* in the order of the text; the caller frees them */
    int count;
};

/* The ending of `file` gives the language: Fortran, Rust, or else one of C's family. */
struct qplot_statements qplot_statements_find(const char *file, const char *text);

/* The innermost that holds `line`, with its lead; or -1. */
int qplot_statement_at(const struct qplot_statements *statements, int line);
