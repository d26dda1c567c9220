#include "cache/hierarchy.h"

#include <string.h>

void qprof_hierarchy_init(struct qprof_hierarchy *hierarchy,
                          struct qprof_cache *const caches[QPROF_CACHE_LEVELS], unsigned slice_bits,
                          struct qprof_servers servers)
{
    memset(hierarchy, 0, offsetof(struct qprof_hierarchy, owners));
    qprof_owners_init(&hierarchy->owners);
    hierarchy->slice_bits = slice_bits;
    hierarchy->servers = servers;
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++) {
        hierarchy->cache[level] = caches[level];
        if (caches[level])
            caches[level]->users++;
        unsigned flow = level;
        while (flow < QPROF_TRAFFIC_RAM && !caches[flow + 1])
            flow++;
        hierarchy->flow_below[level] = flow;
    }
}

void qprof_hierarchy_destroy(struct qprof_hierarchy *hierarchy)
{
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        if (hierarchy->cache[level])
            hierarchy->cache[level]->users--;
}

void qprof_hierarchy_touch(struct qprof_hierarchy *hierarchy, const qprof_event *events, size_t count)
{
    struct qprof_cache *l1 = hierarchy->cache[0];
    struct qprof_requests requests = {.in = events,
                                      .count = count,
                                      .sets = hierarchy->sets,
                                      .out = hierarchy->queue + hierarchy->queued,
                                      .moved = hierarchy->lines[hierarchy->flow_below[0]]};
    bool acquired = qprof_cache_acquire(l1);
    hierarchy->queued += hierarchy->servers.l1(l1, &requests);
    qprof_cache_release(l1, acquired);
}

static void count_ram_parts(struct qprof_hierarchy *hierarchy, const qprof_event *events, size_t count)
{
    int64_t written = 0;
    int64_t allocated = 0;
    for (size_t i = 0; i < count; i++) {
        written += qprof_event_is_written(events[i]);
        allocated += qprof_event_is_allocated(events[i]);
    }
    hierarchy->written += written;
    hierarchy->allocated += allocated;
}

static void serve(struct qprof_hierarchy *hierarchy, unsigned level, struct qprof_requests *requests)
{
    requests->out = hierarchy->requests[level - 1];
    requests->moved = hierarchy->lines[hierarchy->flow_below[level]];
    requests->count = hierarchy->servers.below(hierarchy->cache[level], requests);
    if (hierarchy->cache[level]->plan.holds_victims)
        requests->count = qprof_ask_neighbours(hierarchy->cache[level], hierarchy->cache[level - 1], requests,
                                               &hierarchy->asking);
    requests->in = requests->out;
}

static void count_flow(struct qprof_hierarchy *hierarchy, unsigned flow,
                       const struct qprof_requests *requests)
{
    hierarchy->flowing |= 1U << flow;
    if (hierarchy->owners.table)
        qprof_owners_charge(&hierarchy->owners, flow, requests->in, requests->count, hierarchy->owner);
    if (flow == QPROF_TRAFFIC_RAM)
        count_ram_parts(hierarchy, requests->in, requests->count);
}

struct qprof_drained qprof_hierarchy_drain(struct qprof_hierarchy *hierarchy)
{
    struct qprof_requests requests = {
        .in = hierarchy->queue, .count = hierarchy->queued, .sets = hierarchy->sets};
    struct qprof_cache *l3 = hierarchy->cache[QPROF_CACHE_LEVELS - 1];
    struct qprof_drained drained = {0};
    int64_t written = hierarchy->written;
    hierarchy->queued = 0;
    if (l3)
        qprof_cache_prepare_to_acquire(l3);
    /* Two cores that fetched a line at once would each find it in the other's L2, and neither in memory. */
    bool holds_l3 = l3 && qprof_has_sharing(l3) && qprof_cache_acquire(l3);
    for (unsigned flow = hierarchy->flow_below[0]; requests.count > 0;
         flow = hierarchy->flow_below[flow + 1]) {
        count_flow(hierarchy, flow, &requests);
        if (flow == QPROF_TRAFFIC_RAM) {
            drained.fills = (int64_t)requests.count - (hierarchy->written - written);
            break;
        }
        struct qprof_cache *cache = hierarchy->cache[flow + 1];
        if (hierarchy->flow_below[flow + 1] == QPROF_TRAFFIC_RAM)
            drained.requests = (int64_t)requests.count / (cache->plan.holds_victims ? 2 : 1);
        bool acquired = !(holds_l3 && cache == l3) && qprof_cache_acquire(cache);
        serve(hierarchy, flow + 1, &requests);
        qprof_cache_release(cache, acquired);
    }
    qprof_cache_release(l3, holds_l3);
    return drained;
}

void qprof_hierarchy_top_up(struct qprof_hierarchy *hierarchy)
{
    struct qprof_requests requests = {
        .in = hierarchy->queue, .count = hierarchy->queued, .sets = hierarchy->sets};
    struct qprof_cache *l2 = hierarchy->cache[1];
    struct qprof_cache *l3 = hierarchy->cache[2];
    hierarchy->queued = 0;
    if (l2) {
        bool acquired = qprof_cache_acquire(l2);
        serve(hierarchy, 1, &requests);
        qprof_cache_release(l2, acquired);
    }
    if (!l3)
        return;
    bool acquired = qprof_cache_acquire(l3);
    for (const qprof_event *event = requests.in; event < requests.in + requests.count; event++) {
        uint32_t *set = qprof_set_of(l3, *event);
        uint32_t victim;
        bool fills =
            !(*event & QPROF_EVENT_DISCARD) && (!l3->plan.holds_victims || (*event & QPROF_EVENT_VICTIM));
        if (fills && qprof_set_place(set, l3->plan.ways, (uint32_t)*event) == l3->plan.ways)
            qprof_set_touch(set, l3->plan.ways, (uint32_t)*event, &victim);
    }
    qprof_cache_release(l3, acquired);
}
