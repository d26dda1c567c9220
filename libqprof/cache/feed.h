/* From batches and sweeps to the exact model's queue: all slices while awake, the pilots alone while asleep.
 * Accesses that provably change nothing are left out. */
#ifndef QPROF_CACHE_FEED_H
#define QPROF_CACHE_FEED_H

#include "cache/footprint.h"
#include "cache/hierarchy.h"
#include "cache/recall.h"
#include "cache/select.h"

struct qprof_feed {
    bool asleep;     /* change it only when the queue is empty */
    bool with_twins; /* while awake, the pilots' twins are fed too */
    qprof_batch_selector *select_batch;
    qprof_sweep_selector *select_sweep;

    int64_t streamed; /* non-temporal bytes in all slices, awake or not */
    int64_t pressure; /* about how many lines have left the private caches, sleeping slices included */
    double distinct;  /* about how many lines were new to the footprint */
    bool has_slept;   /* since the footprint was cleared */
    struct qprof_footprint footprint;

    struct qprof_hierarchy hierarchy;
    uint16_t places[QPROF_CHUNK + QPROF_SELECT_PADDING];
    struct qprof_recall recall;
};

/* Start with all totals at zero. `caches` has NULL for a missing level. */
void qprof_feed_init(struct qprof_feed *feed, struct qprof_cache *const caches[QPROF_CACHE_LEVELS],
                     unsigned slice_bits, bool vectors);

/* Each takes at most QPROF_CHUNK accesses, and may leave some in the queue. */
void qprof_feed_batch(struct qprof_feed *feed, const struct qprof_batch *batch);
void qprof_feed_sweep(struct qprof_feed *feed, const struct qprof_sweep *sweep);

void qprof_feed_drain(struct qprof_feed *feed);
void qprof_feed_clear_footprint(struct qprof_feed *feed);

#endif
