/* From batches and affine loops to the exact model's queue: all slices while awake, the pilots alone while
 * asleep. Accesses that provably change nothing are left out. */
#ifndef QPROF_CACHE_FEED_H
#define QPROF_CACHE_FEED_H

#include "cache/footprint.h"
#include "cache/hierarchy.h"
#include "cache/journal.h"
#include "cache/unpack.h"

enum {
    QPROF_TOUCHED_AT_ONCE = 512 /* events */
};

/* The slices that get the accesses. */
enum qprof_feeding {
    QPROF_FEED_ALL,
    QPROF_FEED_WITH_TWINS,
    QPROF_FEED_PILOTS,
    /* For accesses that the pilots have had already. Nothing is counted. */
    QPROF_FEED_SLEEPERS,   /* all the other slices, and the twins */
    QPROF_FEED_TOPPING_UP, /* the same, but L3 has been guessed, and takes only lines that it lacks */
};

struct qprof_feed {
    enum qprof_feeding feeding; /* change it only when the queue is empty */
    qprof_batch_unpacker *unpack_batch;
    qprof_affine_loop_unpacker *unpack_affine_loop;

    int64_t streamed;        /* non-temporal bytes in all slices, awake or not */
    int64_t pressure;        /* about how many lines have left the private caches, sleeping slices included */
    bool skips_journal;      /* nothing is kept in it */
    bool skips_long_batches; /* they are kept out of the journal */
    int64_t others_seen;     /* the last level's count of requests after this thread's last */
    struct qprof_footprint footprint; /* the lines that have missed L1 since the last marker */

    size_t pending; /* events that L1 has yet to see */
    struct qprof_hierarchy hierarchy;
    qprof_event events[QPROF_TOUCHED_AT_ONCE + 2 * QPROF_CHUNK + QPROF_UNPACK_PADDING];
    struct qprof_journal journal; /* of what is fed with twins or to the pilots */
};

static inline bool qprof_feed_is_asleep(const struct qprof_feed *feed)
{
    return feed->feeding == QPROF_FEED_PILOTS;
}

/* Start with all totals at zero. `caches` has NULL for a missing level. */
void qprof_feed_init(struct qprof_feed *feed, struct qprof_cache *const caches[QPROF_CACHE_LEVELS],
                     unsigned slice_bits, bool vectors, struct qprof_leaf_pool *pool);

/* Each takes at most QPROF_CHUNK accesses, and may leave some in the queue. */
void qprof_feed_batch(struct qprof_feed *feed, const struct qprof_batch *batch);
void qprof_feed_affine_loop(struct qprof_feed *feed, const struct qprof_affine_loop *affine);

/* All that other threads have asked of the last level. */
int64_t qprof_feed_others_requests(const struct qprof_feed *feed);

void qprof_feed_drain(struct qprof_feed *feed);

#endif
