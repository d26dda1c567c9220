#include "cache/pattern/watch.h"

enum {
    FIRST_GAP =
        16384, /* accesses of one owner before its first window; each later gap is four times as long */
    MOST_GROWTHS = 6,

    /* An access in a window costs as much as tracing a dozen, or many more of an affine loop. Each traced one
     * earns so many parts of one. */
    PARTS = 2048,
    EARNED_IN_BATCH = 4,
    EARNED_IN_LOOP = 1,
    /* Accesses that a thread may spend beyond its earnings. Only a quarter goes to code that has had a
     * window, so that new code finds some left. */
    FIRST_THREAD_CREDIT = 1 << 20,
    THREAD_CREDIT = 1 << 18,
};

void qprof_watch_init(struct qprof_watch *watch, struct qprof_sharing *sharing,
                      const struct qprof_cache_shape caches[QPROF_CACHE_LEVELS])
{
    watch->caches = caches;
    watch->sharing = sharing;
    watch->thread = ++sharing->threads;
}

static struct qprof_heat *heat_of(struct qprof_watch *watch, uint32_t owner)
{
    uint32_t key = (owner + watch->region * UINT32_C(0x85ebca6b)) * UINT32_C(0x9e3779b1);
    struct qprof_heat *heat = &watch->heat[key >> (32 - QPROF_WATCH_BITS)];

    if (heat->key != key)
        *heat = (struct qprof_heat){.key = key};
    return heat;
}

static int64_t gap_of(const struct qprof_heat *heat)
{
    return (int64_t)FIRST_GAP << 2 * (heat->windows < MOST_GROWTHS ? heat->windows : MOST_GROWTHS);
}

static bool can_afford(const struct qprof_watch *watch, const struct qprof_heat *heat)
{
    int64_t credit = watch->thread > 1 ? THREAD_CREDIT : FIRST_THREAD_CREDIT;

    return watch->spent - watch->earned / PARTS < (heat->windows ? credit / 4 : credit);
}

/* Note that an owner has made so many accesses, and open a window if one is due. */
static void consider(struct qprof_watch *watch, struct qprof_heat *heat, int64_t accesses)
{
    heat->accesses += accesses;
    if (heat->accesses < gap_of(heat) || !can_afford(watch, heat))
        return;
    heat->accesses = 0;
    heat->windows++;
    if (!watch->window && !(watch->window = qprof_window_new(watch->caches)))
        return;
    qprof_window_open(watch->window);
    watch->open = true;
}

static void close_window(struct qprof_watch *watch)
{
    if (watch->sharing->threads > 1)
        qprof_window_share(watch->window, watch->sharing, watch->thread);
    watch->spent += qprof_window_close(watch->window, watch->sink);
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
    watch->earned += EARNED_IN_BATCH * (int64_t)batch->count;
    if (!watch->open)
        consider(watch, heat_of(watch, some_owner(batch)), (int64_t)batch->count);
    for (size_t i = 0; watch->open && i < batch->count; i++) {
        if (batch->owner[i])
            qprof_window_enter(watch->window, batch->owner[i], watch->region);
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
    int64_t accesses = (int64_t)(affine->trips * affine->stream_count);

    watch->earned += EARNED_IN_LOOP * accesses;
    if (!watch->open)
        consider(watch, heat_of(watch, affine->owner), accesses);
    for (uint64_t trip = 0; watch->open && trip < affine->trips; trip++) {
        qprof_window_enter(watch->window, affine->owner, watch->region);
        see_trip(watch, affine, trip);
    }
}

void qprof_watch_stop(struct qprof_watch *watch)
{
    if (watch->open)
        close_window(watch);
}
