/* Users' text made safe to show: valid UTF-8 on one line, with no control characters. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum {
    QPLOT_COLUMNS = 100 /* of a file or a pipe, and of a paragraph anywhere */
};

/* A copy, which the caller frees, in which control characters and stray bytes are spelt out as \n or \xff.
 * Text wider than `columns` (0: no limit) loses its middle to an ellipsis. */
char *qplot_printable(const char *text, size_t columns);

/* The terminal columns that printable text takes. */
size_t qplot_text_width(const char *text);

/* The width to fill: COLUMNS, or else that of the terminal, or else QPLOT_COLUMNS. */
size_t qplot_screen_columns(FILE *out);

/* Where the first line of printable text ends: at a space if possible, within `columns`. */
const char *qplot_line_end(const char *text, size_t columns);

/* Print a paragraph broken at spaces to fit `columns` and the screen. The first line starts with `lead`, and
 * later ones are indented as far. The text is made printable first. */
void qplot_print_wrapped(FILE *out, const char *lead, const char *text, size_t columns);

enum qplot_emphasis {
    QPLOT_PLAIN,
    QPLOT_BOLD,
    QPLOT_DIM,
};

struct qplot_character {
    size_t size; /* in bytes */
    int width;   /* in columns; negative if it cannot be shown */
    unsigned code;
};

/* The first character of UTF-8 text. */
struct qplot_character qplot_next_character(const char *text);

/* Switch a terminal's style. Does nothing on a file, a pipe or a dumb terminal, or under NO_COLOR. */
void qplot_emphasise(FILE *out, enum qplot_emphasis emphasis);

/* Whether the installed fonts can draw it. Past Latin-1 this asks fontconfig, without which none can. */
bool qplot_has_glyph(unsigned code);
