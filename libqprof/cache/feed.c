#include "cache/feed.h"

#include <string.h>

enum {
    LONG_BATCH = 1024,
    DRAIN_AT = 512,
    LATEST_DRAIN = QPROF_QUEUE_LENGTH - 2 * QPROF_TOUCHED_AT_ONCE,
    DRAINS_PER_L3 = 8, /* of all its users together */
};

void qprof_feed_init(struct qprof_feed *feed, struct qprof_cache *const caches[QPROF_CACHE_LEVELS],
                     unsigned slice_bits, bool vectors, struct qprof_leaf_pool *pool)
{
    memset(feed, 0, offsetof(struct qprof_feed, hierarchy));
    struct qprof_servers servers = {qprof_cache_serve, qprof_cache_serve};
    feed->unpack_batch = qprof_unpack_batch;
    feed->unpack_affine_loop = qprof_unpack_affine_loop;
#ifdef __x86_64__
    __builtin_cpu_init();
    if (vectors && slice_bits == QPROF_SLICE_BITS && __builtin_cpu_supports("avx2") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
        servers = (struct qprof_servers){qprof_cache_serve_core_avx2, qprof_cache_serve_avx2};
        feed->unpack_batch = qprof_unpack_batch_avx2;
        feed->unpack_affine_loop = qprof_unpack_affine_loop_avx2;
    }
#else
    (void)vectors;
#endif
    qprof_hierarchy_init(&feed->hierarchy, caches, slice_bits, servers);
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

static void drain_queue(struct qprof_feed *feed)
{
    if (feed->hierarchy.queued == 0)
        return;
    feed->hierarchy.asking.by_spot_checks = qprof_feed_is_asleep(feed);
    if (feed->feeding == QPROF_FEED_TOPPING_UP) {
        qprof_hierarchy_top_up(&feed->hierarchy);
        return;
    }
    if (is_replaying(feed)) {
        qprof_hierarchy_drain(&feed->hierarchy);
        return;
    }
    qprof_footprint_add(&feed->footprint, feed->hierarchy.queue, feed->hierarchy.queued,
                        qprof_feed_is_asleep(feed));
    note_drain(feed, qprof_hierarchy_drain(&feed->hierarchy));
}

int64_t qprof_feed_others_requests(const struct qprof_feed *feed)
{
    const struct qprof_cache *last_level = qprof_hierarchy_last_level(&feed->hierarchy);
    return feed->journal.now.others_requests +
           atomic_load_explicit(&last_level->requests, memory_order_relaxed) - feed->others_seen;
}

static void count_streamed(struct qprof_feed *feed, uint32_t owner, int64_t bytes)
{
    feed->streamed += bytes;
    if (feed->hierarchy.owners.table) {
        feed->hierarchy.owners.table[owner][QPROF_TRAFFIC_RAM] += bytes;
        feed->hierarchy.owners.table[owner][QPROF_TRAFFIC_RAM_WRITE] += bytes;
    }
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

/* `owner` is that of the batch that the pending events came from, if they are charged to its owners. */
static void touch_pending(struct qprof_feed *feed, const uint32_t *owner, size_t *known)
{
    struct qprof_hierarchy *hierarchy = &feed->hierarchy;
    for (size_t first = 0; first < feed->pending; first += QPROF_TOUCHED_AT_ONCE) {
        size_t left = feed->pending - first;
        size_t queued = hierarchy->queued;
        qprof_hierarchy_touch(hierarchy, feed->events + first,
                              left < QPROF_TOUCHED_AT_ONCE ? left : QPROF_TOUCHED_AT_ONCE);
        if (hierarchy->owners.table)
            name_owners(hierarchy, queued, owner, known);
        if (hierarchy->queued >= DRAIN_AT && is_time_to_drain(feed))
            drain_queue(feed);
    }
    feed->pending = 0;
}

void qprof_feed_drain(struct qprof_feed *feed)
{
    touch_pending(feed, NULL, NULL);
    drain_queue(feed);
}

/* Model a batch or else an affine loop. Returns its non-temporal bytes. */
QPROF_INLINE int64_t add(struct qprof_feed *feed, const struct qprof_batch *batch,
                         const struct qprof_affine_loop *affine, enum qprof_audience audience)
{
    struct qprof_hierarchy *hierarchy = &feed->hierarchy;
    struct qprof_unpacking unpacking = {audience, hierarchy->slice_bits, hierarchy->cache[0]->plan.ways, 0};
    qprof_event *out = feed->events + feed->pending;
    out = batch ? feed->unpack_batch(batch, &unpacking, out)
                : feed->unpack_affine_loop(affine, &unpacking, out);
    feed->pending = (size_t)(out - feed->events);
    if (feed->pending >= QPROF_TOUCHED_AT_ONCE / 2 || hierarchy->owners.table) {
        const uint32_t *owner = batch && audience != QPROF_TO_TWINS ? batch->owner : NULL;
        size_t known = 0;
        touch_pending(feed, owner, &known);
        if (owner)
            find_owner(&hierarchy->owners, owner, &known, batch->count);
    }
    return unpacking.streamed;
}

/* Returns the non-temporal bytes that are to be counted. */
QPROF_INLINE int64_t add_for_all(struct qprof_feed *feed, const struct qprof_batch *batch,
                                 const struct qprof_affine_loop *affine)
{
    enum qprof_audience audience = qprof_feed_is_asleep(feed) ? QPROF_TO_PILOTS
                                   : is_replaying(feed)       ? QPROF_TO_SLEEPERS
                                                              : QPROF_TO_ALL;
    int64_t streamed = add(feed, batch, affine, audience);
    if (feed->feeding == QPROF_FEED_WITH_TWINS)
        add(feed, batch, affine, QPROF_TO_TWINS);
    return is_replaying(feed) ? 0 : streamed;
}

void qprof_feed_batch(struct qprof_feed *feed, const struct qprof_batch *batch)
{
    if (keeps_journal(feed) &&
        (feed->skips_journal || (feed->skips_long_batches && batch->count >= LONG_BATCH)))
        qprof_journal_skip(&feed->journal, batch->count);
    else if (keeps_journal(feed))
        qprof_journal_add_batch(&feed->journal, batch);
    uint32_t owner = feed->hierarchy.owners.current;
    int64_t streamed = add_for_all(feed, batch, NULL);
    if (streamed && !batch->owner)
        count_streamed(feed, owner, streamed);
    for (size_t i = 0; streamed && batch->owner && i < batch->count; i++) {
        owner = batch->owner[i] ? batch->owner[i] : owner;
        count_streamed(feed, owner, qprof_streamed_bytes(batch->kind[i]));
    }
}

void qprof_feed_affine_loop(struct qprof_feed *feed, const struct qprof_affine_loop *affine)
{
    if (keeps_journal(feed) && feed->skips_journal)
        qprof_journal_skip(&feed->journal, affine->trips * affine->stream_count);
    else if (keeps_journal(feed))
        qprof_journal_add_affine_loop(&feed->journal, affine);
    if (affine->owner)
        feed->hierarchy.owners.current = affine->owner;
    int64_t streamed = add_for_all(feed, NULL, affine);
    if (streamed)
        count_streamed(feed, feed->hierarchy.owners.current, streamed);
}
