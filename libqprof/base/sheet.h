/* A CSV table as people and spreadsheets save it: separated by commas, semicolons, tabs or bars, in any
 * encoding that text.h reads, with titles, comments and empty rows, and numbers in any local style. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/heading.h"
#include "base/message.h"

enum {
    QPROF_SHEET_MAX_BYTES = 1 << 30,
    QPROF_SHEET_MAX_COLUMNS = 1024,
};

/* Row 0 is the header. Every row has `column_count` cells. */
struct qprof_sheet {
    const char *name; /* for messages; borrowed */
    size_t row_count, column_count;
    size_t skipped_line; /* the first line of prose below the header, or 0 */

    /* Private. */
    char separator;
    char decimal_mark; /* as the cells show: point, comma, neither (?) or both (!); 0 until it matters */
    char *text;        /* the cells, each ending in a NUL */
    uint32_t *cells;   /* where each starts */
    uint32_t *lines;   /* on which each row starts */
};

/* Read `size` bytes. The header is the first row with several cells of which `is_key` accepts one; without
 * one the result is -ENOMSG, and the caller words the message. Free the table in any case. */
int qprof_sheet_read(const char *bytes, size_t size, const char *name, bool (*is_key)(const char *heading),
                     struct qprof_sheet *sheet, struct qprof_error *error);

struct qprof_sheet_form {
    bool (*is_key)(const char *heading);
    unsigned least_keys; /* in the header */
    /* If not 0, it is a tool's output: it may be wider, rows of fewer cells are passed over, and other
     * short ones filled up. */
    size_t least_cells;
};

/* The same as qprof_sheet_read(), for text that is decoded already. */
int qprof_sheet_parse(const char *text, const char *name, const struct qprof_sheet_form *form,
                      struct qprof_sheet *sheet, struct qprof_error *error);

void qprof_sheet_remove_row(struct qprof_sheet *sheet, size_t row);

/* The first column whose heading means `name`, or -1. */
int qprof_sheet_column(const struct qprof_sheet *sheet, const char *name);

/* Whether the row under the header holds units, and no numbers. */
bool qprof_sheet_has_units_row(const struct qprof_sheet *sheet);

void qprof_sheet_free(struct qprof_sheet *sheet);

/* Without surrounding blanks, unless it was quoted. */
static inline const char *qprof_sheet_cell(const struct qprof_sheet *sheet, size_t row, size_t column)
{
    return sheet->text + sheet->cells[row * sheet->column_count + column];
}

/* Whether a heading means `name`, which is in lower case: "L1 Bytes" means "l1_bytes". */
bool qprof_heading_is(const char *heading, const char *name);

/* A cell's number, or NAN if it is empty or says so ("n/a", "-"). "12%" is 0.12. A cell such as "1,234" is
 * read as the table's other numbers suggest, and refused if they do not. Returns 0 or -EINVAL. */
int qprof_sheet_number(struct qprof_sheet *sheet, size_t row, size_t column, double *value,
                       struct qprof_error *error);

/* The same for a cell that may end with a unit, as "2.5 ms" does. Without one, its scale is 0. */
int qprof_sheet_quantity(struct qprof_sheet *sheet, size_t row, size_t column, double *value,
                         struct qprof_heading *unit, struct qprof_error *error);

/* The unit with which a cell ends, or "". */
const char *qprof_cell_unit(const char *cell);

/* Return -EINVAL with the message `FILE: line L, column C (HEADING): "CELL" PROBLEM`. */
int qprof_sheet_fail(const struct qprof_sheet *sheet, size_t row, size_t column, const char *problem,
                     struct qprof_error *error);
