#include "cache/feed.h"

#include <string.h>

#include "cache/pilots.h"

enum {
    DRAIN_AT = QPROF_QUEUE_LENGTH / 2,
    PIECE = DRAIN_AT / 2, /* accesses between looks at the queue: each makes at most two events */
    TINY_BATCH = 12,
};

/* The loops that write events are compiled once for each. */
enum mode {
    ASLEEP,
    AWAKE,
    AWAKE_ANY_SLICES,
};

void qprof_feed_init(struct qprof_feed *feed, struct qprof_cache *const caches[QPROF_CACHE_LEVELS],
                     unsigned slice_bits, bool vectors)
{
    memset(feed, 0, offsetof(struct qprof_feed, hierarchy));
    qprof_cache_server *serve = qprof_cache_serve;
    feed->select_batch = qprof_select_batch;
    feed->select_sweep = qprof_select_sweep;
#ifdef __x86_64__
    __builtin_cpu_init();
    if (vectors && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("bmi2")) {
        serve = qprof_cache_serve_avx2;
        feed->select_batch = qprof_select_batch_avx2;
        feed->select_sweep = qprof_select_sweep_avx2;
    }
#else
    (void)vectors;
#endif
    qprof_hierarchy_init(&feed->hierarchy, caches, slice_bits, serve);
}

static void copy_to_twins(struct qprof_hierarchy *hierarchy)
{
#define ENTRY(n) [QPROF_PILOT(n)] = QPROF_TWIN(n)
    static const uint8_t twin_of[QPROF_SLICES] = {ENTRY(0), ENTRY(1), ENTRY(2), ENTRY(3)};
#undef ENTRY
    qprof_event *end = hierarchy->queue + hierarchy->queued;
    qprof_event *copy = end;
    for (const qprof_event *event = hierarchy->queue; event < end; event++) {
        unsigned twin = twin_of[qprof_event_slice(*event)];
        *copy = qprof_event_in_slice(*event, twin);
        copy += twin != 0;
    }
    hierarchy->queued = (size_t)(copy - hierarchy->queue);
}

/* Once the other slices have missed some lines, they can no longer tell which are new. */
static void count_distinct(struct qprof_feed *feed)
{
    feed->has_slept |= feed->asleep;
    double lines =
        qprof_footprint_add(&feed->footprint, feed->hierarchy.requests[0], feed->hierarchy.l1_requests,
                            feed->has_slept ? QPROF_PILOT_MASK : UINT64_MAX);
    feed->distinct += feed->has_slept ? lines * QPROF_SLICES_PER_PILOT : lines;
}

void qprof_feed_drain(struct qprof_feed *feed)
{
    struct qprof_hierarchy *hierarchy = &feed->hierarchy;
    if (hierarchy->queued == 0)
        return;
    for (size_t i = 0; i < hierarchy->queued && i < QPROF_PILOTS; i++)
        feed->newest[qprof_event_slice(hierarchy->queue[i])] = 0;
    if (hierarchy->queued > QPROF_PILOTS)
        memset(feed->newest, 0, sizeof feed->newest);
    if (feed->with_twins && !feed->asleep)
        copy_to_twins(hierarchy);
    int64_t lines = (int64_t)qprof_hierarchy_drain(hierarchy);
    count_distinct(feed);
    feed->pressure += feed->asleep ? lines * QPROF_SLICES_PER_PILOT : lines;
}

void qprof_feed_clear_footprint(struct qprof_feed *feed)
{
    qprof_footprint_clear(&feed->footprint);
    feed->has_slept = false;
}

static void count_streamed(struct qprof_feed *feed, uint32_t owner, int64_t bytes)
{
    feed->streamed += bytes;
    if (feed->hierarchy.by_owner) {
        feed->hierarchy.by_owner[owner][QPROF_TRAFFIC_RAM] += bytes;
        feed->hierarchy.by_owner[owner][QPROF_TRAFFIC_RAM_WRITE] += bytes;
    }
}

static inline int64_t streamed_bytes(uint8_t kind)
{
    return kind >= QPROF_ACCESS_STREAM ? (kind & QPROF_ACCESS_SIZE_MASK) + 1 : 0;
}

QPROF_INLINE qprof_event flags_of(uint8_t kind, bool asleep)
{
#define FLAGS(all)                                                                                           \
    {                                                                                                        \
        (all), (all) | QPROF_DIRTY | QPROF_EVENT_FOR_STORE, (all) | QPROF_DIRTY, QPROF_EVENT_DISCARD         \
    }
    static const qprof_event flags[2][4] = {FLAGS(0), FLAGS(QPROF_UNSHARED)};
#undef FLAGS
    return flags[asleep][kind >> 6];
}

/* Returns 0 for a repeat of the slice's last event, or a load after a store: they change nothing. */
QPROF_INLINE qprof_event unless_repeated(qprof_event *newest, uint64_t line, unsigned slice_bits,
                                         qprof_event flags)
{
    qprof_event event = qprof_event_of_line(line, slice_bits) | flags;
    qprof_event plain = event & ~QPROF_EVENT_FOR_STORE;
    newest += line & ((UINT64_C(1) << slice_bits) - 1);
    qprof_event difference = *newest ^ plain;
    *newest = plain | (difference == QPROF_DIRTY);
    return event & -(qprof_event)((difference & (plain | ~(qprof_event)QPROF_DIRTY)) != 0);
}

/* Write the events of an access, and return their end. Asleep, the access must touch a pilot. */
QPROF_INLINE qprof_event *write_access(qprof_event *out, struct qprof_feed *feed, enum mode mode,
                                       uint64_t address, uint8_t kind)
{
    unsigned slice_bits = mode == AWAKE_ANY_SLICES ? feed->hierarchy.slice_bits : QPROF_SLICE_BITS;
    qprof_event flags = flags_of(kind, mode == ASLEEP);
    uint64_t line = address >> QPROF_LINE_BITS;
    if (mode == ASLEEP)
        line += ~QPROF_PILOT_MASK >> line % QPROF_SLICES & 1;
    else if (__builtin_expect((address + (kind & QPROF_ACCESS_SIZE_MASK)) >> QPROF_LINE_BITS != line, 0))
        *out++ = unless_repeated(feed->newest, line++, slice_bits, flags);
    *out = unless_repeated(feed->newest, line, slice_bits, flags);
    return out + 1;
}

/* Queue the events that were written after the queue's end, without the zeros. Dropping those in the loop
 * that writes them would make each trip wait for the one before. */
static void accept(struct qprof_feed *feed, const qprof_event *end)
{
    struct qprof_hierarchy *hierarchy = &feed->hierarchy;
    size_t queued = hierarchy->queued;
#pragma GCC unroll 4
    for (const qprof_event *next = hierarchy->queue + queued; next < end; next++) {
        qprof_event event = *next;
        hierarchy->queue[queued] = event;
        queued += event != 0;
    }
    for (size_t i = hierarchy->queued; hierarchy->by_owner && i < queued; i++) {
        hierarchy->owner[i] = feed->owner;
        hierarchy->queue[i] |= (uint64_t)i << QPROF_EVENT_ORIGIN_SHIFT;
    }
    hierarchy->queued = queued;
    if (queued >= DRAIN_AT)
        qprof_feed_drain(feed);
}

static enum mode mode_of(const struct qprof_feed *feed)
{
    return feed->asleep ? ASLEEP : feed->hierarchy.slice_bits == QPROF_SLICE_BITS ? AWAKE : AWAKE_ANY_SLICES;
}

/* The accesses at places[first] up to places[end], or if awake those from first up to end. */
QPROF_INLINE void add_batch_in(enum mode mode, struct qprof_feed *feed, const struct qprof_batch *batch,
                               size_t first, size_t end)
{
    const uint64_t *address = batch->address;
    const uint8_t *kind = batch->kind;
    while (first < end) {
        qprof_event *out = feed->hierarchy.queue + feed->hierarchy.queued;
        for (size_t stop = end - first < PIECE ? end : first + PIECE; first < stop; first++) {
            size_t i = mode == ASLEEP ? feed->places[first] : first;
            out = write_access(out, feed, mode, address[i], kind[i]);
        }
        accept(feed, out);
    }
}

static void add_batch(struct qprof_feed *feed, const struct qprof_batch *batch, size_t first, size_t end)
{
    if (mode_of(feed) == ASLEEP)
        add_batch_in(ASLEEP, feed, batch, first, end);
    else if (mode_of(feed) == AWAKE)
        add_batch_in(AWAKE, feed, batch, first, end);
    else
        add_batch_in(AWAKE_ANY_SLICES, feed, batch, first, end);
}

static bool may_be_streaming(const struct qprof_batch *batch)
{
    uint64_t both_bits = 0;
    for (size_t i = 0; i < batch->count; i += sizeof both_bits) {
        uint64_t kinds;
        memcpy(&kinds, batch->kind + i, sizeof kinds);
        both_bits |= kinds & kinds << 1;
    }
    return both_bits & UINT64_C(0x8080808080808080);
}

static void count_streamed_in(struct qprof_feed *feed, const struct qprof_batch *batch)
{
    uint32_t owner = feed->owner;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->owner && batch->owner[i])
            owner = batch->owner[i];
        if (batch->kind[i] >= QPROF_ACCESS_STREAM)
            count_streamed(feed, owner, streamed_bytes(batch->kind[i]));
    }
}

/* Owners are looked up backwards, so that sleeping accesses cost next to nothing here too. */
static void add_owned(struct qprof_feed *feed, const struct qprof_batch *batch, const uint16_t *places,
                      size_t count)
{
    size_t known = 0;
    for (size_t i = 0; i <= count; i++) {
        size_t end = i == count ? batch->count : (places ? places[i] : i) + 1;
        size_t at = end;
        while (at > known && !batch->owner[at - 1])
            at--;
        if (at > known)
            feed->owner = batch->owner[at - 1];
        known = end;
        if (i < count)
            add_batch(feed, batch, i, i + 1);
    }
}

void qprof_feed_batch(struct qprof_feed *feed, const struct qprof_batch *batch)
{
    size_t count = batch->count;
    bool streaming;
    if (feed->asleep)
        count = (count > TINY_BATCH ? feed->select_batch : qprof_select_batch)(
            batch->address, batch->kind, count, feed->places, &streaming);
    else
        streaming = may_be_streaming(batch);
    if (streaming)
        count_streamed_in(feed, batch);
    if (batch->owner)
        add_owned(feed, batch, feed->asleep ? feed->places : NULL, count);
    else
        add_batch(feed, batch, 0, count);
}

static inline uint64_t magnitude(int64_t stride)
{
    return stride < 0 ? -(uint64_t)stride : (uint64_t)stride;
}

/* False only if the stream keeps clear of every pilot. */
static inline bool may_touch_pilot(const struct qprof_stream *stream, uint64_t trips)
{
    const uint64_t page = QPROF_SLICES * QPROF_LINE_BYTES;
    int64_t stride = (int64_t)(((uint64_t)stream->stride + page / 2) % page) - (int64_t)page / 2;
    uint64_t span = magnitude(stride) * (trips - 1);
    uint64_t lowest = stride < 0 ? stream->address - span : stream->address;
    uint64_t more_lines =
        (lowest % QPROF_LINE_BYTES + span + (stream->kind & QPROF_ACCESS_SIZE_MASK)) >> QPROF_LINE_BITS;
    unsigned slice = (lowest >> QPROF_LINE_BITS) % QPROF_SLICES;
    uint64_t ahead = QPROF_PILOT_MASK >> slice | QPROF_PILOT_MASK << (-slice % QPROF_SLICES);
    return (uint64_t)__builtin_ctzll(ahead) <= more_lines;
}

/* For how many trips a line that a stream stays on needs no touch. In that time each stream meets at most one
 * line of a set, so with no more streams than ways the line can be neither evicted nor the next victim. */
static unsigned horizon_of(const struct qprof_feed *feed, const struct qprof_sweep *sweep, uint64_t fastest)
{
    int64_t room = (QPROF_LINE_BYTES << feed->hierarchy.slice_bits) - 3 * QPROF_LINE_BYTES;
    if (sweep->stream_count > feed->hierarchy.cache[0]->plan.ways || room <= 0 || fastest > (uint64_t)room)
        return 0;
    return (unsigned)room >> (fastest > 1 ? 64 - __builtin_clzll(fastest - 1) : 0);
}

QPROF_INLINE void add_sweep_in(enum mode mode, struct qprof_feed *feed, const struct qprof_sweep *sweep,
                               size_t count)
{
    const struct qprof_stream *streams = sweep->streams;
    const unsigned width = sweep->stream_count;
    for (size_t i = 0; i < count;) {
        qprof_event *out = feed->hierarchy.queue + feed->hierarchy.queued;
        for (size_t stop = count - i < PIECE ? count : i + PIECE; i < stop; i++) {
            uint64_t trip = qprof_trip_of(feed->places[i], width);
            const struct qprof_stream *stream = &streams[feed->places[i] - trip * width];
            out = write_access(out, feed, mode, stream->address + trip * (uint64_t)stream->stride,
                               stream->kind);
        }
        accept(feed, out);
    }
}

static void add_sweep(struct qprof_feed *feed, const struct qprof_sweep *sweep, size_t count)
{
    if (mode_of(feed) == ASLEEP)
        add_sweep_in(ASLEEP, feed, sweep, count);
    else if (mode_of(feed) == AWAKE)
        add_sweep_in(AWAKE, feed, sweep, count);
    else
        add_sweep_in(AWAKE_ANY_SLICES, feed, sweep, count);
}

void qprof_feed_sweep(struct qprof_feed *feed, const struct qprof_sweep *sweep)
{
    struct qprof_stream streams[QPROF_MAX_STREAMS];
    struct qprof_sweep kept = {.streams = streams, .trips = sweep->trips};
    uint64_t fastest = 0;
    int64_t streamed = 0;
    for (unsigned i = 0; i < sweep->stream_count; i++) {
        const struct qprof_stream *stream = &sweep->streams[i];
        streams[kept.stream_count] = *stream;
        kept.stream_count += !feed->asleep || may_touch_pilot(stream, sweep->trips);
        fastest = magnitude(stream->stride) > fastest ? magnitude(stream->stride) : fastest;
        streamed += streamed_bytes(stream->kind);
    }
    if (sweep->owner)
        feed->owner = sweep->owner;
    if (streamed)
        count_streamed(feed, feed->owner, streamed * (int64_t)sweep->trips);
    if (kept.stream_count == 0)
        return;
    /* A non-temporal store can take a line away between any two touches. */
    unsigned horizon = streamed ? 0 : horizon_of(feed, &kept, fastest);
    add_sweep(feed, &kept, feed->select_sweep(&kept, !feed->asleep, horizon, feed->places));
}
