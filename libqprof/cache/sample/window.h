/* What was seen in a window, in which all slices are modelled. Traffic is in lines. */
#pragma once

#include "cache/exact/hierarchy.h"
#include "cache/sample/pilots.h"

enum {
    QPROF_ARRAY_ENDS = 2 /* lines by which slices differ just because arrays end somewhere */
};

struct qprof_level_window {
    double total, variance;      /* the best estimate, and how unsure it is */
    double misled[QPROF_PILOTS]; /* what each twin has beyond its pilot, unless the total allows for that */
    bool guessed;                /* the slices have woken with contents that are in doubt */
    double pilots, twins, others;
    int64_t pilot[QPROF_PILOTS];
    int64_t lines[QPROF_SLICES]; /* with the twins in the pilots' places, so that all have slept alike */
};

/* Empty when zeroed. */
struct qprof_window {
    int64_t accesses;
    unsigned calls;
    bool journal_suffices;          /* a sleep like it could end with no guess */
    int64_t looks, bytes_looked_at; /* the accesses that were shown to the detector */
    /* If the detector ended the sleep before it, the accesses that it may have been late by. */
    int64_t alarm_delay;
    struct qprof_level_window level[QPROF_CACHE_LEVELS];
};

static inline double qprof_square(double x)
{
    return x * x;
}

static inline double qprof_max(double a, double b)
{
    return a > b ? a : b;
}

static inline double qprof_min(double a, double b)
{
    return a < b ? a : b;
}

static inline int64_t qprof_sum_of_pilots(const int64_t lines[QPROF_SLICES])
{
    return lines[QPROF_PILOT(0)] + lines[QPROF_PILOT(1)] + lines[QPROF_PILOT(2)] + lines[QPROF_PILOT(3)];
}

/* How far the sum of the pilots' lines may be from their due, to judge by how far their shares of it are from
 * their shares of `due`, or with NULL, from equal ones. */
double qprof_pilots_deviation(const int64_t lines[QPROF_PILOTS], const double due[QPROF_PILOTS]);

/* Add what all slices and the twins have moved, and estimate the total anew. Returns the sum of `lines`. */
int64_t qprof_window_add(struct qprof_level_window *window, const int64_t lines[QPROF_ALL_SLICES]);
