/* Rows of cells, printed for people or for programs.
 *
 * As a table they are aligned, and fit the screen: the widest text is shortened as in names.h, and columns
 * that still do not fit follow in a second part. In CSV (RFC 4180) unknowns are empty, and text stays text in
 * a spreadsheet. JSON is an array with an object for each row, in which unknowns are null. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "qplot/render/text.h"
#include "qplot/support/quantity.h"

struct qplot_column {
    const char *key;      /* in CSV and JSON; NULL leaves the column out of those */
    const char *heading;  /* for people, on one line or two ("L1\nB/cycle"); NULL leaves it out for them */
    enum qplot_unit unit; /* how people see its numbers; programs get the plain value */
    bool optional;        /* people see it only if some cell is known */
};

struct qplot_table;

/* The columns are copied, but their strings must outlive the table. CSV and JSON rows are written to
 * `out` as they come, and the other forms by qplot_table_end(). */
struct qplot_table *qplot_table_begin(FILE *out, enum qplot_format format, const struct qplot_column *columns,
                                      size_t count);

/* The same as a <table> for a page of page.h, which a click on a heading sorts. If the first column is headed
 * "#", that number links each row to its marks and its card, and the first two columns stay in view. */
struct qplot_table *qplot_table_begin_html(FILE *out, const struct qplot_column *columns, size_t count);

/* Let a narrow screen leave out the column with this key, to keep the names readable. */
void qplot_table_spare(struct qplot_table *table, const char *key);

/* Add the next cell, left to right; a row ends with its last column. NULL and NAN are unknown. */
void qplot_table_text(struct qplot_table *table, const char *text);
void qplot_table_number(struct qplot_table *table, double value);

/* A number that people see after a mark such as "~" or "<", which must outlive the table. */
void qplot_table_marked(struct qplot_table *table, const char *mark, double value);

/* A number that people see as `words`. */
void qplot_table_worded(struct qplot_table *table, const char *words, double value);

/* Finish the output and free the table. */
void qplot_table_end(struct qplot_table *table);
