#include "cache/feed.h"

#include <string.h>

#include "cache/pilots.h"

enum {
    DRAIN_AT = 256,
    LATEST_DRAIN = 2048,
    DRAINS_PER_L3 = 8, /* of all its users together */
    /* An access makes at most three events, one of them a twin's, and each can queue two requests. */
    EVENTS_PER_ACCESS = 3,
    PIECE = (QPROF_QUEUE_LENGTH - LATEST_DRAIN) / (2 * EVENTS_PER_ACCESS),
    FEW_TRIPS = 32, /* in a longer sweep nearly every stream meets a pilot */
    TINY_BATCH = 12,
};

void qprof_feed_init(struct qprof_feed *feed, struct qprof_cache *const caches[QPROF_CACHE_LEVELS],
                     unsigned slice_bits, bool vectors, struct qprof_leaf_pool *pool)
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
    qprof_journal_init(&feed->journal, pool, qprof_cache_lines(caches[caches[1] ? 1 : 0]),
                       qprof_cache_lines(qprof_hierarchy_last_level(&feed->hierarchy)));
}

static bool is_replaying(const struct qprof_feed *feed)
{
    return feed->feeding >= QPROF_FEED_SLEEPERS;
}

static bool keeps_journal(const struct qprof_feed *feed)
{
    return feed->feeding == QPROF_FEED_PILOTS || feed->feeding == QPROF_FEED_WITH_TWINS;
}

/* Once the other slices have missed some lines, they can no longer tell which are new. */
static void count_distinct(struct qprof_feed *feed)
{
    feed->has_slept |= qprof_feed_is_asleep(feed);
    double lines = qprof_footprint_add(&feed->footprint, feed->hierarchy.queue, feed->hierarchy.queued,
                                       feed->has_slept ? QPROF_PILOT_MASK : UINT64_MAX);
    feed->distinct += feed->has_slept ? lines * QPROF_SLICES_PER_PILOT : lines;
}

static int64_t in_all_slices(const struct qprof_feed *feed, int64_t lines)
{
    return feed->feeding == QPROF_FEED_PILOTS       ? lines * QPROF_SLICES_PER_PILOT
           : feed->feeding == QPROF_FEED_WITH_TWINS ? lines * QPROF_SLICES / QPROF_ALL_SLICES
                                                    : lines;
}

static void note_drain(struct qprof_feed *feed, struct qprof_drained drained)
{
    struct qprof_milestone *now = &feed->journal.now;
    int64_t requests = in_all_slices(feed, drained.requests);
    feed->pressure += requests;
    now->l2_moves += requests;
    now->last_level_fills += in_all_slices(feed, drained.fills);
    struct qprof_cache *last_level = qprof_hierarchy_last_level(&feed->hierarchy);
    if (requests == 0 || atomic_load_explicit(&last_level->users, memory_order_relaxed) < 2)
        return;
    int64_t before = atomic_fetch_add_explicit(&last_level->requests, requests, memory_order_relaxed);
    now->others_requests += before - feed->others_seen;
    feed->others_seen = before + requests;
}

void qprof_feed_drain(struct qprof_feed *feed)
{
    if (feed->hierarchy.queued == 0)
        return;
    if (feed->feeding == QPROF_FEED_TOPPING_UP) {
        qprof_hierarchy_top_up(&feed->hierarchy);
        return;
    }
    if (is_replaying(feed)) {
        qprof_hierarchy_drain(&feed->hierarchy);
        return;
    }
    count_distinct(feed);
    note_drain(feed, qprof_hierarchy_drain(&feed->hierarchy));
}

void qprof_feed_clear_footprint(struct qprof_feed *feed)
{
    qprof_footprint_clear(&feed->footprint);
    feed->has_slept = false;
}

static void count_streamed(struct qprof_feed *feed, uint32_t owner, int64_t bytes)
{
    feed->streamed += bytes;
    if (feed->hierarchy.owners.table) {
        feed->hierarchy.owners.table[owner][QPROF_TRAFFIC_RAM] += bytes;
        feed->hierarchy.owners.table[owner][QPROF_TRAFFIC_RAM_WRITE] += bytes;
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

/* qprof_event_of_line() for the pilot's line that an access starts on, or runs into from the line before. */
QPROF_INLINE qprof_event pilot_event(uint64_t address)
{
#define BITS(n) ((uint64_t)QPROF_PILOT(n) << QPROF_EVENT_SLICE_SHIFT | (UINT32_MAX - QPROF_ENTRY_FLAGS))
#define ENTRIES(n) [QPROF_PILOT(n) - 1] = BITS(n), [QPROF_PILOT(n)] = BITS(n)
    static const qprof_event of_first_page[QPROF_SLICES] = {ENTRIES(0), ENTRIES(1), ENTRIES(2), ENTRIES(3)};
#undef ENTRIES
#undef BITS
    uint32_t page = (uint32_t)(address >> (QPROF_LINE_BITS + QPROF_SLICE_BITS));
    return of_first_page[(address >> QPROF_LINE_BITS) % QPROF_SLICES] ^ (page << QPROF_TAG_SHIFT);
}

/* Write an access's events and return their end. Asleep, the access must touch a pilot. There are no
 * branches here, so that L1's search has its input at hand when it mispredicts one. */
QPROF_INLINE qprof_event *write_events(qprof_event *out, bool asleep, unsigned slice_bits, uint64_t address,
                                       uint8_t kind, size_t origin)
{
    uint64_t line = address >> QPROF_LINE_BITS;
    qprof_event flags = flags_of(kind, asleep) | (uint64_t)origin << QPROF_EVENT_ORIGIN_SHIFT;
    if (asleep) {
        *out = pilot_event(address) | flags;
        return out + 1;
    }
    out[0] = qprof_event_of_line(line, slice_bits) | flags;
    out[1] = qprof_event_of_line(line + 1, slice_bits) | flags;
    return out + 1 + ((address % QPROF_LINE_BYTES + (kind & QPROF_ACCESS_SIZE_MASK)) >> QPROF_LINE_BITS);
}

/* Slices never meet, so the twins' events can come after all the others. */
static qprof_event *copy_for_twins(const qprof_event *event, qprof_event *end)
{
    qprof_event *copy = end;
    for (; event < end; event++) {
        *copy = *event;
        copy += QPROF_PILOT_MASK >> qprof_event_slice(*event) % QPROF_SLICES & 1;
    }
    for (; end < copy; end++)
        *end = qprof_event_in_slice(*end, qprof_twin_of(qprof_event_slice(*end)));
    return copy;
}

static void divert_to_twins(qprof_event *event, const qprof_event *end)
{
    for (; event < end; event++) {
        unsigned slice = qprof_event_slice(*event);
        *event = qprof_event_in_slice(*event, QPROF_PILOT_MASK >> slice & 1 ? qprof_twin_of(slice) : slice);
    }
}

/* Exactly one of batch and sweep is given. */
QPROF_INLINE qprof_event *write_piece(qprof_event *out, bool asleep, unsigned slice_bits,
                                      const uint16_t *places, const struct qprof_batch *batch,
                                      const struct qprof_sweep *sweep, size_t first, size_t end)
{
    if (batch) {
        const uint64_t *address = batch->address;
        const uint8_t *kind = batch->kind;
        for (size_t i = first; i < end; i++) {
            size_t at = asleep ? places[i] : i;
            out = write_events(out, asleep, slice_bits, address[at], kind[at], at);
        }
        return out;
    }
    const struct qprof_stream *streams = sweep->streams;
    const unsigned width = sweep->stream_count;
    for (size_t i = first; i < end; i++) {
        uint64_t trip = qprof_trip_of(places[i], width);
        const struct qprof_stream *stream = &streams[places[i] - trip * width];
        out = write_events(out, asleep, slice_bits, stream->address + trip * (uint64_t)stream->stride,
                           stream->kind, 0);
    }
    return out;
}

/* Bring the current owner up to the batch's access before `end`, from that before *known. The search runs
 * backwards, so that accesses which miss nothing cost next to nothing. */
static void find_owner(struct qprof_owners *owners, const uint32_t *owner, size_t *known, size_t end)
{
    size_t at = end;
    while (at > *known && !owner[at - 1])
        at--;
    if (at > *known)
        owners->current = owner[at - 1];
    if (end > *known)
        *known = end;
}

/* From here on, an event's origin is its place in the queue. */
static void name_owners(struct qprof_hierarchy *hierarchy, size_t first, const uint32_t *owner, size_t *known)
{
    for (size_t i = first; i < hierarchy->queued; i++) {
        if (owner)
            find_owner(&hierarchy->owners, owner, known,
                       (hierarchy->queue[i] >> QPROF_EVENT_ORIGIN_SHIFT) + 1);
        hierarchy->owner[i] = hierarchy->owners.current;
        hierarchy->queue[i] = qprof_event_from(hierarchy->queue[i], i);
    }
}

/* The pilots' sets in a shared L3 pass between the host's cores at each drain, so fewer and longer ones are
 * quicker, as long as each stands for a small part of that cache. */
static bool is_time_to_drain(const struct qprof_feed *feed)
{
    const struct qprof_cache *l3 = feed->hierarchy.cache[QPROF_CACHE_LEVELS - 1];
    size_t users = l3 ? atomic_load_explicit(&l3->users, memory_order_relaxed) : 0;
    size_t queued = feed->hierarchy.queued;
    return !qprof_feed_is_asleep(feed) || users < 2 || queued >= LATEST_DRAIN ||
           queued * users * DRAINS_PER_L3 >= (size_t)l3->plan.sets_per_slice * l3->plan.ways * QPROF_PILOTS;
}

/* Model the first `count` accesses listed in places. Awake, all of a batch's are wanted, and none is listed.
 */
QPROF_INLINE void add(struct qprof_feed *feed, const struct qprof_batch *batch,
                      const struct qprof_sweep *sweep, size_t count)
{
    struct qprof_hierarchy *hierarchy = &feed->hierarchy;
    qprof_event events[PIECE * EVENTS_PER_ACCESS + 1];
    size_t known = 0;
    for (size_t first = 0; first < count; first += PIECE) {
        size_t end = count - first < PIECE ? count : first + PIECE;
        qprof_event *out;
        if (qprof_feed_is_asleep(feed))
            out = write_piece(events, true, QPROF_SLICE_BITS, feed->places, batch, sweep, first, end);
        else if (hierarchy->slice_bits == QPROF_SLICE_BITS)
            out = write_piece(events, false, QPROF_SLICE_BITS, feed->places, batch, sweep, first, end);
        else
            out = write_piece(events, false, hierarchy->slice_bits, feed->places, batch, sweep, first, end);
        if (feed->feeding == QPROF_FEED_WITH_TWINS)
            out = copy_for_twins(events, out);
        if (is_replaying(feed))
            divert_to_twins(events, out);
        size_t queued = hierarchy->queued;
        qprof_hierarchy_touch(hierarchy, events, (size_t)(out - events));
        if (hierarchy->owners.table)
            name_owners(hierarchy, queued, batch ? batch->owner : NULL, &known);
        if (hierarchy->queued >= DRAIN_AT && is_time_to_drain(feed))
            qprof_feed_drain(feed);
    }
    if (batch && batch->owner)
        find_owner(&hierarchy->owners, batch->owner, &known, batch->count);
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
    uint32_t owner = feed->hierarchy.owners.current;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->owner && batch->owner[i])
            owner = batch->owner[i];
        if (batch->kind[i] >= QPROF_ACCESS_STREAM)
            count_streamed(feed, owner, streamed_bytes(batch->kind[i]));
    }
}

void qprof_feed_batch(struct qprof_feed *feed, const struct qprof_batch *batch)
{
    size_t count = batch->count;
    bool streaming;
    if (keeps_journal(feed))
        qprof_journal_add_batch(&feed->journal, batch);
    if (qprof_feed_is_asleep(feed)) {
        count = (count > TINY_BATCH ? feed->select_batch : qprof_select_batch)(
            batch->address, batch->kind, count, feed->places, &streaming);
    } else {
        streaming = may_be_streaming(batch);
    }
    if (streaming && !is_replaying(feed))
        count_streamed_in(feed, batch);
    add(feed, batch, NULL, count);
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
    struct qprof_sweep kept = *sweep;
    if (keeps_journal(feed))
        qprof_journal_add_sweep(&feed->journal, sweep);
    if (qprof_feed_is_asleep(feed) && sweep->trips <= FEW_TRIPS) {
        kept.streams = streams;
        kept.stream_count = 0;
        for (const struct qprof_stream *from = sweep->streams; from < sweep->streams + sweep->stream_count;
             from++) {
            streams[kept.stream_count] = (struct qprof_stream){from->address, from->stride, from->kind};
            kept.stream_count += may_touch_pilot(from, sweep->trips);
        }
    }
    uint64_t fastest = 0; /* or a little more */
    int64_t streamed = 0;
    for (unsigned i = 0; i < sweep->stream_count; i++) {
        fastest |= magnitude(sweep->streams[i].stride);
        streamed += streamed_bytes(sweep->streams[i].kind);
    }
    if (sweep->owner)
        feed->hierarchy.owners.current = sweep->owner;
    if (streamed && !is_replaying(feed))
        count_streamed(feed, feed->hierarchy.owners.current, streamed * (int64_t)sweep->trips);
    if (kept.stream_count == 0)
        return;
    /* A non-temporal store can take a line away between any two touches. */
    unsigned horizon = streamed ? 0 : horizon_of(feed, &kept, fastest);
    add(feed, NULL, &kept, feed->select_sweep(&kept, !qprof_feed_is_asleep(feed), horizon, feed->places));
}
