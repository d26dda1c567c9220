#ifndef QPROF_CACHE_WAKE_H
#define QPROF_CACHE_WAKE_H

#include "cache/cache.h"

enum {
    QPROF_INNER_GAPS = QPROF_SPARE_SLICES - 1, /* between two pilots of one page */
    QPROF_BRINKS = 8,
};

/* The latest pages that one pilot had evicted and its neighbour was about to: nobody knows which of the
 * slices between them still hold such a page. */
struct qprof_brinks {
    unsigned next;
    struct qprof_brink {
        uint32_t entry; /* 0 if there is none */
        unsigned pilot; /* before the gap */
    } brink[QPROF_BRINKS];
};

/* What the pilots on the two sides of each inner gap touched during a sleep. */
struct qprof_disagreement {
    unsigned entries;      /* of both sides */
    unsigned one_sided;    /* entries whose page the other side lacks */
    unsigned unlike_dirty; /* places in a set that are dirty on one side only */
};

/* Make up for what the sleeping slices missed. Programs mostly use whole stretches of a page, so each slice
 * is taken to have touched the pages that the pilots on either side of it touched. */
struct qprof_disagreement qprof_wake_slices(struct qprof_cache *cache, struct qprof_brinks *brinks);

#endif
