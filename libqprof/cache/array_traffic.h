/* The observer that shares each owner's traffic out among arrays. It takes a sample, which thins as an owner
 * grows hot, so its bytes are good only as shares of that owner's total. */
#pragma once

#include <stdatomic.h>

#include "cache/array_map.h"
#include "cache/exact/observer.h"
#include "cache/pattern/watch.h"

enum {
    QPROF_MOST_ARRAY_CELLS = 1 << 17,
    QPROF_ARRAY_HASH_BITS = 13,
    QPROF_ARRAY_HEAT_BITS = 11,
};

/* What one owner did with one array in one region. */
struct qprof_array_cell {
    uint32_t owner, region, array;
    uint32_t next;
    int64_t asked_at; /* its L2 bytes when it last asked for a window */
    struct qprof_array_counts counts;
};

/* The L1 bytes that each of an owner's `count` accesses stands for, or NULL if each stands for its own size.
 */
typedef const uint16_t *qprof_access_weights(uint32_t owner, size_t count);

/* One thread's. Starts zeroed; other threads may read its cells. */
struct qprof_array_traffic {
    struct qprof_observer observer;
    const struct qprof_array_map *map;
    qprof_access_weights *weights;
    struct qprof_watch *watch;
    bool by_block;
    uint32_t region; /* its user keeps this up to date */
    uint64_t accesses, random;
    uint32_t latest_owner;
    size_t next_pick; /* in the next batch */
    uint32_t gap;     /* from the last pick to that one */
    struct qprof_array_heat {
        uint32_t key; /* of a block in a region */
        uint32_t items[QPROF_LEVEL_COUNT];
        uint32_t skipped, gap; /* of an affine loop: its accesses since its last pick, and up to its next */
    } heat[1 << QPROF_ARRAY_HEAT_BITS];
    uint32_t first[1 << QPROF_ARRAY_HASH_BITS];
    _Atomic uint32_t cell_count; /* once they are all used, nothing more is counted */
    struct qprof_array_cell cells[QPROF_MOST_ARRAY_CELLS + 1]; /* from 1 */
};

/* Make `observer` ready. Without `by_block`, the sample need only be good for whole regions. */
void qprof_array_traffic_init(struct qprof_array_traffic *traffic, const struct qprof_array_map *map,
                              qprof_access_weights *weights, bool by_block);

/* An observer sees no hits, so these give L1's bytes. The accesses must have owners. */
void qprof_array_traffic_batch(struct qprof_array_traffic *traffic, const struct qprof_batch *batch);
void qprof_array_traffic_affine_loop(struct qprof_array_traffic *traffic,
                                     const struct qprof_affine_loop *affine);

/* Its data is a struct qprof_array_traffic. */
qprof_line_sink qprof_array_traffic_line;
