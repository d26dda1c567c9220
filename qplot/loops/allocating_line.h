/* What a line of C, C++, Fortran or Rust that allocates memory calls that memory, as far as its text shows.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    QPLOT_MOST_VARIABLES = 32
};

struct qplot_allocating_line {
    char *variables[QPLOT_MOST_VARIABLES]; /* in the order in which it allocates them */
    size_t count;
    bool returns; /* the memory goes to its function's caller */
};

/* `text` is a whole file, and `line` counts from 1. */
struct qplot_allocating_line qplot_read_allocating_line(const char *text, int line);
void qplot_allocating_line_free(struct qplot_allocating_line *line);
