#include "cache/feed.h"

#include <string.h>

#include "cache/pilots.h"

enum {
    DRAIN_AT = 256,
    /* Accesses between looks at the queue. Each asks for at most six lines: two of its own, one of a twin's,
     * and their victims. */
    PIECE = (QPROF_QUEUE_LENGTH - DRAIN_AT) / 6,
    TINY_BATCH = 12,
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
    if (slice_bits == QPROF_SLICE_BITS && caches[0]->plan.sets_per_slice == 1)
        feed->usual_ways = caches[0]->plan.ways;
}

/* Once the other slices have missed some lines, they can no longer tell which are new. */
static void count_distinct(struct qprof_feed *feed)
{
    feed->has_slept |= feed->asleep;
    double lines = qprof_footprint_add(&feed->footprint, feed->hierarchy.queue, feed->hierarchy.queued,
                                       feed->has_slept ? QPROF_PILOT_MASK : UINT64_MAX);
    feed->distinct += feed->has_slept ? lines * QPROF_SLICES_PER_PILOT : lines;
}

void qprof_feed_drain(struct qprof_feed *feed)
{
    struct qprof_hierarchy *hierarchy = &feed->hierarchy;
    if (hierarchy->queued == 0)
        return;
    count_distinct(feed);
    int64_t lines = (int64_t)qprof_hierarchy_drain(hierarchy);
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

/* What the loops over accesses are compiled for, and keep in registers. */
struct pass {
    bool asleep;
    unsigned ways; /* 0 for an L1 of any shape */
    struct qprof_feed *feed;
    uint32_t *entries;
    int64_t *moved;
    uint64_t twinned; /* slices */
    qprof_event *out;
};

QPROF_INLINE void touch_line(struct pass *pass, uint64_t line, uint8_t kind)
{
    struct qprof_hierarchy *hierarchy = &pass->feed->hierarchy;
    size_t slice = line % QPROF_SLICES;
    qprof_event event = qprof_event_of_line(line, pass->ways ? QPROF_SLICE_BITS : hierarchy->slice_bits) |
                        flags_of(kind, pass->asleep);
    if (pass->ways && __builtin_expect(kind < QPROF_ACCESS_STREAM, 1))
        pass->out = qprof_touch_usual_l1(pass->entries, pass->ways, pass->moved, slice, event, pass->out);
    else
        pass->out = qprof_hierarchy_touch(hierarchy, event, pass->out);
    if (!pass->asleep && __builtin_expect(pass->twinned >> slice & 1, 0))
        pass->out =
            qprof_hierarchy_touch(hierarchy, qprof_event_in_slice(event, qprof_twin_of(slice)), pass->out);
}

/* Asleep, the access must touch a pilot. */
QPROF_INLINE void touch_lines(struct pass *pass, uint64_t address, uint8_t kind)
{
    uint64_t line = address >> QPROF_LINE_BITS;
    if (pass->asleep) {
        touch_line(pass, line + (~QPROF_PILOT_MASK >> line % QPROF_SLICES & 1), kind);
        return;
    }
    uint64_t last = (address + (kind & QPROF_ACCESS_SIZE_MASK)) >> QPROF_LINE_BITS;
    do
        touch_line(pass, line, kind);
    while (line++ != last);
}

/* Exactly one of batch and sweep is given. */
QPROF_INLINE qprof_event *run_pass(bool asleep, unsigned ways, struct qprof_feed *feed,
                                   const struct qprof_batch *batch, const struct qprof_sweep *sweep,
                                   size_t first, size_t end)
{
    struct qprof_hierarchy *hierarchy = &feed->hierarchy;
    struct pass pass = {asleep,
                        ways,
                        feed,
                        hierarchy->cache[0]->entries,
                        hierarchy->lines[hierarchy->flow_below[0]],
                        feed->with_twins ? QPROF_PILOT_MASK : 0,
                        hierarchy->queue + hierarchy->queued};
    if (batch) {
        const uint64_t *address = batch->address;
        const uint8_t *kind = batch->kind;
        for (size_t i = first; i < end; i++) {
            size_t at = asleep ? feed->places[i] : i;
            touch_lines(&pass, address[at], kind[at]);
        }
        return pass.out;
    }
    const struct qprof_stream *streams = sweep->streams;
    const unsigned width = sweep->stream_count;
    for (size_t i = first; i < end; i++) {
        uint64_t trip = qprof_trip_of(feed->places[i], width);
        const struct qprof_stream *stream = &streams[feed->places[i] - trip * width];
        touch_lines(&pass, stream->address + trip * (uint64_t)stream->stride, stream->kind);
    }
    return pass.out;
}

QPROF_INLINE qprof_event *choose_pass(bool asleep, struct qprof_feed *feed, const struct qprof_batch *batch,
                                      const struct qprof_sweep *sweep, size_t first, size_t end)
{
    switch (feed->usual_ways) {
    case 8:
        return run_pass(asleep, 8, feed, batch, sweep, first, end);
    case 12:
        return run_pass(asleep, 12, feed, batch, sweep, first, end);
    default:
        return run_pass(asleep, 0, feed, batch, sweep, first, end);
    }
}

/* Model the accesses at places[first] up to places[end]. Awake, all of a batch's are wanted, and these are
 * their own places. */
QPROF_INLINE void add(struct qprof_feed *feed, const struct qprof_batch *batch,
                      const struct qprof_sweep *sweep, size_t first, size_t end)
{
    struct qprof_hierarchy *hierarchy = &feed->hierarchy;
    for (; first < end; first += PIECE) {
        size_t stop = end - first < PIECE ? end : first + PIECE;
        bool acquired = qprof_cache_acquire(hierarchy->cache[0]);
        qprof_event *out = feed->asleep ? choose_pass(true, feed, batch, sweep, first, stop)
                                        : choose_pass(false, feed, batch, sweep, first, stop);
        qprof_cache_release(hierarchy->cache[0], acquired);
        size_t queued = (size_t)(out - hierarchy->queue);
        for (size_t i = hierarchy->queued; hierarchy->by_owner && i < queued; i++) {
            hierarchy->owner[i] = feed->owner;
            hierarchy->queue[i] |= (uint64_t)i << QPROF_EVENT_ORIGIN_SHIFT;
        }
        hierarchy->queued = queued;
        if (queued >= DRAIN_AT)
            qprof_feed_drain(feed);
    }
}

__attribute__((nonnull)) static void add_batch(struct qprof_feed *feed, const struct qprof_batch *batch,
                                               size_t first, size_t end)
{
    add(feed, batch, NULL, first, end);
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
    add(feed, NULL, &kept, 0, feed->select_sweep(&kept, !feed->asleep, horizon, feed->places));
}
