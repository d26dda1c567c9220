/* What travels between the levels of the model: one request for one line.
 *
 * The low bits of a line's number, its slice, are part of the set at every level, so lines of different
 * slices never meet. Real caches have 64 slices, and the rest of the number is then the 4 KiB page. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QPROF_INLINE static inline __attribute__((always_inline))

enum {
    QPROF_LINE_BITS = 6,
    QPROF_SLICE_BITS = 6,
    QPROF_SLICES = 1 << QPROF_SLICE_BITS,
    QPROF_SPARE_SLICES = 4, /* no address falls in these: only a route can lead to them */
    QPROF_ALL_SLICES = QPROF_SLICES + QPROF_SPARE_SLICES,
};

/* An event's fields, from bit 0: the entry that a set holds (two flags and a tag), the slice, flags, and
 * its origin, which leads to the owner of the access that caused it. */
typedef uint64_t qprof_event;

#define QPROF_DIRTY 1U
/* A line's entry has this if the last request for it had. The model passes it down, and never reads it. */
#define QPROF_FLAGGED 2U
#define QPROF_ENTRY_FLAGS (QPROF_DIRTY | QPROF_FLAGGED)
#define QPROF_TAG_SHIFT 2
#define QPROF_EVENT_SLICE_SHIFT 32
#define QPROF_EVENT_FOR_STORE (UINT64_C(1) << 40) /* a fetch on behalf of a plain store */
#define QPROF_EVENT_DISCARD (UINT64_C(1) << 41)   /* a non-temporal store: forget the line */
#define QPROF_EVENT_VICTIM_BIT 42                 /* evicted from the level above, so nothing is fetched */
#define QPROF_EVENT_VICTIM (UINT64_C(1) << QPROF_EVENT_VICTIM_BIT)
#define QPROF_EVENT_ORIGIN_SHIFT 48

/* Tags keep 30 bits of the page, so addresses a multiple of 4 TiB apart are one line. They are inverted
 * so that fresh, zeroed memory is an empty cache. */
static inline qprof_event qprof_event_of_line(uint64_t line, unsigned slice_bits)
{
    uint64_t slice = line & ((UINT64_C(1) << slice_bits) - 1);
    return (uint32_t)(~(line >> slice_bits) << QPROF_TAG_SHIFT) | slice << QPROF_EVENT_SLICE_SHIFT;
}

static inline bool qprof_same_line(uint32_t entry, uint32_t other)
{
    return (entry ^ other) <= QPROF_ENTRY_FLAGS;
}

static inline unsigned qprof_event_slice(qprof_event event)
{
    return (uint8_t)(event >> QPROF_EVENT_SLICE_SHIFT);
}

/* Of a request to a level below L1: it writes a line back, or it fetches one for a plain store. */
static inline bool qprof_event_is_written(qprof_event event)
{
    return event & QPROF_DIRTY;
}

static inline bool qprof_event_is_allocated(qprof_event event)
{
    return (event & (QPROF_EVENT_VICTIM | QPROF_EVENT_FOR_STORE)) == QPROF_EVENT_FOR_STORE;
}

static inline qprof_event qprof_event_from(qprof_event event, size_t origin)
{
    return (event & ((UINT64_C(1) << QPROF_EVENT_ORIGIN_SHIFT) - 1)) | (uint64_t)origin
                                                                           << QPROF_EVENT_ORIGIN_SHIFT;
}

static inline qprof_event qprof_event_in_slice(qprof_event event, unsigned slice)
{
    return event ^ (uint64_t)(qprof_event_slice(event) ^ slice) << QPROF_EVENT_SLICE_SHIFT;
}
