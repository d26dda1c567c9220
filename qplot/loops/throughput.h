/* Cycles for one iteration with all data in L1 and every branch predicted. */
#pragma once

#include "qplot/loops/body.h"

enum qplot_limit {
    QPLOT_LIMIT_DEPENDENCY, /* of limits that tie, the first is named */
    QPLOT_LIMIT_DIVIDER,
    QPLOT_LIMIT_ARITHMETIC,
    QPLOT_LIMIT_LOADS,
    QPLOT_LIMIT_STORES,
    QPLOT_LIMIT_SHUFFLES,
    QPLOT_LIMIT_INTEGER,
    QPLOT_LIMIT_SERIAL,
    QPLOT_LIMIT_ISSUE,
    QPLOT_LIMIT_BRANCHES,
    QPLOT_LIMIT_SCHEDULER,
    QPLOT_LIMIT_COUNT,
};

enum qplot_loop_form {
    QPLOT_VARIANT_AS_IS,
    QPLOT_VARIANT_CLEAN,             /* only flops, and loads and stores that are not spills */
    QPLOT_VARIANT_VECTOR_ARITHMETIC, /* flops at the full width; all else as it is */
    QPLOT_VARIANT_VECTORISED,        /* everything at the full width, but for scattered accesses */
    QPLOT_VARIANT_COUNT,
};

struct qplot_throughput {
    double cycles; /* the greatest of the limits; for the work of one iteration as it is now */
    double limit[QPLOT_LIMIT_COUNT];
    enum qplot_limit bottleneck;
};

struct qplot_throughput qplot_model_throughput(const struct qplot_body *body, const struct qplot_core *core,
                                               const struct qplot_dependency *dependency,
                                               enum qplot_loop_form variant);

/* Such as "the divider". */
const char *qplot_limit_name(enum qplot_limit limit);
