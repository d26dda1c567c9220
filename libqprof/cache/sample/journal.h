/* A thread's latest accesses, kept so that slices which slept through them can catch up.
 *
 * Enough is always kept to refill L1 and, if they often miss it, L2. Enough to refill the last level is kept
 * while that is cheap beside the traffic: for affine loops, and for scattered accesses that miss it. */
#pragma once

#include <stdatomic.h>

#include "cache/exact/exact.h"

enum {
    QPROF_SEGMENT_BYTES = 32768,
    QPROF_OWN_SEGMENTS = 9,
};

/* Where a thread stood. Lines are the pilots', scaled up. */
struct qprof_journal_position {
    int64_t accesses, bytes;            /* that the journal has taken in */
    int64_t l2_moves, last_level_fills; /* lines into and out of the one, and into the other */
    int64_t others_requests;            /* to the last level, from other threads */
};

/* A run of batches and affine loops, in order. */
struct qprof_segment {
    struct qprof_segment *older, *newer;
    struct qprof_journal_position start;
    size_t used;
    uint64_t words[QPROF_SEGMENT_BYTES / sizeof(uint64_t) + QPROF_BATCH_PADDING];
};

/* Segments for the threads that need more than their own. Empty when zeroed. */
struct qprof_segment_pool {
    struct qprof_segment *segments;
    atomic_uint taken;
};

struct qprof_journal {
    struct qprof_segment_pool *pool;
    int64_t l2_lines, last_level_lines; /* their sizes */
    int64_t accesses, bytes;            /* that it has taken in */
    const struct qprof_last_level_use *use;
    struct qprof_segment *oldest, *newest, *spare;
    const struct qprof_segment *bookmark; /* NULL once it has been dropped */
    unsigned own_taken;
    struct qprof_segment own[QPROF_OWN_SEGMENTS];
};

/* Returns 0 or -ENOMEM. */
int qprof_segment_pool_init(struct qprof_segment_pool *pool);
void qprof_segment_pool_destroy(struct qprof_segment_pool *pool);

/* Start an empty journal in zeroed memory, or in that of an earlier one with the same pool. */
void qprof_journal_init(struct qprof_journal *journal, struct qprof_segment_pool *pool,
                        const struct qprof_exact *exact);

void qprof_journal_add_batch(struct qprof_journal *journal, const struct qprof_batch *batch);
void qprof_journal_add_affine_loop(struct qprof_journal *journal, const struct qprof_affine_loop *affine);

/* Leave accesses out. All that came before them is then of no use. */
void qprof_journal_skip(struct qprof_journal *journal, size_t accesses);

/* Start a segment, and remember it. */
void qprof_journal_set_bookmark(struct qprof_journal *journal);

/* Segments to start refeeding from: the first of those that are always kept; the latest that renews L2, or as
 * near to that as can be; and the latest that renews the last level, or NULL. */
const struct qprof_segment *qprof_journal_recent(const struct qprof_journal *journal);
const struct qprof_segment *qprof_journal_renewing_l2(const struct qprof_journal *journal);
const struct qprof_segment *qprof_journal_renewing_last_level(const struct qprof_journal *journal);

/* What it takes to model all slices from this segment on, or with NULL from the start, in accesses that hit.
 */
int64_t qprof_journal_work(const struct qprof_journal *journal, const struct qprof_segment *segment);

/* Whether affine loops, or batches, that fill the last level this often are kept until they have renewed it.
 */
bool qprof_journal_would_keep(int64_t accesses, int64_t fills);
bool qprof_journal_would_keep_batches(double fills_per_access);

/* Give the model a segment's accesses. They have no owners. */
void qprof_segment_feed(const struct qprof_segment *segment, struct qprof_exact *exact);
