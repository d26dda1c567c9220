/* A victim cache does not hold what the caches above it do, so those supply one another. */
#ifndef QPROF_CACHE_NEIGHBOURS_H
#define QPROF_CACHE_NEIGHBOURS_H

#include "cache/cache.h"

/* One thread's way of asking. Looking into another's sets slows both cores of the host. */
struct qprof_asking {
    bool by_spot_checks;  /* all fetches are tried only if a few of them, or some lately, were found */
    unsigned idle_passes; /* since one in which many were */
};

/* Take the fetches that a cache other than `asker` can serve out of the `count` requests in `out`, and return
 * how many are left. */
size_t qprof_ask_neighbours(struct qprof_cache *cache, const struct qprof_cache *asker,
                            const struct qprof_requests *requests, struct qprof_asking *asking);

static inline bool qprof_has_sharing(const struct qprof_cache *cache)
{
    return cache->plan.holds_victims && atomic_load_explicit(&cache->sharing, memory_order_relaxed) > 0;
}

#endif
