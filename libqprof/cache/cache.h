/* One cache: LRU, write-back, write-allocate. It turns a list of requests into those of the next level. */
#ifndef QPROF_CACHE_CACHE_H
#define QPROF_CACHE_CACHE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "cache/event.h"

enum {
    QPROF_WAYS_PER_VECTOR = 8,
    QPROF_SERVE_PADDING = 4,
};

struct qprof_cache_plan {
    uint32_t sets_per_slice, ways;
    bool hashed;        /* the set comes from a hash of the page, not from its low bits */
    bool holds_victims; /* only what the level above evicts is kept */
    bool evicts_clean;  /* the level below holds victims */
};

struct qprof_cache {
    struct qprof_cache_plan plan;
    uint32_t set_length; /* the ways, rounded up to whole vectors */
    uint64_t multiplier;
    uint32_t bend;     /* how unevenly a hash loads the sets, in 65536ths */
    uint32_t *entries; /* slice after slice; each set runs from the newest line to the oldest */
    _Alignas(64) atomic_uint lock;
};

/* Returns 0 or -ENOMEM. */
int qprof_cache_init(struct qprof_cache *cache, const struct qprof_cache_plan *plan);
void qprof_cache_destroy(struct qprof_cache *cache);

/* Serve `count` requests in order. Writes the next level's, at most two for each, to `out` and returns their
 * number. `out` needs room for QPROF_SERVE_PADDING more; `old` is room for `count` entries of scratch. */
typedef size_t qprof_cache_server(const struct qprof_cache *cache, const qprof_event *in, size_t count,
                                  uint32_t *old, qprof_event *out);
qprof_cache_server qprof_cache_serve, qprof_cache_serve_avx2;

#endif
