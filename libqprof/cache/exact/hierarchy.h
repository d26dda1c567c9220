/* One thread's way to memory. L1 is searched at once for each access. What it asks of the
 * next level is queued, and each further level takes one pass over what the level above asked for. */
#pragma once

#include "cache/exact/cache.h"
#include "cache/exact/observer.h"
#include "cache/exact/unpack.h"

enum {
    QPROF_QUEUE_LENGTH = 3072
};

/* The inner loops. Every set of them gives the same results. */
struct qprof_kernels {
    qprof_cache_server *serve_l1, *serve_below;
    qprof_batch_unpacker *unpack_batch;
    qprof_affine_loop_unpacker *unpack_affine_loop;
    void (*prefetch_to_write)(const void *address);
};

/* Those that the build has for this CPU, or NULL. They are for the usual number of slices only. */
const struct qprof_kernels *qprof_vector_kernels(void);

/* A victim cache does not hold what the caches above it do, so those supply one another. Take the fetches
 * that a cache other than `asker` can serve out of the `count` requests in `out`, and return how many are
 * left.
 *
 * Looking into another's sets slows both cores of the host. So `by_spot_checks`, all fetches are tried only
 * if a few of them, or some lately, were found. */
size_t qprof_ask_neighbours(struct qprof_cache *cache, const struct qprof_cache *asker,
                            const struct qprof_requests *requests, bool by_spot_checks,
                            unsigned *idle_passes);

static inline bool qprof_has_sharing(const struct qprof_cache *cache)
{
    return cache->plan.holds_victims && atomic_load_explicit(&cache->sharing, memory_order_relaxed) > 0;
}

struct qprof_hierarchy {
    struct qprof_cache *cache[QPROF_CACHE_LEVELS];
    struct qprof_kernels kernels;
    unsigned slice_bits;
    unsigned
        line_doublings; /* accesses come in units of so many doublings of a byte; all that leaves is bytes */
    unsigned flow_below[QPROF_CACHE_LEVELS]; /* what leaves a cache is the traffic of the next one present */
    size_t queued;
    unsigned idle_passes; /* since one in which neighbours supplied many lines */

    /* Moved since the user of this last cleared them. */
    int64_t lines[QPROF_CACHE_LEVELS][QPROF_ALL_SLICES];
    int64_t written, allocated; /* the parts of RAM's, in all slices */
    unsigned flowing;           /* a bit for each level that may have some */

    int64_t weight[QPROF_CACHE_LEVELS][QPROF_ALL_SLICES]; /* by flow: the bytes that observers are told of */
    unsigned owner_weight;                                /* as observers are told of it */
    bool names_owners;                                    /* in the present queue */
    bool partial;                                         /* only some slices are fed */

    uint32_t owner[QPROF_QUEUE_LENGTH]; /* of each event in the queue, if owners are named */
    qprof_event queue[QPROF_QUEUE_LENGTH];
    qprof_event requests[QPROF_CACHE_LEVELS - 1][4 * QPROF_QUEUE_LENGTH];
    uint32_t *sets[2 * QPROF_QUEUE_LENGTH + QPROF_SETS_AHEAD];
};

/* Start with all totals at zero. `caches` has NULL for a missing level. */
void qprof_hierarchy_init(struct qprof_hierarchy *hierarchy,
                          struct qprof_cache *const caches[QPROF_CACHE_LEVELS], unsigned slice_bits,
                          const struct qprof_kernels *kernels);
void qprof_hierarchy_destroy(struct qprof_hierarchy *hierarchy);

/* Before any access, if lines are longer than QPROF_LINE_BYTES. */
void qprof_hierarchy_set_line(struct qprof_hierarchy *hierarchy, unsigned doublings);

static inline int64_t qprof_hierarchy_line_bytes(const struct qprof_hierarchy *hierarchy)
{
    return (int64_t)QPROF_LINE_BYTES << hierarchy->line_doublings;
}

/* Give L1 requests, and queue up to two for each of them. */
void qprof_hierarchy_touch(struct qprof_hierarchy *hierarchy, const qprof_event *events, size_t count);

/* About how many lines were asked of the last level, and how many it had to fetch. */
struct qprof_drained {
    int64_t requests, fills;
};

/* Take the queue through every level, and empty it. `observers` is a list, or NULL. */
struct qprof_drained qprof_hierarchy_drain(struct qprof_hierarchy *hierarchy,
                                           const struct qprof_observer *observers);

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

static inline int64_t qprof_sum_of(const int64_t *lines, unsigned count)
{
    int64_t sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += lines[i];
    return sum;
}
