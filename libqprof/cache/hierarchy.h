/* The exact model of one thread's way to memory. L1 is searched at once for each access. What it asks of the
 * next level is queued, and each further level takes one pass over what the level above asked for. */
#ifndef QPROF_CACHE_HIERARCHY_H
#define QPROF_CACHE_HIERARCHY_H

#include "cache/neighbours.h"
#include "cache/owners.h"

enum {
    QPROF_QUEUE_LENGTH = 3072
};

struct qprof_servers {
    qprof_cache_server *l1, *below;
};

struct qprof_hierarchy {
    struct qprof_cache *cache[QPROF_CACHE_LEVELS];
    struct qprof_servers servers;
    unsigned slice_bits;
    unsigned
        flow_below[QPROF_CACHE_LEVELS]; /* what leaves a cache is the traffic of the next that there is */
    size_t queued;
    struct qprof_asking asking;

    /* Moved since the user of this last cleared them. */
    int64_t lines[QPROF_CACHE_LEVELS][QPROF_ALL_SLICES];
    int64_t written, allocated; /* the parts of RAM's, in all slices */
    unsigned flowing;           /* a bit for each level that may have some */

    struct qprof_owners owners;

    uint32_t owner[QPROF_QUEUE_LENGTH]; /* of each event in the queue, if owners are charged */
    qprof_event queue[QPROF_QUEUE_LENGTH];
    qprof_event requests[QPROF_CACHE_LEVELS - 1][4 * QPROF_QUEUE_LENGTH];
    uint32_t *sets[2 * QPROF_QUEUE_LENGTH + QPROF_SETS_AHEAD];
};

/* Start with all totals at zero. `caches` has NULL for a missing level. */
void qprof_hierarchy_init(struct qprof_hierarchy *hierarchy,
                          struct qprof_cache *const caches[QPROF_CACHE_LEVELS], unsigned slice_bits,
                          struct qprof_servers servers);
void qprof_hierarchy_destroy(struct qprof_hierarchy *hierarchy);

/* Give L1 requests, and queue up to two for each of them. */
void qprof_hierarchy_touch(struct qprof_hierarchy *hierarchy, const qprof_event *events, size_t count);

/* About how many lines were asked of the last level, and how many it had to fetch. */
struct qprof_drained {
    int64_t requests, fills;
};

/* Take the queue through every level, and empty it. */
struct qprof_drained qprof_hierarchy_drain(struct qprof_hierarchy *hierarchy);

/* Empty the queue likewise, but give L3 only the lines that it lacks, and leave the order of the others. */
void qprof_hierarchy_top_up(struct qprof_hierarchy *hierarchy);

static inline bool qprof_is_flowing(const struct qprof_hierarchy *hierarchy, unsigned flow)
{
    return hierarchy->flowing >> flow & 1;
}

static inline struct qprof_cache *qprof_hierarchy_last_level(const struct qprof_hierarchy *hierarchy)
{
    unsigned level = QPROF_CACHE_LEVELS - 1;
    while (!hierarchy->cache[level])
        level--;
    return hierarchy->cache[level];
}

#endif
