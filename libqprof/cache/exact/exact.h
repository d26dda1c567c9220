/* One thread's exact model: batches and affine loops in, totals out. Accesses that provably change nothing
 * are left out. */
#pragma once

#include "cache/exact/hierarchy.h"

enum {
    QPROF_TOUCHED_AT_ONCE = 512 /* events */
};

enum qprof_exact_mode {
    QPROF_COUNTING,
    QPROF_WARMING,    /* the caches change, but observers see nothing; clear the lines afterwards */
    QPROF_TOPPING_UP, /* the same, but L3 takes only lines that it lacks */
};

/* About how many lines, in all slices whether fed or not. */
struct qprof_last_level_use {
    int64_t requests, fills;
    int64_t others_requests; /* from other threads, up to this one's latest */
};

/* Of one piece of code. Starts zeroed. */
struct qprof_drain_counts {
    uint64_t in_all, in_call, in_last_call;
};

struct qprof_exact {
    enum qprof_exact_mode mode;
    const struct qprof_route *route, *second_route; /* which may be NULL */
    struct qprof_observer *observers;
    uint32_t owner;                          /* of the latest access */
    struct qprof_drain_counts *owner_sample; /* NULL unless only some drains name owners */

    int64_t total[QPROF_FLOWS]; /* in bytes, without the lines that the hierarchy holds */
    int64_t accesses;           /* since those were cleared */
    struct qprof_last_level_use last_level;
    int64_t others_seen; /* the last level's count of requests after this thread's last */

    size_t pending; /* events that L1 has yet to see */
    struct qprof_route direct;
    struct qprof_hierarchy hierarchy;
    qprof_event events[QPROF_TOUCHED_AT_ONCE + 2 * QPROF_CHUNK + QPROF_UNPACK_PADDING];
};

/* Start counting from zero, on the direct route. `caches` has NULL for a missing level. Finish with
 * qprof_hierarchy_destroy(). */
void qprof_exact_init(struct qprof_exact *exact, struct qprof_cache *const caches[QPROF_CACHE_LEVELS],
                      unsigned slice_bits, bool vectors);

/* The observer sees the misses of all later accesses, and must last as long as they come. */
void qprof_exact_observe(struct qprof_exact *exact, struct qprof_observer *observer);

/* A call of this code begins. The more it has missed, the fewer of its drains name their owners, though each
 * call has several that do. The queue must be empty. */
void qprof_exact_sample_owners(struct qprof_exact *exact, struct qprof_drain_counts *counts);

/* Each takes at most QPROF_CHUNK accesses, and may leave some queued until the next drain. */
void qprof_exact_batch(struct qprof_exact *exact, const struct qprof_batch *batch);
void qprof_exact_affine_loop(struct qprof_exact *exact, const struct qprof_affine_loop *affine);
void qprof_exact_drain(struct qprof_exact *exact);

/* Drain, and bring `total` up to date. */
void qprof_exact_settle(struct qprof_exact *exact);

/* The rest is for a layer that models only some slices. It drains, reads the hierarchy's lines and clears
 * them, in place of settling. It changes routes only when drained. Each access takes both. */
void qprof_exact_clear_lines(struct qprof_exact *exact);
void qprof_exact_reroute(struct qprof_exact *exact, enum qprof_exact_mode mode,
                         const struct qprof_route *route, const struct qprof_route *second_route);

/* All that other threads have asked of the last level. */
int64_t qprof_exact_others_requests(const struct qprof_exact *exact);
