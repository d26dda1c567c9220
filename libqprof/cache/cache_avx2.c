/* Sets searched and reordered eight ways at a time. Places past the last way hold anything. */
#include <immintrin.h>

#include "cache/serve.h"

enum {
    LONGEST_SET = 24
};

QPROF_INLINE __m256i load(const void *from)
{
    return _mm256_loadu_si256(from);
}

/* A bit for the place that holds the entry's line, if any does. */
QPROF_INLINE uint32_t search(const uint32_t *set, unsigned length, unsigned ways, uint32_t entry)
{
    const __m256i flags = _mm256_set1_epi32(QPROF_ENTRY_FLAGS);
    __m256i wanted = _mm256_or_si256(_mm256_set1_epi32((int)entry), flags);
    uint32_t places = 0;
#pragma GCC unroll 4
    for (unsigned way = 0; way < length; way += QPROF_WAYS_PER_VECTOR) {
        __m256i found = _mm256_cmpeq_epi32(_mm256_or_si256(load(set + way), flags), wanted);
        places |= (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(found)) << way;
    }
    return _bzhi_u32(places, ways);
}

QPROF_INLINE bool holds(const uint32_t *set, unsigned length, unsigned ways, uint32_t entry)
{
    return search(set, length, ways, entry) != 0;
}

/* The vector at `way` as it would be with `first` pushed in at the set's front. */
QPROF_INLINE __m256i pushed(const uint32_t *set, unsigned way, uint32_t first)
{
    if (way > 0)
        return load(set + way - 1);
    __m256i held = load(set);
    __m256i before = _mm256_inserti128_si256(_mm256_set1_epi32((int)first), _mm256_castsi256_si128(held), 1);
    return _mm256_alignr_epi8(held, before, 12);
}

QPROF_INLINE bool touch(uint32_t *set, unsigned length, unsigned ways, uint32_t entry, uint32_t *victim)
{
#define EIGHT -1, -1, -1, -1, -1, -1, -1, -1
    static const int32_t stays[2 * LONGEST_SET] = {[LONGEST_SET] = EIGHT, EIGHT, EIGHT};
#undef EIGHT
    uint32_t places = search(set, length, ways, entry);
    if (!places) {
        *victim = set[ways - 1];
#pragma GCC unroll 4
        for (int way = (int)length - QPROF_WAYS_PER_VECTOR; way >= 0; way -= QPROF_WAYS_PER_VECTOR)
            _mm256_store_si256((__m256i *)(set + way), pushed(set, way, entry));
        return false;
    }
    size_t place = _tzcnt_u32(places);
    entry |= set[place] & QPROF_DIRTY;
#pragma GCC unroll 4
    for (int way = (int)length - QPROF_WAYS_PER_VECTOR; way >= 0; way -= QPROF_WAYS_PER_VECTOR)
        _mm256_store_si256((__m256i *)(set + way),
                           _mm256_blendv_epi8(pushed(set, way, entry), load(set + way),
                                              load(stays + LONGEST_SET - 1 + way - place)));
    return true;
}

size_t qprof_cache_serve_avx2(const struct qprof_cache *cache, const struct qprof_requests *requests)
{
    switch (cache->set_length) {
    case 8:
        return qprof_serve_with((struct qprof_set_operations){8, holds, touch}, cache, requests);
    case 16:
        return qprof_serve_with((struct qprof_set_operations){16, holds, touch}, cache, requests);
    case LONGEST_SET:
        return qprof_serve_with((struct qprof_set_operations){LONGEST_SET, holds, touch}, cache, requests);
    default:
        return qprof_cache_serve(cache, requests);
    }
}
