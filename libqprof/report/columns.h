/* The columns of a report, in the order in which they are written. docs/report-format.md explains each. */
#pragma once

#include "report/report.h"

enum qprof_cell_type {
    QPROF_CELL_TEXT,      /* char * */
    QPROF_CELL_NUMBER,    /* double */
    QPROF_CELL_FLAG,      /* bool */
    QPROF_CELL_SOURCE,    /* enum qprof_source */
    QPROF_CELL_DATE,      /* double, seconds since 1970 */
    QPROF_CELL_RUN_ID,    /* char[QPROF_RUN_ID_SIZE] */
    QPROF_CELL_GIGA_RATE, /* the double at the offset, in 10^9 a second */
    QPROF_CELL_PER_CYCLE, /* the double at the offset, per cycle */
    QPROF_CELL_VERSION,
    QPROF_CELL_BUCKETS, /* this and the next two are lists of numbers */
    QPROF_CELL_THREAD_SECONDS,
    QPROF_CELL_CHECKPOINTS,
};

enum qprof_column_trait {
    QPROF_COLUMN_ALWAYS = 1 << 0,  /* in every report, even if all its cells are empty */
    QPROF_COLUMN_OF_RUN = 1 << 1,  /* the offset is into the report, not the row; a number of 0 is unknown */
    QPROF_COLUMN_ONCE = 1 << 2,    /* long, so written in the first row only */
    QPROF_COLUMN_UNIFORM = 1 << 3, /* rows that differ in it cannot share a roofline */
    QPROF_COLUMN_PASS_ONLY = 1 << 4,   /* in pass files, not in reports */
    QPROF_COLUMN_DERIVED = 1 << 5,     /* in reports, not in pass files */
    QPROF_COLUMN_UNLESS_ZERO = 1 << 6, /* a report in which it is 0 throughout does without it */
};

struct qprof_column {
    const char *name;
    size_t offset;
    enum qprof_cell_type type;
    unsigned traits;
};

enum {
    QPROF_MAX_OWN_COLUMNS = 160
};

/* Ends with a NULL name. */
extern const struct qprof_column qprof_columns[];

/* The column of exactly that name, or NULL. */
const struct qprof_column *qprof_column_named(const char *name);

/* Where a column's value is stored. */
static inline void *qprof_column_field(const struct qprof_column *column, const struct qprof_report *report,
                                       const struct qprof_row *row)
{
    return (column->traits & QPROF_COLUMN_OF_RUN ? (char *)report : (char *)row) + column->offset;
}

/* A row's buckets, thread times and checkpoints as flat lists of numbers, which is how files hold them. */

size_t qprof_list_length(const struct qprof_row *row, enum qprof_cell_type list);
double qprof_list_item(const struct qprof_row *row, enum qprof_cell_type list, size_t index);

/* Replace a list. Returns 0, -ENOMEM, or -EINVAL if the numbers do not make one. */
int qprof_list_set(struct qprof_row *row, enum qprof_cell_type list, const double *items, size_t length);
