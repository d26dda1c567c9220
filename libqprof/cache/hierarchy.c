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

static bool is_write_back(qprof_event event)
{
    return (event & QPROF_EVENT_VICTIM) && (event & QPROF_DIRTY);
}

static void charge_owner(struct qprof_hierarchy *hierarchy, unsigned flow, qprof_event event)
{
    hierarchy->by_owner[hierarchy->owner[event >> QPROF_EVENT_ORIGIN_SHIFT]][flow] +=
        hierarchy->weight[flow][qprof_event_slice(event)];
}

static void charge_owners(struct qprof_hierarchy *hierarchy, unsigned flow, const qprof_event *events,
                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_write_back(events[i]) || !(events[i] & (QPROF_EVENT_VICTIM | QPROF_EVENT_DISCARD)))
            charge_owner(hierarchy, flow, events[i]);
}

static void count_ram_parts(struct qprof_hierarchy *hierarchy, const qprof_event *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        qprof_event event = events[i];
        unsigned flow = event & QPROF_EVENT_VICTIM ? QPROF_TRAFFIC_RAM_WRITE : QPROF_TRAFFIC_ALLOCATE;
        bool counts = event & (QPROF_EVENT_VICTIM | QPROF_EVENT_FOR_STORE);
        hierarchy->lines[flow][qprof_event_slice(event)] += counts;
        if (hierarchy->by_owner && counts)
            charge_owner(hierarchy, flow, event);
    }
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
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS && count > 0;) {
        struct qprof_cache *cache = hierarchy->cache[level];
        unsigned flow = flow_below(hierarchy, level);
        qprof_event *out = hierarchy->requests[events == hierarchy->requests[0]];
        if (flow == QPROF_TRAFFIC_RAM)
            to_last_level = count;
        qprof_system_lock(&cache->lock);
        count = hierarchy->serve(cache, events, count, out, hierarchy->lines[flow]);
        qprof_system_unlock(&cache->lock);
        events = out;
        if (count > 0)
            hierarchy->flowing |= flow == QPROF_TRAFFIC_RAM ? UINT_MAX << flow : 1U << flow;
        if (hierarchy->by_owner)
            charge_owners(hierarchy, flow, events, count);
        level = flow + 1;
    }
    count_ram_parts(hierarchy, events, count);
    hierarchy->queued = 0;
    return to_last_level;
}
