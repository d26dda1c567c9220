/* What a report's sidecar says of the data that each row's traffic is for. */
#pragma once

#include "report/report.h"

#define QPLOT_ARRAYS_PART "arrays"

/* What one row does with one array. Its texts belong to the report, and unknown numbers are NAN. */
struct qplot_array_use {
    const char *name;     /* a symbol, "stack", or the lines that allocated it: "grid.c:12 < main.c:40" */
    const char *variable; /* that the allocating line assigns to; "" if unknown */
    double size;          /* in bytes; of the largest block, if those lines allocated several */
    double blocks;
    double bytes[QPROF_LEVEL_COUNT];
    double stride;   /* in bytes, from one access to the next; 0 if they are scattered, 1 if contiguous */
    double line_use; /* the share of each line that is used before it leaves L1 */
};

/* The row's arrays, the busiest first; none if the report does not know them. The caller frees the list. */
struct qplot_array_use *qplot_arrays_of(const struct qprof_report *report, const char *region, size_t *count);

/* "x (grid.c:12)", or the bare name. The caller frees it. */
char *qplot_array_label(const char *name, const char *variable);
