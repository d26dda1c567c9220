/* A running estimate of the number of distinct lines: HyperLogLog sketches of a kilobyte, read with the
 * historic inverse probability estimator (Cohen, 2014; Ting, 2014). Its standard error is about 4%. */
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
    struct qprof_sketch {
        uint8_t rank[QPROF_FOOTPRINT_REGISTERS];
        double covered; /* the chance that a new line changes no register, times their number */
    } of_pilots, of_others;
    double lines;   /* that the sketches have been given */
    bool has_slept; /* the other slices can then no longer tell which lines are new */
};

/* Returns about how many lines are new, of the events' and of those that they stand for. */
double qprof_footprint_add(struct qprof_footprint *footprint, const qprof_event *events, size_t count,
                           bool asleep);
void qprof_footprint_clear(struct qprof_footprint *footprint);

#endif
