/* The rules of one cache, written once and compiled around each way of searching a set. */
#ifndef QPROF_CACHE_SERVE_H
#define QPROF_CACHE_SERVE_H

#include "cache/cache.h"

struct qprof_set_operations {
    /* The place of the entry's line, or the last place if it is absent. */
    unsigned (*find)(const uint32_t *set, unsigned length, unsigned ways, uint32_t entry);
    /* Drop what is at `place`, and put `entry` first. */
    void (*promote)(uint32_t *set, unsigned length, unsigned place, uint32_t entry);
};

/* The high half of fraction times sets is a remainder or a hash, depending on the multiplier. */
QPROF_INLINE uint32_t *qprof_set_of(const struct qprof_cache *cache, qprof_event event, unsigned length)
{
    uint64_t fraction = ((uint32_t)event >> QPROF_TAG_SHIFT) * cache->multiplier;
    if (cache->bend)
        fraction += (fraction >> 40) * (~fraction >> 40) * cache->bend;
    uint64_t set = (uint64_t)((unsigned __int128)fraction * cache->plan.sets_per_slice >> 64);
    return cache->entries + ((uint64_t)qprof_event_slice(event) * cache->plan.sets_per_slice + set) * length;
}

QPROF_INLINE void qprof_set_remove(uint32_t *set, unsigned ways, unsigned place)
{
    for (; place + 1 < ways && set[place]; place++)
        set[place] = set[place + 1];
    set[place] = 0;
}

/* Hits and misses take the same path, since a branch on them would often be mispredicted. */
QPROF_INLINE size_t qprof_serve_with(struct qprof_set_operations operations, unsigned length,
                                     const struct qprof_cache *shared, const qprof_event *in, size_t count,
                                     qprof_event *out, int64_t *moved)
{
    const struct qprof_cache cache = {
        .plan = shared->plan, .multiplier = shared->multiplier, .bend = shared->bend, .entries = shared->entries};
    const uint32_t passed_down = cache.plan.evicts_clean ? UINT32_MAX : QPROF_DIRTY;
    const uint64_t unusual = QPROF_EVENT_DISCARD | (cache.plan.holds_victims ? QPROF_EVENT_VICTIM : 0);
    const uint64_t usual = unusual & QPROF_EVENT_VICTIM;
    qprof_event *next = out;
    for (const qprof_event *end = in + count; in < end; in++) {
        qprof_event event = *in;
        uint32_t entry = (uint32_t)event;
        uint32_t *set = qprof_set_of(&cache, event, length);
        unsigned place = operations.find(set, length, cache.plan.ways, entry);
        uint32_t old = set[place];
        uint32_t missed = !qprof_same_line(old, entry);
        *next = event & ~(uint64_t)QPROF_DIRTY;
        if (__builtin_expect((event & unusual) == usual, 1)) {
            uint32_t victim = old & -missed;
            uint32_t fetched = missed & !(event & QPROF_EVENT_VICTIM);
            operations.promote(set, length, place, entry | (old ^ victim));
            next += fetched;
            *next = (event ^ entry) | QPROF_EVENT_VICTIM | victim;
            next += (victim & passed_down) != 0;
            moved[qprof_event_slice(event)] += fetched + (victim & QPROF_DIRTY);
        } else if (event & QPROF_EVENT_DISCARD) {
            if (!missed)
                qprof_set_remove(set, cache.plan.ways, place);
            next++;
        } else {
            /* A victim cache keeps a line that it supplies, for other cores, but lets it age. */
            next += missed;
            moved[qprof_event_slice(event)] += missed;
        }
    }
    return (size_t)(next - out);
}

#endif
