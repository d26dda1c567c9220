#include "cache/hierarchy.h"

#include <limits.h>
#include <string.h>

#include "cache/system.h"

void qprof_hierarchy_init(struct qprof_hierarchy *hierarchy,
                          struct qprof_cache *const caches[QPROF_CACHE_LEVELS], unsigned slice_bits,
                          qprof_cache_server *serve)
{
    memset(hierarchy, 0, offsetof(struct qprof_hierarchy, owner));
    memcpy(hierarchy->cache, caches, sizeof hierarchy->cache);
    hierarchy->slice_bits = slice_bits;
    hierarchy->serve = serve;
    for (unsigned flow = 0; flow < QPROF_FLOWS; flow++)
        for (unsigned slice = 0; slice < QPROF_SLICES; slice++)
            hierarchy->weight[flow][slice] = QPROF_LINE_BYTES;
}

/* Fetches and dirty victims count. Clean victims and non-temporal stores do not. */
static inline bool moves_a_line(qprof_event event)
{
    return (event & QPROF_DIRTY) | !(event & (QPROF_EVENT_VICTIM | QPROF_EVENT_DISCARD));
}

static inline bool is_written(qprof_event event)
{
    return event & QPROF_DIRTY;
}

static inline bool is_allocated(qprof_event event)
{
    return (event & (QPROF_EVENT_VICTIM | QPROF_EVENT_FOR_STORE)) == QPROF_EVENT_FOR_STORE;
}

QPROF_INLINE void count_flow(struct qprof_hierarchy *hierarchy, unsigned flow, bool (*counts)(qprof_event),
                             const qprof_event *events, size_t count)
{
    hierarchy->flowing |= 1U << flow;
    for (size_t i = 0; i < count; i++)
        hierarchy->lines[flow][qprof_event_slice(events[i])] += counts(events[i]);
    for (size_t i = 0; hierarchy->by_owner && i < count; i++)
        if (counts(events[i]))
            hierarchy->by_owner[hierarchy->owner[events[i] >> QPROF_EVENT_ORIGIN_SHIFT]][flow] +=
                hierarchy->weight[flow][qprof_event_slice(events[i])];
}

/* What leaves a cache is the traffic of the next level that the core has. */
static unsigned flow_below(const struct qprof_hierarchy *hierarchy, unsigned level)
{
    unsigned flow = level;
    while (flow < QPROF_TRAFFIC_RAM && !hierarchy->cache[flow + 1])
        flow++;
    return flow;
}

size_t qprof_hierarchy_drain(struct qprof_hierarchy *hierarchy)
{
    const qprof_event *events = hierarchy->queue;
    size_t count = hierarchy->queued;
    size_t to_last_level = 0;
    hierarchy->queued = 0;
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS;) {
        struct qprof_cache *cache = hierarchy->cache[level];
        unsigned flow = flow_below(hierarchy, level);
        qprof_event *out = hierarchy->requests[level];
        if (flow == QPROF_TRAFFIC_RAM)
            to_last_level = count;
        qprof_system_lock(&cache->lock);
        count = hierarchy->serve(cache, events, count, hierarchy->scratch, out);
        qprof_system_unlock(&cache->lock);
        if (level == 0)
            hierarchy->l1_requests = count;
        if (count == 0)
            return to_last_level;
        events = out;
        count_flow(hierarchy, flow, moves_a_line, events, count);
        level = flow + 1;
    }
    count_flow(hierarchy, QPROF_TRAFFIC_RAM_WRITE, is_written, events, count);
    count_flow(hierarchy, QPROF_TRAFFIC_ALLOCATE, is_allocated, events, count);
    return to_last_level;
}
