/* A table that a person typed. typed.c finds its columns, typed_units.c settles what they hold, and
 * typed_figures.c reads their figures. */
#pragma once

#include "qplot/import/reader.h"

enum {
    QPLOT_MOST_QUANTITIES = 64
};

/* Of two columns for one figure, the one with the higher rank counts. */
enum qplot_heading_rank {
    QPLOT_VAGUE_HEADING, /* it names no level, or no unit */
    QPLOT_FULL_HEADING,
    QPLOT_OWN_HEADING, /* a report's */
};

/* A column of times, flops or bytes, or of their quotients. */
struct qplot_typed_column {
    size_t place;
    struct qprof_heading given; /* what its heading and units say */
    enum qprof_meaning meaning; /* how it is read, with the next two */
    double scale;
    enum qprof_level level;
    enum qplot_heading_rank rank;
    bool left_out;
};

struct qplot_typed {
    struct qprof_sheet sheet;
    struct qplot_typed_column columns[QPLOT_MOST_QUANTITIES]; /* by falling rank */
    size_t count;
    struct qprof_report *report;
    struct qprof_error *error;
};

/* Whether some column is read as that. */
bool qplot_typed_has(const struct qplot_typed *typed, enum qprof_meaning meaning);

/* Settle what headings leave open, by which reading makes the columns agree, and say what was assumed.
 * Returns 0 or -EINVAL, as does the next. */
int qplot_typed_settle(struct qplot_typed *typed);

/* Fill in the time, flops and bytes of the report's rows, which are one for each of the table's. */
int qplot_typed_read_figures(struct qplot_typed *typed);

/* A cell's figure in seconds, flops and bytes. */
int qplot_typed_cell(struct qplot_typed *typed, size_t row, const struct qplot_typed_column *column,
                     double *value);

/* How far the columns disagree as they are now read, as a logarithm; NAN if none can be checked by another.
 */
double qplot_typed_disagreement(struct qplot_typed *typed);

/* If a column "gpu" or "device" names one GPU throughout, mark the rows, and give them its preset's roofs
 * unless the table has its own. */
void qplot_typed_find_device(struct qplot_typed *typed);
