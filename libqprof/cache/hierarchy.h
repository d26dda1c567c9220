/* The exact model of one thread's way to memory. Accesses are queued, and each level then takes one pass
 * over what the level above it asked for. */
#ifndef QPROF_CACHE_HIERARCHY_H
#define QPROF_CACHE_HIERARCHY_H

#include "cache/cache.h"
#include "cache/model.h"

enum {
    QPROF_QUEUE_LENGTH = 1024,
    QPROF_MOST_REQUESTS = 2 * QPROF_QUEUE_LENGTH << QPROF_CACHE_LEVELS,
};

struct qprof_hierarchy {
    struct qprof_cache *cache[QPROF_CACHE_LEVELS];
    qprof_cache_server *serve;
    unsigned slice_bits;
    size_t queued;

    int64_t lines[QPROF_FLOWS][QPROF_ALL_SLICES]; /* moved since the user of this last cleared them */
    unsigned flowing;                             /* a bit for each flow that may have some */

    /* If there is a table, each line adds its slice's weight to the owner of the access behind it. */
    int64_t (*by_owner)[QPROF_FLOWS];
    int64_t weight[QPROF_FLOWS][QPROF_ALL_SLICES];
    uint32_t owner[QPROF_QUEUE_LENGTH];

    /* Twice the length, which leaves room for a copy of each event in a spare slice. */
    qprof_event queue[2 * QPROF_QUEUE_LENGTH];
    size_t l1_requests; /* how many the last drain left in requests[0] */
    qprof_event requests[QPROF_CACHE_LEVELS][QPROF_MOST_REQUESTS + QPROF_SERVE_PADDING];
    uint32_t scratch[QPROF_MOST_REQUESTS];
};

void qprof_hierarchy_init(struct qprof_hierarchy *hierarchy,
                          struct qprof_cache *const caches[QPROF_CACHE_LEVELS], unsigned slice_bits,
                          qprof_cache_server *serve);

/* Take the queue through every level, and empty it. Returns the number of requests that the last level got.
 */
size_t qprof_hierarchy_drain(struct qprof_hierarchy *hierarchy);

#endif
