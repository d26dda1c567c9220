/* A machine's ceilings, for each number of threads that they are known for. */
#pragma once

#include <stdbool.h>

#include "base/geometry.h"
#include "base/heading.h"

/* Bandwidths are in GB/s, with bytes counted as in a report, and peaks in GFLOP/s. */
enum qprof_ceiling {
    QPROF_BANDWIDTH,                        /* QPROF_BANDWIDTH + level gives any level's */
    QPROF_PEAK_DP = (int)QPROF_LEVEL_COUNT, /* the widest vectors, with FMA where the CPU has it */
    QPROF_PEAK_DP_VECTOR,                   /* the widest vectors without FMA */
    QPROF_PEAK_DP_SCALAR,                   /* one lane, without FMA */
    QPROF_PEAK_SP,
    QPROF_PEAK_SP_VECTOR,
    QPROF_PEAK_SP_SCALAR,
    QPROF_CEILING_COUNT,
};

/* Where ceilings come from. */
enum qprof_origin {
    QPROF_ORIGIN_GIVEN,       /* a machine file that does not say */
    QPROF_ORIGIN_NOMINAL,     /* published, or worked out from the clock rate */
    QPROF_ORIGIN_ERT,         /* measured by the Empirical Roofline Tool */
    QPROF_ORIGIN_PROVISIONAL, /* measured by qplot while the machine was busy, so perhaps too low */
    QPROF_ORIGIN_MEASURED,    /* by qplot */
    QPROF_ORIGIN_COUNT,
};

struct qprof_roofs {
    unsigned threads; /* 0 for the whole of a machine whose cores are not known */
    enum qprof_origin origin;
    bool scaled;                       /* worked out from other thread counts: an upper bound */
    double value[QPROF_CEILING_COUNT]; /* of all the threads together; NAN if unknown or absent */
};

/* As spelt in files and columns: "l1", "ram", "flops_dp", "flops_sp_scalar". */
const char *qprof_ceiling_key(enum qprof_ceiling ceiling);

/* The ceiling that a name such as "DRAM bandwidth" or "Peak FP32" stands for, or -1. */
int qprof_ceiling_meant_by(const struct qprof_heading *name);

/* What to multiply a figure in `unit` by, for GB/s or GFLOP/s; NAN if it is no unit of that ceiling. */
double qprof_ceiling_scale(enum qprof_ceiling ceiling, const struct qprof_heading *unit);

/* As shown to people: "L1", "RAM", "DP vector FMA", "SP scalar". */
const char *qprof_ceiling_name(enum qprof_ceiling ceiling);

/* "GB/s" or "GFLOP/s". */
const char *qprof_ceiling_unit(enum qprof_ceiling ceiling);

/* One word, for files and people: "given", "nominal", "ERT", "provisional", "measured". */
const char *qprof_origin_name(enum qprof_origin origin);

/* The origin of that name in any letter case, or -1. */
int qprof_origin_by_name(const char *name);

/* Roofs with every value unknown. */
struct qprof_roofs qprof_unknown_roofs(unsigned threads, enum qprof_origin origin);

/* The best of two measurements for the same threads, since a disturbance only ever lowers a rate. They are
 * provisional unless one is sound and a newer provisional one does not show that to be far too low. */
struct qprof_roofs qprof_best_roofs(const struct qprof_roofs *older, const struct qprof_roofs *newer);
