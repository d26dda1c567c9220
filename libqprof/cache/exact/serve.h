/* The rules of a cache, written once and compiled around each way of searching a set. */
#pragma once

#include "cache/exact/cache.h"

struct qprof_set_operations {
    unsigned length;
    void (*find_sets)(const struct qprof_cache *cache, const struct qprof_requests *requests);
    bool (*holds)(const uint32_t *set, unsigned length, unsigned ways, uint32_t entry);
    /* As qprof_set_touch(). */
    bool (*touch)(uint32_t *set, unsigned length, unsigned ways, uint32_t entry, uint32_t *victim);
};

/* What a loop is compiled for. */
enum qprof_role_in_hierarchy {
    QPROF_SERVES_CORE,   /* one set in each slice, whose newest line is often asked for again */
    QPROF_SERVES_CACHE,  /* a power of two, small enough for the host's caches */
    QPROF_SERVES_ANY,    /* its sets have been found beforehand */
    QPROF_SERVES_VICTIMS /* likewise */
};

/* For writing, as another core of the host may have it. */
QPROF_INLINE void qprof_fetch_set(const uint32_t *set, unsigned length)
{
    __builtin_prefetch(set, 1);
    if (length > 16)
        __builtin_prefetch(set + length - 1, 1);
}

QPROF_INLINE qprof_event *qprof_discard(struct qprof_set_operations operations, uint32_t *set, unsigned ways,
                                        qprof_event event, qprof_event *out)
{
    if (operations.holds(set, operations.length, ways, (uint32_t)event))
        qprof_set_remove(set, ways, (uint32_t)event);
    *out = event;
    return out + 1;
}

QPROF_INLINE size_t qprof_serve_as(struct qprof_set_operations operations, enum qprof_role_in_hierarchy role,
                                   unsigned ways, const struct qprof_cache *cache,
                                   const struct qprof_requests *requests)
{
    const qprof_event *in = requests->in;
    uint32_t *const *sets = requests->sets;
    uint32_t *entries = cache->entries;
    int64_t *moved = requests->moved;
    qprof_event *out = requests->out;
    const size_t rows = cache->plan.sets_per_slice;
    const uint32_t passed_down =
        role != QPROF_SERVES_CORE && cache->plan.evicts_clean ? UINT32_MAX : QPROF_DIRTY;
    for (size_t i = 0, count = requests->count; i < count; i++) {
        qprof_event event = in[i];
        uint32_t entry = (uint32_t)event;
        size_t slice = qprof_event_slice(event);
        uint32_t *set =
            role == QPROF_SERVES_CORE ? entries + slice * operations.length
            : role == QPROF_SERVES_CACHE
                ? entries + (slice * rows + (entry >> QPROF_TAG_SHIFT & (rows - 1))) * operations.length
                : sets[i];
        if (role >= QPROF_SERVES_ANY)
            qprof_fetch_set(sets[i + QPROF_SETS_AHEAD], operations.length);
        uint32_t victim;
        if (__builtin_expect(event & QPROF_EVENT_DISCARD, 0)) {
            /* Several stores fill a line, and the first has taken it out of every cache. */
            if (i == 0 || qprof_event_from(in[i - 1] ^ event, 0) != 0)
                out = qprof_discard(operations, set, ways, event, out);
        } else if (role == QPROF_SERVES_VICTIMS && !(event & QPROF_EVENT_VICTIM)) {
            /* A victim cache keeps a line that it supplies, for other cores, but lets it age. */
            bool missed = !operations.holds(set, operations.length, ways, entry);
            *out = event;
            out += missed;
            moved[slice] += missed;
        } else if (!operations.touch(set, operations.length, ways, entry, &victim)) {
            bool fetches =
                role == QPROF_SERVES_CORE || (role != QPROF_SERVES_VICTIMS && !(event & QPROF_EVENT_VICTIM));
            out = qprof_request_below(out, event, fetches, victim, passed_down, moved);
        }
    }
    return (size_t)(out - requests->out);
}

QPROF_INLINE size_t qprof_serve_with(struct qprof_set_operations operations, const struct qprof_cache *cache,
                                     const struct qprof_requests *requests)
{
    const struct qprof_cache_plan *plan = &cache->plan;
    if (!plan->hashed && (plan->sets_per_slice & (plan->sets_per_slice - 1)) == 0)
        return qprof_serve_as(operations, QPROF_SERVES_CACHE, plan->ways, cache, requests);
    operations.find_sets(cache, requests);
    for (size_t i = 0; i < QPROF_SETS_AHEAD && i < requests->count; i++)
        qprof_fetch_set(requests->sets[i], operations.length);
    return plan->holds_victims ? qprof_serve_as(operations, QPROF_SERVES_VICTIMS, plan->ways, cache, requests)
                               : qprof_serve_as(operations, QPROF_SERVES_ANY, plan->ways, cache, requests);
}
