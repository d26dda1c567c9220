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

/* For a table that qprof did not write: read the columns that are not `taken` into the rows that the caller
 * has added, one for each of the table's. */
int qprof_read_other_columns(struct qprof_sheet *sheet, const bool *taken, struct qprof_report *report,
                             struct qprof_error *error);

/* The report's column that a heading names, in any letter case and spacing; or NULL. */
const struct qprof_column *qprof_column_meant_by(const char *heading);

/* Whether an amount is unknown, 0, or between 1e-30 and 1e30. */
bool qprof_is_believable(double amount);

/* A cell that holds an amount, which cannot be negative or beyond belief; and that check alone. */
int qprof_read_amount(struct qprof_sheet *sheet, size_t row, size_t column, double *value,
                      struct qprof_error *error);
int qprof_check_amount(const struct qprof_sheet *sheet, size_t row, size_t column, double value,
                       struct qprof_error *error);
