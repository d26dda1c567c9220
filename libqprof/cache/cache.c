#include "cache/cache.h"

#include <errno.h>
#include <math.h>

#include "cache/serve.h"
#include "cache/system.h"

/* 2^64 over the golden ratio. It spreads any run of pages evenly, wherever the run starts, so results
 * hardly change with the randomised layout of the address space. */
#define GOLDEN_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* Real pages fall on sets by chance, so a real cache starts to miss before it is full. Bending the even
 * spread gives sets the same variety of loads, 1 / sqrt(ways), without the luck. */
static uint32_t bend_for(uint32_t ways)
{
    return (uint32_t)(65536 * (ways < 12 ? 0.45 : 1.55 / sqrt(ways)));
}

static size_t entry_bytes(const struct qprof_cache *cache)
{
    return sizeof(uint32_t) * QPROF_ALL_SLICES * cache->plan.sets_per_slice * cache->set_length;
}

int qprof_cache_init(struct qprof_cache *cache, const struct qprof_cache_plan *plan)
{
    cache->plan = *plan;
    cache->set_length = (plan->ways + QPROF_WAYS_PER_VECTOR - 1) & -(uint32_t)QPROF_WAYS_PER_VECTOR;
    cache->multiplier = plan->hashed ? GOLDEN_MULTIPLIER : UINT64_MAX / plan->sets_per_slice + 1;
    cache->bend = plan->hashed ? bend_for(plan->ways) : 0;
    cache->entries = qprof_pages_new(entry_bytes(cache));
    return cache->entries ? 0 : -ENOMEM;
}

void qprof_cache_destroy(struct qprof_cache *cache)
{
    qprof_pages_free(cache->entries, entry_bytes(cache));
    cache->entries = NULL;
}

QPROF_INLINE unsigned find(const uint32_t *set, unsigned length, unsigned ways, uint32_t entry)
{
    (void)length;
    unsigned place = 0;
    while (place + 1 < ways && !qprof_same_line(set[place], entry))
        place++;
    return place;
}

QPROF_INLINE uint32_t touch(uint32_t *set, unsigned length, unsigned ways, uint32_t entry)
{
    (void)length;
    uint32_t moving = entry;
    for (unsigned way = 0; way < ways; way++) {
        uint32_t older = set[way];
        set[way] = moving;
        moving = older;
        if (qprof_same_line(older, entry)) {
            set[0] |= older;
            break;
        }
    }
    return moving;
}

size_t qprof_cache_serve(const struct qprof_cache *cache, const qprof_event *in, size_t count, uint32_t *old,
                         qprof_event *out)
{
    qprof_update_with((struct qprof_set_operations){cache->set_length, find, touch}, cache, in, count, old);
    return (size_t)(qprof_list_requests(in, old, count, qprof_passed_down(cache), out) - out);
}
