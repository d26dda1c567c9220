/* Sets searched and reordered four ways at a time. Places past the last way hold anything. */
#include "cache/exact/aarch64/neon.h"
#include "cache/exact/serve.h"

enum {
    LANES = 4,
    LONGEST_SET = 16,
};

/* Of the places that may be in use. */
QPROF_INLINE unsigned vectors_of(unsigned length, unsigned ways)
{
    return __builtin_constant_p(ways) && ways <= LANES ? 1 : length / LANES;
}

QPROF_INLINE uint16x8_t matches(const uint32_t *set, unsigned vectors, uint32x4_t wanted)
{
    uint32x4_t first = vceqq_u32(vld1q_u32(set) | QPROF_ENTRY_FLAGS, wanted);
    uint32x4_t second = vectors > 1 ? vceqq_u32(vld1q_u32(set + LANES) | QPROF_ENTRY_FLAGS, wanted) : first;

    return vuzp1q_u16(vreinterpretq_u16_u32(first), vreinterpretq_u16_u32(second));
}

/* The first place that holds the entry's line; otherwise `ways` or more. */
QPROF_INLINE size_t search(const uint32_t *set, unsigned vectors, uint32_t entry)
{
    uint32x4_t wanted = vdupq_n_u32(entry | QPROF_ENTRY_FLAGS);
    uint16x8_t first = matches(set, vectors, wanted);
    uint8x8_t found =
        vectors <= 2
            ? vmovn_u16(first)
            : vshrn_n_u16(vreinterpretq_u16_u8(vuzp1q_u8(vreinterpretq_u8_u16(first),
                                                         vreinterpretq_u8_u16(matches(set + 8, 2, wanted)))),
                          4);
    uint64_t places = vget_lane_u64(vreinterpret_u64_u8(found), 0);

    return places ? (size_t)__builtin_ctzll(places) / (vectors <= 2 ? 8 : 4) : LONGEST_SET;
}

QPROF_INLINE bool holds(const uint32_t *set, unsigned length, unsigned ways, uint32_t entry)
{
    return search(set, vectors_of(length, ways), entry) < ways;
}

/* Put `first` at the front. If `stops`, the entries after `place` stay where they are. */
QPROF_INLINE void push(uint32_t *set, unsigned vectors, uint32_t first, bool stops, size_t place)
{
    const uint32x4_t places = {0, 1, 2, 3};
    uint32x4_t before = vdupq_n_u32(first);

#pragma GCC unroll 4
    for (unsigned way = 0; way < vectors * LANES; way += LANES) {
        uint32x4_t held = vld1q_u32(set + way), pushed = vextq_u32(before, held, LANES - 1);
        vst1q_u32(set + way,
                  stops ? vbslq_u32(vcgtq_u32(places + way, vdupq_n_u32((uint32_t)place)), held, pushed)
                        : pushed);
        before = held;
    }
}

QPROF_INLINE bool touch(uint32_t *set, unsigned length, unsigned ways, uint32_t entry, uint32_t *victim)
{
    unsigned vectors = vectors_of(length, ways);
    size_t place = search(set, vectors, entry);

    if (place >= ways) {
        *victim = set[ways - 1];
        push(set, vectors, entry, false, 0);
        return false;
    }
    push(set, vectors, entry | (set[place] & QPROF_DIRTY), true, place);
    return true;
}

/* L1's few sets are used over and over, mostly for their newest lines. */
QPROF_INLINE bool touch_often(uint32_t *set, unsigned length, unsigned ways, uint32_t entry, uint32_t *victim)
{
    return (entry | (set[0] & QPROF_DIRTY)) == set[0] || touch(set, length, ways, entry, victim);
}

#define OPERATIONS(length, touch) ((struct qprof_set_operations){length, qprof_find_sets, holds, touch})

static size_t serve_below(const struct qprof_cache *cache, const struct qprof_requests *requests)
{
    if (cache->set_length == 8)
        return qprof_serve_with(OPERATIONS(8, touch), cache, requests);
    if (cache->set_length == LONGEST_SET)
        return qprof_serve_with(OPERATIONS(LONGEST_SET, touch), cache, requests);
    return qprof_cache_serve(cache, requests);
}

/* Arm's L1s have four or eight ways, and several sets in a slice. */
static size_t serve_l1(const struct qprof_cache *cache, const struct qprof_requests *requests)
{
    const struct qprof_cache_plan *plan = &cache->plan;
    unsigned ways = plan->hashed || (plan->sets_per_slice & (plan->sets_per_slice - 1)) ? 0 : plan->ways;

    if (ways == 4)
        return qprof_serve_as(OPERATIONS(8, touch_often), QPROF_SERVES_CACHE, 4, cache, requests);
    if (ways == 8)
        return qprof_serve_as(OPERATIONS(8, touch_often), QPROF_SERVES_CACHE, 8, cache, requests);
    return serve_below(cache, requests);
}

static void prefetch_to_write(const void *address)
{
    __builtin_prefetch(address, 1);
}

/* Every aarch64 CPU that runs Linux has NEON. */
const struct qprof_kernels *qprof_vector_kernels(void)
{
    static const struct qprof_kernels kernels = {serve_l1, serve_below, qprof_unpack_batch_neon,
                                                 qprof_unpack_affine_loop_neon, prefetch_to_write};
    return &kernels;
}
