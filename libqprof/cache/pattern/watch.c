#include "cache/pattern/watch.h"

enum {
    /* Accesses of one owner before its first window. Each later gap is four times as long. */
    FIRST_GAP = 16384,
    MOST_GROWTHS = 6,
    LEAN_GAP = 16 * FIRST_GAP, /* the least, once half the credit has gone */
    ENOUGH_BYTES = 4096,       /* of an owner, for a window to count as its own */
};

/* An access in a window costs as much as tracing a dozen. A thread may spend its credit and a share of its
 * accesses on them. Each purpose has its own budget, so that new code finds some left. */
static const struct budget {
    int64_t credit, later_thread_credit, one_in;
} budgets[QPROF_WINDOW_PURPOSES] = {
    {1 << 20, 1 << 18, 256}, {1 << 17, 1 << 16, 1024}, {1 << 19, 1 << 15, 4096}};

void qprof_watch_init(struct qprof_watch *watch, struct qprof_sharing *sharing,
                      const struct qprof_cache_shape caches[QPROF_CACHE_LEVELS],
                      struct qprof_doublings doublings)
{
    watch->doublings = doublings;
    watch->caches = caches;
    watch->sharing = sharing;
    watch->thread = ++sharing->threads;
}

static struct qprof_heat *heat_of(struct qprof_watch *watch, uint32_t owner, uint32_t region)
{
    uint32_t key = (owner + region * UINT32_C(0x85ebca6b)) * UINT32_C(0x9e3779b1);
    struct qprof_heat *heat = &watch->heat[key >> (32 - QPROF_WATCH_BITS)];

    if (heat->key != key)
        *heat = (struct qprof_heat){.key = key};
    return heat;
}

static int64_t gap_of(const struct qprof_heat *heat)
{
    return (int64_t)FIRST_GAP << 2 * (heat->windows < MOST_GROWTHS ? heat->windows : MOST_GROWTHS);
}

/* Returns whether the budget allowed it. What is `urgent` may use the second half of the credit. */
static bool open_window(struct qprof_watch *watch, enum qprof_window_purpose purpose, bool urgent)
{
    const struct budget *budget = &budgets[purpose];
    int64_t credit = watch->thread > 1 ? budget->later_thread_credit : budget->credit;
    int64_t debt = watch->spent[purpose] - watch->accesses / budget->one_in;

    if (debt >= (urgent ? credit : credit / 2) ||
        (!watch->window && !(watch->window = qprof_window_new(watch->caches, watch->doublings))))
        return false;
    watch->purpose = purpose;
    watch->open = true;
    qprof_window_open(watch->window, watch->line_sink, watch->line_data);
    return true;
}

void qprof_watch_lines(struct qprof_watch *watch)
{
    if (!watch->open)
        open_window(watch, QPROF_WINDOW_FOR_LINES, true);
}

/* Note that an owner has made so many accesses, and open a window if one is due. */
static void consider(struct qprof_watch *watch, uint32_t owner, int64_t accesses)
{
    struct qprof_heat *heat = heat_of(watch, qprof_owner_block(owner), watch->region);

    watch->accesses += accesses;
    heat->accesses += accesses;
    if (watch->open || heat->accesses < gap_of(heat) ||
        !open_window(watch, heat->windows ? QPROF_REPEATED_WINDOW : QPROF_FIRST_WINDOW,
                     heat->accesses >= LEAN_GAP))
        return;
    heat->windows++;
    heat->accesses = 0;
}

static void take_counts(void *data, uint32_t owner, uint32_t region, const int64_t *counts)
{
    struct qprof_watch *watch = data;

    if (watch->purpose == QPROF_WINDOW_FOR_LINES)
        return;
    watch->sink(owner, region, counts);
    if (counts[QPROF_MISSES_SAMPLED_BYTES] >= ENOUGH_BYTES) {
        struct qprof_heat *heat = heat_of(watch, owner, region);
        heat->windows += heat->windows == 0;
    }
}

static void close_window(struct qprof_watch *watch)
{
    if (watch->sharing->threads > 1 && watch->purpose != QPROF_WINDOW_FOR_LINES)
        qprof_window_share(watch->window, watch->sharing, watch->thread);
    watch->spent[watch->purpose] += qprof_window_close(watch->window, take_counts, watch);
    watch->open = false;
}

/* One owner stands for the whole batch. Over many batches, each gets about its share. */
static uint32_t some_owner(const struct qprof_batch *batch)
{
    for (size_t i = batch->count; i-- > 0;)
        if (batch->owner[i])
            return batch->owner[i];
    return 0;
}

void qprof_watch_batch(struct qprof_watch *watch, const struct qprof_batch *batch)
{
    consider(watch, some_owner(batch), (int64_t)batch->count);
    for (size_t i = 0; watch->open && i < batch->count; i++) {
        if (batch->owner[i])
            qprof_window_enter(watch->window, qprof_owner_block(batch->owner[i]), watch->region);
        if (!qprof_window_see(watch->window, batch->address[i], batch->kind[i]))
            close_window(watch);
    }
}

static void see_trip(struct qprof_watch *watch, const struct qprof_affine_loop *affine, uint64_t trip)
{
    for (unsigned i = 0; watch->open && i < affine->stream_count; i++) {
        const struct qprof_stream *stream = &affine->streams[i];
        if (!qprof_window_see(watch->window, stream->address + trip * (uint64_t)stream->stride, stream->kind))
            close_window(watch);
    }
}

void qprof_watch_affine_loop(struct qprof_watch *watch, const struct qprof_affine_loop *affine)
{
    consider(watch, affine->owner, (int64_t)(affine->trips * affine->stream_count));
    for (uint64_t trip = 0; watch->open && trip < affine->trips; trip++) {
        qprof_window_enter(watch->window, qprof_owner_block(affine->owner), watch->region);
        see_trip(watch, affine, trip);
    }
}

void qprof_watch_stop(struct qprof_watch *watch)
{
    if (watch->open)
        close_window(watch);
}
