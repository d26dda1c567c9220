/* Where the loops of a source file start and end, by its keywords and indentation. That serves C, C++ and
 * Fortran alike, with no parser. Lines count from 1. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct qplot_outline {
    char *text;
    char **lines;
    int count;
};

/* Takes over `text`, which may be NULL. */
struct qplot_outline qplot_outline_new(char *text);
void qplot_outline_free(struct qplot_outline *outline);

/* The first line of the innermost and of the outermost loop that holds `line`; 0 if there is none. */
int qplot_innermost_loop(const struct qplot_outline *outline, int line);
int qplot_outermost_loop(const struct qplot_outline *outline, int line);

/* The last line of the loop or function that starts at `line`. */
int qplot_block_end(const struct qplot_outline *outline, int line);

/* Of the text of those lines, without its blanks. */
uint64_t qplot_lines_hash(const struct qplot_outline *outline, int first, int last);
