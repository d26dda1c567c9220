/* A report as CSV text, and back. */
#pragma once

#include <stdio.h>

#include "base/sheet.h"
#include "report/report.h"

enum qprof_csv_layout {
    QPROF_LAYOUT_REPORT,
    QPROF_LAYOUT_PASS, /* with the rows' lists, and without rates or what concerns the whole run */
};

/* Write `text` as one cell that a spreadsheet leaves as text. Returns 0 or -ENOMEM. */
int qprof_write_text_cell(FILE *out, const char *text);

/* Returns 0 or -ENOMEM; errors of `out` are left in it. */
int qprof_write_csv(FILE *out, const struct qprof_report *report, enum qprof_csv_layout layout);

/* Whether a heading is that of the regions' names. */
bool qprof_is_region_heading(const char *heading);

/* Add a table's rows to an empty report. Return 0, or a negative errno with a message. */
int qprof_read_rows(struct qprof_sheet *sheet, enum qprof_csv_layout layout, struct qprof_report *report,
                    struct qprof_error *error);

/* A cell that holds an amount, which cannot be negative or beyond belief. */
int qprof_read_amount(struct qprof_sheet *sheet, size_t row, size_t column, double *value,
                      struct qprof_error *error);

/* For the tables of Intel's Cape, which the heading of their flop rate gives away. */
bool qprof_is_cape_heading(const char *heading);
int qprof_read_cape_rows(struct qprof_sheet *sheet, struct qprof_report *report, struct qprof_error *error);
