#include "cache/exact/layout.h"

#include <errno.h>

enum {
    L2 = 1,
    L3 = 2,
};

/* Mappings grow downwards, and the rest of an anchor's reach covers the libraries above them. */
#define MAPPINGS_BELOW (UINT64_C(14) << 30)
#define MAX_CACHE_BYTES (UINT64_C(1) << 36)

static uint64_t set_count(const struct qprof_geometry *geometry, const struct qprof_cache_shape *shape)
{
    return shape->bytes / qprof_line_bytes(geometry->doublings) / shape->ways;
}

static bool is_valid(const struct qprof_geometry *geometry)
{
    if (geometry->core_count == 0 || geometry->core_count > QPROF_MAX_CORES)
        return false;
    for (unsigned core = 0; core < geometry->core_count; core++) {
        for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++) {
            const struct qprof_cache_shape *shape = &geometry->cache[core][level];
            if (shape->bytes ? !shape->ways || !set_count(geometry, shape) || shape->bytes > MAX_CACHE_BYTES
                             : level == 0)
                return false;
        }
    }
    return true;
}

/* L3's sets are hashed, so their number can be rounded; that of L1 and L2 decides which lines collide. */
static unsigned common_slice_bits(const struct qprof_geometry *geometry)
{
    unsigned bits = QPROF_SLICE_BITS;
    for (unsigned core = 0; core < geometry->core_count; core++) {
        for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++) {
            const struct qprof_cache_shape *shape = &geometry->cache[core][level];
            while (shape->bytes && (level == L3 ? set_count(geometry, shape) >> bits == 0
                                                : set_count(geometry, shape) % (1U << bits)))
                bits--;
        }
    }
    return bits;
}

static bool share(const struct qprof_geometry *geometry, unsigned core, unsigned other, unsigned level)
{
    return geometry->cache[other][level].bytes &&
           geometry->cache[other][level].instance == geometry->cache[core][level].instance;
}

static unsigned first_core(const struct qprof_geometry *geometry, unsigned rank, unsigned ranks)
{
    return rank * geometry->core_count / ranks;
}

static unsigned ranks_sharing(const struct qprof_geometry *geometry, unsigned core, unsigned level,
                              unsigned ranks)
{
    unsigned count = 0;
    for (unsigned rank = 0; ranks > 1 && rank < ranks; rank++) {
        unsigned other = first_core(geometry, rank, ranks);
        unsigned end = first_core(geometry, rank + 1, ranks);
        while (other < end && !share(geometry, core, other, level))
            other++;
        count += other < end;
    }
    return count ? count : 1;
}

static struct qprof_cache_plan plan_cache(const struct qprof_geometry *geometry, unsigned core,
                                          unsigned level, unsigned slice_bits, unsigned ranks)
{
    const struct qprof_cache_shape *shapes = geometry->cache[core];
    uint64_t divisor = (uint64_t)ranks_sharing(geometry, core, level, ranks) << slice_bits;
    uint64_t sets = (set_count(geometry, &shapes[level]) + divisor / 2) / divisor;
    bool victims = geometry->victim_l3 && shapes[L2].bytes && shapes[L3].bytes;
    return (struct qprof_cache_plan){
        .sets_per_slice = sets ? (uint32_t)sets : 1,
        .ways = shapes[level].ways,
        .hashed = level == L3,
        .holds_victims = victims && level == L3,
        .evicts_clean = victims && level == L2,
    };
}

int qprof_layout_init(struct qprof_layout *layout, const struct qprof_geometry *geometry, unsigned rank,
                      unsigned ranks)
{
    if (!is_valid(geometry))
        return -EINVAL;
    /* Ranks beyond the number of cores take turns on them. */
    ranks = ranks == 0 ? 1 : ranks < geometry->core_count ? ranks : geometry->core_count;
    rank %= ranks;
    unsigned first = first_core(geometry, rank, ranks);
    layout->core_count = first_core(geometry, rank + 1, ranks) - first;
    layout->slice_bits = common_slice_bits(geometry);
    for (unsigned core = 0; core < layout->core_count; core++) {
        for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++) {
            if (!geometry->cache[first + core][level].bytes)
                continue;
            unsigned earliest = 0;
            while (!share(geometry, first + core, first + earliest, level))
                earliest++;
            if (earliest == core) {
                struct qprof_cache *cache = &layout->caches[layout->cache_count++];
                cache->plan = plan_cache(geometry, first + core, level, layout->slice_bits, ranks);
                layout->of_core[core][level] = cache;
            } else {
                layout->of_core[core][level] = layout->of_core[earliest][level];
            }
        }
    }
    return 0;
}

static uint32_t tag_of(const struct qprof_layout *layout, uint64_t address)
{
    return (uint32_t)qprof_event_of_line(address >> QPROF_LINE_BITS, layout->slice_bits);
}

void qprof_layout_anchor(struct qprof_layout *layout, uint64_t image, uint64_t heap, uint64_t mapping)
{
    struct qprof_anchors anchors = {
        {tag_of(layout, mapping - MAPPINGS_BELOW), tag_of(layout, image), tag_of(layout, heap)}};
    for (unsigned i = 0; i < layout->cache_count; i++)
        if (layout->caches[i].plan.hashed)
            layout->caches[i].plan.anchors = anchors;
}

void qprof_layout_destroy(struct qprof_layout *layout)
{
    for (unsigned i = 0; i < layout->cache_count; i++)
        qprof_cache_destroy(&layout->caches[i]);
}

int64_t qprof_layout_last_level_lines(const struct qprof_layout *layout)
{
    unsigned level = L3;
    while (!layout->of_core[0][level])
        level--;
    const struct qprof_cache_plan *plan = &layout->of_core[0][level]->plan;
    return (int64_t)plan->sets_per_slice * plan->ways << layout->slice_bits;
}

int qprof_layout_open(struct qprof_layout *layout, unsigned core)
{
    struct qprof_cache **caches = layout->of_core[core];
    for (int level = L3; level >= 0; level--) {
        struct qprof_cache *cache = caches[level];
        if (!cache || cache->entries)
            continue;
        if (qprof_cache_init(cache, &cache->plan) < 0)
            return -ENOMEM;
        if (cache->plan.evicts_clean) {
            cache->next_above = caches[L3]->above;
            caches[L3]->above = cache;
        }
    }
    return 0;
}
