/* How well a cache's slices have woken, as the twins show it, and where the pilots could not tell. */
#ifndef QPROF_CACHE_SURVEY_H
#define QPROF_CACHE_SURVEY_H

#include "cache/cache.h"

enum {
    QPROF_INNER_GAPS = QPROF_SPARE_SLICES - 1, /* between two pilots of one page */
    QPROF_EDGES = 32,
};

/* A page that one pilot holds and the next does not. An array may end in it, and nobody
 * knows which of the slices between the two hold it. */
struct qprof_edge {
    uint32_t entry;
    uint8_t gap;
    uint8_t known; /* the slices whose copy is no guess, when last looked at */
};

struct qprof_survey {
    unsigned entries;      /* of the pilots */
    unsigned missing;      /* entries that the pilot's twin lacks */
    unsigned unlike_dirty; /* places in a set that are dirty in only one of the two */
    unsigned edge_count;
    struct qprof_edge edges[QPROF_EDGES]; /* the first that were found */
};

void qprof_survey_cache(struct qprof_cache *cache, struct qprof_survey *out);

/* Returns the lines of the edges that have been used since the last look. */
unsigned qprof_look_at_edges(struct qprof_cache *cache, struct qprof_survey *survey);

#endif
