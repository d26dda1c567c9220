/* Each stream puts the events that it needs in slots, which lie in program order, at a cost that follows
 * their number and not that of its trips. The slots that were filled are then read out.
 *
 * This is the body of an architecture's unpacker of affine loops, whose file defines the two functions that
 * are only declared here. */
#pragma once

#include <string.h>

#include "cache/exact/unpack.h"

enum {
    PAGE = QPROF_SLICES * QPROF_LINE_BYTES,
    EIGHTH = PAGE / 8,
    WORD = 64,        /* slots that are looked at together */
    FEW_ACCESSES = 8, /* fewer are quicker to look at one by one */
};

/* An access has one slot if only chosen slices are taken, as it touches at most one. Otherwise it has one
 * for an even line and one for an odd. */
struct slots {
    uint16_t *slot; /* from the stream's first; each holds the number of an event, or 0 */
    qprof_event *event;
    size_t events; /* the last one's number */
    size_t per_trip;
    bool few;

    const struct qprof_route *route;
    uint64_t chosen; /* the route's, where no store can change it */
    size_t trips;
    size_t horizon; /* the most trips for which a line in use may go untouched */
};

static uint64_t magnitude(int64_t stride)
{
    return stride < 0 ? -(uint64_t)stride : (uint64_t)stride;
}

/* Whether more than `room` streams lie in two neighbouring eighths of a page, given a byte for each eighth.
 */
static bool is_crowded(uint64_t in_eighths, unsigned room)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    return (in_eighths + (in_eighths << 8 | in_eighths >> 56) + ones * (INT8_MAX - room)) & ones << 7;
}

/* A line in use needs no touch while it can be neither evicted nor the next victim: while no more lines than
 * there are ways come into its set. Each stream brings at most one as long as the fastest moves less than a
 * page. If all move alike, then over a short way only those do that are near in their pages. Fixed addresses
 * that lie close together, as on a stack, count once. A non-temporal store can take a line away at any time.
 */
static size_t horizon_of(const struct qprof_affine_loop *affine, struct qprof_unpacking *unpacking)
{
    uint64_t fastest = 1; /* or a little more */
    uint64_t any_stride = 0, every_stride = UINT64_MAX, in_eighths = 0, last_fixed = 0;
    unsigned moving = 0, fixed = 0;
    int64_t streamed = 0;
    for (const struct qprof_stream *stream = affine->streams, *end = stream + affine->stream_count;
         stream < end; stream++) {
        streamed += qprof_streamed_bytes(stream->kind);
        if (stream->stride != 0) {
            moving++;
            fastest |= magnitude(stream->stride);
            any_stride |= (uint64_t)stream->stride;
            every_stride &= (uint64_t)stream->stride;
            in_eighths += UINT64_C(1) << stream->address % PAGE / EIGHTH * 8;
        } else if (stream->address - last_fixed + PAGE / 4 >= PAGE / 2) {
            fixed++;
            last_fixed = stream->address;
        }
    }
    unpacking->streamed += streamed * (int64_t)affine->trips;
    unsigned ways = unpacking->l1_ways < QPROF_MAX_STREAMS ? unpacking->l1_ways : QPROF_MAX_STREAMS;
    size_t way = moving + fixed <= ways ? PAGE
                 : any_stride == every_stride && fixed < ways && !is_crowded(in_eighths, ways - fixed)
                     ? EIGHTH
                     : 0;
    size_t horizon = way && !streamed && fastest < way
                         ? (way - 3 * QPROF_LINE_BYTES) >> (64 - __builtin_clzll(fastest))
                         : 0;
    return horizon ? horizon : 1;
}

/* Put the latest event in a slot. */
QPROF_INLINE void refill(struct slots *slots, size_t trip, uint64_t line)
{
    slots->slot[trip * slots->per_trip + (slots->few ? 0 : line % 2)] = (uint16_t)slots->events;
}

QPROF_INLINE void fill(struct slots *slots, size_t trip, uint64_t line, qprof_event flags)
{
    slots->event[++slots->events] = qprof_event_for(slots->route->first_page, line) | flags;
    refill(slots, trip, line);
}

/* A stream stays on a line from one trip to another. */
QPROF_INLINE void fill_stay(struct slots *slots, size_t first, size_t last, uint64_t line, qprof_event flags)
{
    fill(slots, first, line, flags);
    refill(slots, last, line);
    for (size_t trip = first + slots->horizon; __builtin_expect(trip < last, 0); trip += slots->horizon)
        refill(slots, trip, line);
}

QPROF_INLINE uint64_t next_wanted(const struct slots *slots, uint64_t line)
{
    unsigned slice = line % QPROF_SLICES;
    uint64_t ahead = slots->chosen >> slice | slots->chosen << (-slice % QPROF_SLICES);
    return slots->few ? line + (uint64_t)__builtin_ctzll(ahead) : line;
}

QPROF_INLINE void fill_fixed(struct slots *slots, uint64_t address, size_t extra, qprof_event flags)
{
    uint64_t last_line = (address + extra) >> QPROF_LINE_BITS;
    for (uint64_t line = address >> QPROF_LINE_BITS; (line = next_wanted(slots, line)) <= last_line; line++)
        fill_stay(slots, 0, slots->trips - 1, line, flags);
}

/* The stream passes through every line. Chosen slices lie alike from both ends of a page, so one that falls
 * is worked out in a mirror. */
QPROF_INLINE void fill_dense(struct slots *slots, uint64_t address, size_t extra, int64_t stride,
                             qprof_event flags)
{
    const uint64_t mirror = stride < 0 ? UINT64_MAX : 0;
    const size_t speed = magnitude(stride);
    const uint64_t reciprocal = qprof_reciprocal(speed);
    const uint64_t low = (address + (extra & mirror)) ^ mirror;
    const uint64_t high = low + extra;
    const size_t last_trip = slots->trips - 1;
    const uint64_t last_line = (high + last_trip * speed) >> QPROF_LINE_BITS;
    for (uint64_t line = low >> QPROF_LINE_BITS; (line = next_wanted(slots, line)) <= last_line; line++) {
        uint64_t start = line << QPROF_LINE_BITS;
        size_t first = qprof_divide((start > high ? start - high : 0) + speed - 1, reciprocal);
        size_t last = qprof_divide(start + QPROF_LINE_BYTES - 1 - low, reciprocal);
        fill_stay(slots, first, last < last_trip ? last : last_trip, line ^ mirror, flags);
    }
}

/* Each access is on a new line. */
QPROF_INLINE void fill_sparse(struct slots *slots, uint64_t address, size_t extra, uint64_t stride,
                              qprof_event flags)
{
    for (size_t trip = 0; trip < slots->trips; trip++, address += stride) {
        uint64_t line = address >> QPROF_LINE_BITS;
        fill(slots, trip, line, flags);
        if (__builtin_expect((address + extra) >> QPROF_LINE_BITS != line, 0))
            fill(slots, trip, line + 1, flags);
    }
}

/* The same, where only chosen slices are taken. */
QPROF_INLINE void fill_sparse_for_few(struct slots *slots, uint64_t address, size_t extra, uint64_t stride,
                                      qprof_event flags);

/* List the events of the slots that are filled. `count` is a multiple of WORD. */
QPROF_INLINE qprof_event *read_out(const uint16_t *slot, size_t count, const qprof_event *event,
                                   qprof_event *out);

QPROF_INLINE void fill_stream(struct slots *slots, const struct qprof_stream *stream)
{
    size_t extra = stream->kind & QPROF_ACCESS_SIZE_MASK;
    qprof_event flags = qprof_flags_for(stream->kind);
    if (stream->stride == 0)
        fill_fixed(slots, stream->address, extra, flags);
    else if (magnitude(stream->stride) < QPROF_LINE_BYTES)
        fill_dense(slots, stream->address, extra, stream->stride, flags);
    else if (slots->few)
        fill_sparse_for_few(slots, stream->address, extra, (uint64_t)stream->stride, flags);
    else
        fill_sparse(slots, stream->address, extra, (uint64_t)stream->stride, flags);
}

QPROF_INLINE qprof_event *unpack(bool few, const struct qprof_affine_loop *affine,
                                 struct qprof_unpacking *unpacking, qprof_event *out)
{
    _Alignas(WORD) uint16_t slot[2 * QPROF_CHUNK + 1];
    qprof_event event[2 * QPROF_CHUNK + 1];
    const size_t per_access = few ? 1 : 2;
    struct slots slots = {.slot = slot,
                          .event = event,
                          .per_trip = per_access * affine->stream_count,
                          .few = few,
                          .route = unpacking->route,
                          .chosen = unpacking->route->chosen,
                          .trips = affine->trips,
                          .horizon = horizon_of(affine, unpacking)};
    const size_t count = (slots.per_trip * slots.trips + WORD - 1) & -(size_t)WORD;
    memset(slot, 0, (count + 1) * sizeof *slot);
    event[0] = 0;
    for (unsigned i = 0; i < affine->stream_count; i++, slots.slot += per_access)
        fill_stream(&slots, &affine->streams[i]);
    return read_out(slot, count, event, out);
}

QPROF_INLINE qprof_event *unpack_through_slots(const struct qprof_affine_loop *affine,
                                               struct qprof_unpacking *unpacking, qprof_event *out)
{
    if (affine->stream_count * affine->trips < FEW_ACCESSES)
        return qprof_unpack_affine_loop(affine, unpacking, out);
    return unpacking->route->only_chosen ? unpack(true, affine, unpacking, out)
                                         : unpack(false, affine, unpacking, out);
}
