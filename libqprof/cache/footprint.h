/* A set of lines whose size can be estimated, and which can be united with others, in any order, to the same
 * result: HyperLogLog sketches, read with Ertl's estimator (2017). Its standard error is about 4%. */
#pragma once

#include "cache/exact/observer.h"

enum {
    QPROF_FOOTPRINT_BITS = 10,
    QPROF_FOOTPRINT_REGISTERS = 1 << QPROF_FOOTPRINT_BITS, /* of one sketch */
    QPROF_FOOTPRINT_RANKS = 32,
};

/* A line that the pilots have met only in sleep stands for those of the sleeping slices too. */
enum qprof_sketch {
    QPROF_SKETCH_OTHERS,
    QPROF_SKETCH_PILOTS,
    QPROF_SKETCH_PILOTS_AWAKE,
    QPROF_SKETCHES,
};

/* Empty when zeroed. All work on it is in proportion to the registers in use. */
struct qprof_footprint {
    unsigned used_count;
    uint8_t line_doublings;
    bool has_grown;                                           /* its user clears this */
    bool thinned[QPROF_SKETCHES];                             /* low ranks are no longer kept */
    int16_t with_rank[QPROF_SKETCHES][QPROF_FOOTPRINT_RANKS]; /* registers; rank 0 less all there are */
    uint8_t rank[QPROF_SKETCHES * QPROF_FOOTPRINT_REGISTERS];
    uint16_t used[QPROF_SKETCHES * QPROF_FOOTPRINT_REGISTERS];
};

/* As an observer's see_misses(): add the lines that L1 fetches to the footprint that `data` is. */
void qprof_footprint_add(void *data, const struct qprof_misses *misses);

/* Whether uniting the two would leave `footprint` as it is. */
bool qprof_footprint_covers(const struct qprof_footprint *footprint, const struct qprof_footprint *other);
void qprof_footprint_unite(struct qprof_footprint *footprint, const struct qprof_footprint *other);

/* In lines of QPROF_LINE_BYTES, so that a longer one counts for several. */
double qprof_footprint_lines(const struct qprof_footprint *footprint);
void qprof_footprint_clear(struct qprof_footprint *footprint);
