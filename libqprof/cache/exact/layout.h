/* The caches of the modelled machine that this process gets, and which core uses which. */
#pragma once

#include "base/geometry.h"
#include "cache/exact/cache.h"

struct qprof_layout {
    unsigned slice_bits; /* QPROF_SLICE_BITS, unless some cache has an unusual number of sets */
    unsigned core_count;
    /* NULL where a core lacks the level. A cache gets its memory when its first core is opened. */
    struct qprof_cache *of_core[QPROF_MAX_CORES][QPROF_CACHE_LEVELS];
    unsigned cache_count;
    struct qprof_cache caches[QPROF_MAX_CORES * QPROF_CACHE_LEVELS];
};

/* Fill a zeroed layout. Ranks divide the cores in order, and a cache that the cores of several ranks share
 * is divided evenly among those. Returns 0 or -EINVAL. */
int qprof_layout_init(struct qprof_layout *layout, const struct qprof_geometry *geometry, unsigned rank,
                      unsigned ranks);

/* As qprof_model_anchor(). */
void qprof_layout_anchor(struct qprof_layout *layout, uint64_t image, uint64_t heap, uint64_t mapping);

void qprof_layout_destroy(struct qprof_layout *layout);

/* The size of the first core's last level. */
int64_t qprof_layout_last_level_lines(const struct qprof_layout *layout);

/* Make a core's caches ready for use. Returns 0 or -ENOMEM. */
int qprof_layout_open(struct qprof_layout *layout, unsigned core);
