/* A report in memory: one row for each region. What one process saw in one pass has the same shape. */
#ifndef QPROF_REPORT_REPORT_H
#define QPROF_REPORT_REPORT_H

#include <stdbool.h>
#include <stddef.h>

#include "support/level.h"

/* A row's numbers. NAN means unknown. Rates are derived from these and are not stored. */
enum qprof_figure {
    QPROF_CALLS,
    QPROF_THREADS,
    QPROF_RANKS,
    QPROF_SECONDS,
    QPROF_COVERAGE,
    QPROF_ITERATION_COUNT,
    QPROF_REF_CYCLES,
    QPROF_CORE_CYCLES,
    QPROF_INSTRUCTIONS,
    QPROF_FLOPS,
    QPROF_FLOPS_DP,
    QPROF_FLOPS_SP,
    QPROF_L1_BYTES, /* QPROF_L1_BYTES + level gives any level's bytes */
    QPROF_L2_BYTES,
    QPROF_L3_BYTES,
    QPROF_L4_BYTES,
    QPROF_RAM_BYTES,

    /* Detail from the tracer, on which advice rests; see enum qprof_trace_count. */
    QPROF_VECTOR_FLOPS,
    QPROF_FMA_FLOPS,
    QPROF_STORE_BYTES,
    QPROF_STREAMED_BYTES,
    QPROF_RAM_WRITE_BYTES,
    QPROF_ALLOCATE_BYTES,
    QPROF_FOOTPRINT_BYTES,

    /* From QPROF_MODEL, kept beside any measurement. */
    QPROF_DECLARED_FLOPS,
    QPROF_DECLARED_RAM_BYTES,

    QPROF_FIGURE_COUNT,
};

enum qprof_source {
    QPROF_SOURCE_NONE,
    QPROF_SOURCE_COUNTERS,
    QPROF_SOURCE_TRACE,
    QPROF_SOURCE_DECLARED,
    QPROF_SOURCE_ESTIMATED,
};

/* The calls that took from 2^exponent up to 2^(exponent+1) cycles per iteration. */
struct qprof_bucket {
    int exponent;
    double calls;
    double seconds;
};

struct qprof_row {
    char *region;
    char *parent; /* NULL at the top level */
    char *note;   /* why a figure is withheld or doubtful; NULL if there is nothing to say */
    double figure[QPROF_FIGURE_COUNT];
    enum qprof_source flops_source;
    enum qprof_source bytes_source[QPROF_LEVEL_COUNT];
    double *events; /* one for each of the report's event_names */

    struct qprof_bucket *buckets;
    size_t bucket_count;
    double least_cycles_per_iteration, median_cycles_per_iteration;
    double *thread_seconds; /* for each thread that worked in the region */
    size_t thread_count;
};

struct qprof_report {
    struct qprof_row *rows;
    size_t row_count;
    char **event_names; /* from QPROF_EVENTS */
    size_t event_count;

    char *cpu;            /* the CPU that was timed */
    char *machine;        /* the name of the machine whose caches were modelled */
    bool foreign_caches;  /* those are not the timed CPU's, so rates mean nothing */
    char *command;        /* quoted for a shell */
    double started;       /* seconds since 1970 */
    double run_seconds;   /* of the whole process */
    double marker_cycles; /* the measured cost of a BEGIN/END pair */
    bool partial;         /* written before the program ended */
};

#endif
