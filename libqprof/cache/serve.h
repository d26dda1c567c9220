/* The rules of a cache below L1, written once and compiled around each way of searching a set. */
#ifndef QPROF_CACHE_SERVE_H
#define QPROF_CACHE_SERVE_H

#include "cache/cache.h"

struct qprof_set_operations {
    unsigned length;
    bool (*holds)(const uint32_t *set, unsigned length, unsigned ways, uint32_t entry);
    /* As qprof_set_touch(). */
    bool (*touch)(uint32_t *set, unsigned length, unsigned ways, uint32_t entry, uint32_t *victim);
};

QPROF_INLINE size_t qprof_serve_as(struct qprof_set_operations operations, bool holds_victims,
                                   const struct qprof_cache *cache, const struct qprof_requests *requests)
{
    const qprof_event *in = requests->in;
    uint32_t *const *sets = requests->sets;
    int64_t *moved = requests->moved;
    qprof_event *out = requests->out;
    const unsigned ways = cache->plan.ways;
    const uint32_t passed_down = cache->plan.evicts_clean ? UINT32_MAX : QPROF_DIRTY;
    for (const qprof_event *end = in + requests->count; in < end; in++, sets++) {
        qprof_event event = *in;
        uint32_t victim;
        if (__builtin_expect(event & QPROF_EVENT_DISCARD, 0)) {
            if (operations.holds(*sets, operations.length, ways, (uint32_t)event))
                qprof_set_remove(*sets, ways, (uint32_t)event);
            *out++ = event;
        } else if (holds_victims && !(event & QPROF_EVENT_VICTIM)) {
            /* A victim cache keeps a line that it supplies, for other cores, but lets it age. */
            bool missed = !operations.holds(*sets, operations.length, ways, (uint32_t)event);
            *out = event;
            out += missed;
            moved[qprof_event_slice(event)] += missed;
        } else if (!operations.touch(*sets, operations.length, ways, (uint32_t)event, &victim)) {
            bool fetches = !holds_victims && !(event & QPROF_EVENT_VICTIM);
            out = qprof_request_below(out, event, fetches, victim, passed_down, moved);
        }
    }
    return (size_t)(out - requests->out);
}

/* All sets are found first, so that the host fetches them while it works. */
QPROF_INLINE size_t qprof_serve_with(struct qprof_set_operations operations, const struct qprof_cache *shared,
                                     const struct qprof_requests *requests)
{
    const struct qprof_cache cache = {.plan = shared->plan,
                                      .set_length = operations.length,
                                      .multiplier = shared->multiplier,
                                      .bend = shared->bend,
                                      .entries = shared->entries};
    for (size_t i = 0, count = requests->count; i < count; i++) {
        uint32_t *set = requests->sets[i] = qprof_set_of(&cache, requests->in[i]);
        __builtin_prefetch(set);
        if (operations.length > 16)
            __builtin_prefetch(set + 16);
    }
    return cache.plan.holds_victims ? qprof_serve_as(operations, true, &cache, requests)
                                    : qprof_serve_as(operations, false, &cache, requests);
}

#endif
