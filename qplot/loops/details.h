/* What a report's sidecar says of a loop beyond its row. Reading it needs no tracer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "report/report.h"

#define QPLOT_LOOPS_PART "loops"

enum qplot_loop_gain {
    QPLOT_LOOP_GAIN_CLEAN,             /* only arithmetic and memory instructions are kept */
    QPLOT_LOOP_GAIN_VECTOR_ARITHMETIC, /* the arithmetic is vectorised; loads and stores are not */
    QPLOT_LOOP_GAIN_VECTORISED,
    QPLOT_LOOP_GAIN_IN_L1,
    QPLOT_LOOP_GAIN_COUNT,
};

/* Such as "Trip count" and "512 iterations for each entry". */
struct qplot_loop_remark {
    const char *title, *text;
};

/* A line of source, or an instruction. */
struct qplot_loop_line {
    const char *place; /* the line's number, or the instruction's offset; "" for a heading or a gap */
    const char *text;
    const char *annotation; /* such as "stencil.c:41, unit stride"; may be "" */
    double executions;      /* for each iteration; NAN if it has none */
    double time_share;      /* of the row's samples, from 0 to 1; NAN if unknown */
};

/* Its texts belong to the report. */
struct qplot_loop_details {
    /* Speed-ups that the core's throughput model predicts, at least 1, or NAN if unknown. Memory roofs have
     * not been applied: they cap all but the last, and the L1 roof caps that. */
    double gain[QPLOT_LOOP_GAIN_COUNT];
    double l1_cycles;       /* predicted for an iteration with its data in L1; NAN if unknown */
    const char *bottleneck; /* what sets that figure; "" if unknown */

    struct qplot_loop_remark *advice; /* only older releases stored any */
    struct qplot_loop_remark *facts;
    struct qplot_loop_line *source, *assembly;
    size_t advice_count, fact_count, source_count, assembly_count;
};

/* Returns false, leaving every gain NAN and every list empty, if the report has no details of that row. */
bool qplot_loop_details_read(const struct qprof_report *report, const char *region,
                             struct qplot_loop_details *details);
void qplot_loop_details_free(struct qplot_loop_details *details);

/* As spelt in the sidecar: "clean", "vector_arithmetic", "vectorised", "in_l1". */
const char *qplot_loop_gain_key(enum qplot_loop_gain gain);
