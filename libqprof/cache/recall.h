/* The latest accesses of a sleep, where they are cheap to keep: long sweeps, and the little that comes
 * between them. Played again at a wake, they give L1's slices their true contents in place of a guess. */
#ifndef QPROF_CACHE_RECALL_H
#define QPROF_CACHE_RECALL_H

#include "cache/cache.h"
#include "cache/model.h"

enum {
    QPROF_RECALLED_STREAMS = 1024,
    QPROF_LONG_SWEEP = 256,     /* accesses */
    QPROF_TRIPS_PER_STREAM = 8, /* a sweep with fewer costs too much to keep */
    QPROF_RECALL_ROOM = 512,    /* streams and single accesses that are kept after a long sweep */
};

/* Empty when `kept` and `room` are 0. */
struct qprof_recall {
    size_t kept, room;
    struct qprof_recalled {
        struct qprof_stream stream;
        uint32_t trips, width; /* of its sweep; a single access is a sweep of 1 by 1 */
    } ring[QPROF_RECALLED_STREAMS];
};

/* If there is no room, all is forgotten, as the accesses that are kept must be the latest. */
static inline bool qprof_recall_make_room(struct qprof_recall *recall, size_t count)
{
    if (count > recall->room) {
        recall->kept = recall->room = 0;
        return false;
    }
    recall->room -= count;
    return true;
}

static inline void qprof_recall_batch(struct qprof_recall *recall, const struct qprof_batch *batch)
{
    if (!qprof_recall_make_room(recall, batch->count))
        return;
    for (size_t i = 0; i < batch->count; i++)
        recall->ring[recall->kept++ % QPROF_RECALLED_STREAMS] =
            (struct qprof_recalled){{batch->address[i], 0, batch->kind[i]}, 1, 1};
}

static inline void qprof_recall_sweep(struct qprof_recall *recall, const struct qprof_sweep *sweep)
{
    if (sweep->trips * sweep->stream_count >= QPROF_LONG_SWEEP &&
        sweep->trips >= (uint64_t)QPROF_TRIPS_PER_STREAM * sweep->stream_count)
        recall->room = QPROF_RECALL_ROOM;
    else if (!qprof_recall_make_room(recall, sweep->stream_count))
        return;
    for (unsigned i = 0; i < sweep->stream_count; i++)
        recall->ring[recall->kept++ % QPROF_RECALLED_STREAMS] =
            (struct qprof_recalled){sweep->streams[i], (uint32_t)sweep->trips, sweep->stream_count};
}

/* Play the accesses into the slices that slept, with no traffic, and forget them. Returns whether they were
 * enough to settle what the cache holds. */
bool qprof_recall_play(struct qprof_recall *recall, struct qprof_cache *l1);

#endif
