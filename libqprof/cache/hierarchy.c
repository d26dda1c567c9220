#include "cache/hierarchy.h"

#include <string.h>

#include "cache/system.h"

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

void qprof_hierarchy_drain(struct qprof_hierarchy *hierarchy)
{
    const qprof_event *events = hierarchy->queue;
    size_t count = hierarchy->queued;
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS && count > 0;) {
        struct qprof_cache *cache = hierarchy->cache[level];
        unsigned flow = flow_below(hierarchy, level);
        qprof_event *out = hierarchy->requests[events == hierarchy->requests[0]];
        qprof_system_lock(&cache->lock);
        count = hierarchy->serve(cache, events, count, out, hierarchy->lines[flow]);
        qprof_system_unlock(&cache->lock);
        events = out;
        if (hierarchy->by_owner)
            charge_owners(hierarchy, flow, events, count);
        level = flow + 1;
    }
    count_ram_parts(hierarchy, events, count);
    hierarchy->queued = 0;
    memset(hierarchy->newest, 0, sizeof hierarchy->newest);
}
