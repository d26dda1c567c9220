/* What one row's instructions are, what they should cost, and what they could gain. */
#pragma once

#include <jansson.h>

#include "qplot/loops/details.h"
#include "qplot/loops/places.h"
#include "qplot/loops/throughput.h"

struct qplot_quality {
    const struct qplot_core *core;
    const struct qplot_execution *execution; /* which must outlive it */
    struct qplot_body *bodies; /* the row's loops and then the rest of its code, if it has any */
    int body_count;
    struct qplot_mix mix;

    /* Of the body that runs the most instructions. */
    const struct qplot_body *main; /* NULL if none of the row's code ran in the traced pass */
    struct qplot_dependency dependency;
    struct qplot_throughput throughput;

    double cycles;          /* predicted for all the row's work */
    double measured_cycles; /* NAN if unknown */
    double gain[QPLOT_LOOP_GAIN_COUNT];
};

/* `in_row` marks the row's instructions. `total` is their sum. */
void qplot_quality_assess(struct qplot_quality *quality, const struct qplot_execution *execution,
                          const bool *in_row, const struct qplot_core *core, const struct qplot_tally *total,
                          double measured_cycles);
void qplot_quality_free(struct qplot_quality *quality);

/* How many instructions it has studied. */
size_t qplot_quality_steps(const struct qplot_quality *quality);

/* A list for the sidecar. */
json_t *qplot_list_facts(const struct qplot_quality *quality);

/* Such as "unit stride"; "" if unknown. */
const char *qplot_pattern_name(enum qplot_pattern pattern);

/* A row's source lines and annotated assembly, as lists for the sidecar. */
struct qplot_listing {
    const struct qplot_quality *quality;
    const struct qplot_execution *execution;
    const struct qplot_symbols *symbols;
    const struct qplot_places *places;
    const char *object_path;
    struct qplot_place statement; /* where the row's loop or function starts */
    double seconds;               /* of all the row's samples; NAN if they are too few to share out */
    int first_line, last_line;    /* as in struct qplot_source_loop */
};

json_t *qplot_list_source(const struct qplot_listing *listing);
json_t *qplot_list_assembly(const struct qplot_listing *listing);
