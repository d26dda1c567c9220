/* Lines that a victim cache lacks, found in the caches above it. */
#include "cache/exact/hierarchy.h"

enum {
    SHARING_MEMORY = 256, /* passes, after one in which all requests were supplied */
    MIN_MEMORY = 2,
    MANY_SHARE = 8,  /* of a pass */
    LONG_IDLE = 512, /* passes, after which only one in IDLE_INTERVAL is checked */
    IDLE_INTERVAL = 8,
    SPOT_CHECKS = 8, /* requests */
};

/* The neighbour may be at work on the set; at worst a line on the move is overlooked. */
QPROF_INLINE bool supplies(const struct qprof_cache *neighbour, qprof_event event)
{
    return !(event & (QPROF_EVENT_VICTIM | QPROF_EVENT_DISCARD)) &&
           qprof_set_place(qprof_set_of(neighbour, event), neighbour->plan.ways, (uint32_t)event) <
               neighbour->plan.ways;
}

/* A neighbour that runs just ahead still holds the last lines, and one that runs level only the first. */
static bool supplies_some(const struct qprof_cache *neighbour, const qprof_event *events, size_t count)
{
    qprof_event spots[SPOT_CHECKS];
    for (size_t i = 0; i < SPOT_CHECKS; i++) {
        spots[i] = events[(i < SPOT_CHECKS / 2 ? i : count * SPOT_CHECKS + i - SPOT_CHECKS) % count];
        __builtin_prefetch(qprof_set_of(neighbour, spots[i]));
    }
    bool found = false;
    for (size_t i = 0; i < SPOT_CHECKS; i++)
        found |= supplies(neighbour, spots[i]);
    return found;
}

static size_t take_supplied(const struct qprof_cache *neighbour, const struct qprof_requests *requests,
                            size_t count)
{
    qprof_event *kept = requests->out;
    for (const qprof_event *event = kept, *end = kept + count; event < end; event++) {
        if (supplies(neighbour, *event))
            requests->moved[qprof_event_slice(*event)]--;
        else
            *kept++ = *event;
    }
    return (size_t)(kept - requests->out);
}

size_t qprof_ask_neighbours(struct qprof_cache *cache, const struct qprof_cache *asker,
                            const struct qprof_requests *requests, bool by_spot_checks, unsigned *idle_passes)
{
    size_t count = requests->count;
    bool spot_check = by_spot_checks && !qprof_has_sharing(cache);
    if (++*idle_passes > LONG_IDLE && *idle_passes % IDLE_INTERVAL != 0 && spot_check)
        return count;
    for (const struct qprof_cache *neighbour = cache->above; neighbour; neighbour = neighbour->next_above)
        if (neighbour != asker && count > 0 &&
            (!spot_check || supplies_some(neighbour, requests->out, count)))
            count = take_supplied(neighbour, requests, count);
    unsigned left = atomic_load_explicit(&cache->sharing, memory_order_relaxed);
    size_t supplied = requests->count - count;
    /* A few lines are the edge of a thread's part of an array, and soon behind it. */
    unsigned earned =
        supplied ? MIN_MEMORY + SHARING_MEMORY * supplied * supplied / requests->count / requests->count : 0;
    if (supplied > requests->count / MANY_SHARE)
        *idle_passes = 0;
    if (left > 0 || earned > 0)
        atomic_store_explicit(&cache->sharing, earned >= left ? earned : left - 1, memory_order_relaxed);
    return count;
}
