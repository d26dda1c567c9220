/* A running estimate of the number of distinct lines, in a kilobyte: a HyperLogLog sketch, read with the
 * historic inverse probability estimator (Cohen, 2014; Ting, 2014). Its standard error is about 3%. */
#ifndef QPROF_CACHE_FOOTPRINT_H
#define QPROF_CACHE_FOOTPRINT_H

#include <stddef.h>

#include "cache/event.h"

enum {
    QPROF_FOOTPRINT_BITS = 10,
    QPROF_FOOTPRINT_REGISTERS = 1 << QPROF_FOOTPRINT_BITS,
};

/* Empty when zeroed. */
struct qprof_footprint {
    uint8_t rank[QPROF_FOOTPRINT_REGISTERS];
    double lines;
    double covered; /* the chance that a new line changes no register, times their number */
};

/* Returns about how many of the events' lines are new. Victims, and lines outside `slices`, are left out. */
double qprof_footprint_add(struct qprof_footprint *footprint, const qprof_event *events, size_t count,
                           uint64_t slices);
void qprof_footprint_clear(struct qprof_footprint *footprint);

#endif
