/* The rules of one cache, written once and compiled around each way of searching a set.
 *
 * Hits and misses take the same path, since a branch on them would often be mispredicted. The sets are
 * updated in one loop and the next level's requests listed in another, so that no address in the first
 * depends on an outcome and the CPU can overlap its trips. */
#ifndef QPROF_CACHE_SERVE_H
#define QPROF_CACHE_SERVE_H

#include "cache/cache.h"

struct qprof_set_operations {
    unsigned length;
    /* The place of the entry's line, or the last place if it is absent. */
    unsigned (*find)(const uint32_t *set, unsigned length, unsigned ways, uint32_t entry);
    /* Put the entry's line first, keeping any flags that it had. Returns what was at find()'s place. */
    uint32_t (*touch)(uint32_t *set, unsigned length, unsigned ways, uint32_t entry);
};

enum qprof_indexing {
    QPROF_ONE_SET,
    QPROF_BY_REMAINDER,
    QPROF_BY_HASH,
};

/* The high half of fraction times sets is a remainder or a hash, depending on the multiplier. */
QPROF_INLINE size_t qprof_set_of(const struct qprof_cache *cache, enum qprof_indexing indexing,
                                 qprof_event event)
{
    if (indexing == QPROF_ONE_SET)
        return qprof_event_slice(event);
    uint64_t fraction = ((uint32_t)event >> QPROF_TAG_SHIFT) * cache->multiplier;
    if (indexing == QPROF_BY_HASH)
        fraction += (fraction >> 40) * (~fraction >> 40) * cache->bend;
    return (size_t)qprof_event_slice(event) * cache->plan.sets_per_slice +
           (size_t)((unsigned __int128)fraction * cache->plan.sets_per_slice >> 64);
}

QPROF_INLINE void qprof_set_remove(uint32_t *set, unsigned ways, unsigned place)
{
    for (; place + 1 < ways && set[place]; place++)
        set[place] = set[place + 1];
    set[place] = 0;
}

/* Leaves in old[i] the entry that request i hit or evicted, or 0 if it missed and evicted nothing. */
QPROF_INLINE void qprof_update_sets(struct qprof_set_operations operations, enum qprof_indexing indexing,
                                    const struct qprof_cache *shared, const qprof_event *in, size_t count,
                                    uint32_t *old)
{
    const struct qprof_cache cache = {.plan = shared->plan,
                                      .multiplier = shared->multiplier,
                                      .bend = shared->bend,
                                      .entries = shared->entries};
    const uint64_t inserting = indexing == QPROF_BY_HASH && cache.plan.holds_victims ? QPROF_EVENT_VICTIM : 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t entry = (uint32_t)in[i];
        uint32_t *set = cache.entries + qprof_set_of(&cache, indexing, in[i]) * operations.length;
        if (__builtin_expect((in[i] & (QPROF_EVENT_DISCARD | inserting)) == inserting, 1)) {
            old[i] = operations.touch(set, operations.length, cache.plan.ways, entry);
            continue;
        }
        /* A victim cache keeps a line that it supplies, for other cores, but lets it age. */
        unsigned place = operations.find(set, operations.length, cache.plan.ways, entry);
        bool hit = qprof_same_line(set[place], entry);
        bool discard = in[i] & QPROF_EVENT_DISCARD;
        if (discard && hit)
            qprof_set_remove(set, cache.plan.ways, place);
        old[i] = entry & -(uint32_t)(hit & !discard);
    }
}

QPROF_INLINE qprof_event *qprof_list_requests(const qprof_event *in, const uint32_t *old, size_t count,
                                              uint32_t passed_down, qprof_event *out)
{
    for (size_t i = 0; i < count; i++) {
        qprof_event event = in[i];
        uint32_t missed = !qprof_same_line(old[i], (uint32_t)event);
        *out = event & ~(uint64_t)QPROF_DIRTY;
        out += missed & !(event & QPROF_EVENT_VICTIM);
        *out = (event >> 32 << 32) | QPROF_EVENT_VICTIM | old[i];
        out += missed & ((old[i] & passed_down) != 0);
    }
    return out;
}

QPROF_INLINE void qprof_update_with(struct qprof_set_operations operations, const struct qprof_cache *cache,
                                    const qprof_event *in, size_t count, uint32_t *old)
{
    if (cache->plan.hashed)
        qprof_update_sets(operations, QPROF_BY_HASH, cache, in, count, old);
    else if (cache->plan.sets_per_slice == 1)
        qprof_update_sets(operations, QPROF_ONE_SET, cache, in, count, old);
    else
        qprof_update_sets(operations, QPROF_BY_REMAINDER, cache, in, count, old);
}

/* The bits of which a victim needs one to be sent down. */
QPROF_INLINE uint32_t qprof_passed_down(const struct qprof_cache *cache)
{
    return cache->plan.evicts_clean ? UINT32_MAX : QPROF_DIRTY;
}

#endif
