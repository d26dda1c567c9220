/* Sets searched and reordered four ways at a time. Places past the last way hold anything. */
#include <string.h>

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

/* sum + wide * narrow, modulo 2^64. */
QPROF_INLINE uint64x2_t add_product(uint64x2_t sum, uint32x2_t low, uint32x2_t high, uint32x2_t narrow)
{
    return vmlal_u32(sum, low, narrow) + vshll_n_u32(high * narrow, 32);
}

QPROF_INLINE uint32x4_t pages_of(const struct qprof_cache_plan *plan, uint32x4_t entries)
{
    uint32x4_t tags = entries & ~QPROF_ENTRY_FLAGS, chosen = vdupq_n_u32(0);

#pragma GCC unroll 4
    for (unsigned i = 0; i < QPROF_ANCHORS; i++) {
        uint32x4_t anchor = vdupq_n_u32(plan->anchors.tag[i]);
        chosen = vbslq_u32(vcltq_u32(anchor - tags, vdupq_n_u32(plan->hashed ? QPROF_ANCHOR_REACH : 0)),
                           anchor, chosen);
    }
    return (tags - chosen) >> QPROF_TAG_SHIFT;
}

QPROF_INLINE uint32x2_t rows_of(uint32x2_t pages, uint64_t multiplier, uint32_t bend, uint32_t rows)
{
    uint64x2_t fraction = add_product(vdupq_n_u64(0), vdup_n_u32((uint32_t)multiplier),
                                      vdup_n_u32((uint32_t)(multiplier >> 32)), pages);
    uint32x2_t top = vshrn_n_u64(fraction, 32) >> 8;
    uint64x2_t curve = vmull_u32(top, top ^ 0xffffff);

    fraction = add_product(fraction, vmovn_u64(curve), vshrn_n_u64(curve, 32), vdup_n_u32(bend));
    return vshrn_n_u64(
        vmlal_n_u32(vmull_n_u32(vmovn_u64(fraction), rows) >> 32, vshrn_n_u64(fraction, 32), rows), 32);
}

/* qprof_set_of(), for four requests at a time. */
static void find_sets(const struct qprof_cache *cache, const struct qprof_requests *requests)
{
    const struct qprof_cache_plan plan = cache->plan;
    const uint64_t multiplier = cache->multiplier;
    const uint32_t bend = cache->bend, rows = plan.sets_per_slice,
                   set_bytes = cache->set_length * sizeof *cache->entries;
    const uint64x2_t entries = vdupq_n_u64((uint64_t)cache->entries);
    const qprof_event *in = requests->in, *end = in + requests->count;

    for (uint32_t **out = requests->sets; in < end; in += LANES, out += LANES) {
        uint32x4x2_t halves = vld2q_u32((const uint32_t *)in);
        uint32x4_t pages = pages_of(&plan, halves.val[0]);
        uint32x4_t sets = (halves.val[1] & UINT8_MAX) * rows +
                          vcombine_u32(rows_of(vget_low_u32(pages), multiplier, bend, rows),
                                       rows_of(vget_high_u32(pages), multiplier, bend, rows));
        const uint64x2_t found[] = {vmlal_n_u32(entries, vget_low_u32(sets), set_bytes),
                                    vmlal_high_n_u32(entries, sets, set_bytes)};
        memcpy(out, found, sizeof found);
    }
}

#define OPERATIONS(length, touch) ((struct qprof_set_operations){length, find_sets, holds, touch})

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
