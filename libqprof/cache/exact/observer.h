/* The hook for whatever wants to know more of a thread's misses than their totals.
 *
 * An observer runs in that thread, perhaps under a cache's lock, so it takes memory only from mmap and must
 * not wait. It sees each level's misses in program order, many at a time. */
#pragma once

#include "cache/exact/event.h"
#include "cache/exact/traffic.h"

/* What one cache asks of the level below. Read each with qprof_miss_at(). */
struct qprof_misses {
    unsigned level;          /* of that cache; 0 is L1 */
    enum qprof_traffic flow; /* the total that they add to */
    bool partial;            /* only some slices are modelled, and stand for the others */
    size_t count;

    const qprof_event *events;
    unsigned slice_bits, line_bits;
    const uint32_t *owner; /* by origin, or NULL */
    const int64_t *weight; /* by slice */
    unsigned owner_weight; /* if only some drains name owners: how many each of those stands for; else 1 */
};

enum qprof_miss_kind {
    QPROF_MISS_FETCH,     /* for a load or an update */
    QPROF_MISS_ALLOCATE,  /* a fetch for a plain store */
    QPROF_MISS_WRITEBACK, /* of a dirty line that was evicted */
    QPROF_MISS_NO_TRAFFIC /* a clean line for a victim cache, or one that a non-temporal store takes away */
};

struct qprof_miss {
    uint64_t address; /* of the line, modulo 2^30 lines of each slice: usually 4 TiB */
    enum qprof_miss_kind kind;
    uint32_t owner; /* of the access that caused it; 0 unless an observer needs owners */
    int64_t bytes;  /* that it stands for. With 0, pass over it: in a spare slice its address means nothing */
};

QPROF_INLINE struct qprof_miss qprof_miss_at(const struct qprof_misses *misses, size_t i)
{
    qprof_event event = misses->events[i];
    uint64_t page = ~(uint32_t)event >> QPROF_TAG_SHIFT;
    enum qprof_miss_kind kind = qprof_event_is_written(event)                        ? QPROF_MISS_WRITEBACK
                                : event & (QPROF_EVENT_VICTIM | QPROF_EVENT_DISCARD) ? QPROF_MISS_NO_TRAFFIC
                                : qprof_event_is_allocated(event)                    ? QPROF_MISS_ALLOCATE
                                                                                     : QPROF_MISS_FETCH;
    return (struct qprof_miss){
        .address = (page << misses->slice_bits | qprof_event_slice(event)) << misses->line_bits,
        .kind = kind,
        .owner = misses->owner ? misses->owner[event >> QPROF_EVENT_ORIGIN_SHIFT] : 0,
        .bytes = kind == QPROF_MISS_NO_TRAFFIC ? 0 : misses->weight[qprof_event_slice(event)]};
}

/* Only `see_misses` is required. */
struct qprof_observer {
    void (*see_misses)(void *data, const struct qprof_misses *misses);
    /* Non-temporal stores go to RAM with no miss. A loop's stream is shown at once, by its first address. */
    void (*see_streamed)(void *data, uint64_t address, int64_t bytes, uint32_t owner);
    /* Under sampling, the thread's totals can differ from the sum of what was shown. `correct` gives the
     * totals and the latest access's owner. After `restart`, earlier misses have no part in such differences.
     */
    void (*correct)(void *data, const int64_t totals[QPROF_FLOWS], uint32_t owner);
    void (*restart)(void *data);
    void *data;
    bool needs_owners; /* which slows the model */
    struct qprof_observer *next;
};
