/* Sets searched and reordered eight ways at a time. */
#include <immintrin.h>

#include "cache/serve.h"

QPROF_INLINE unsigned find(const uint32_t *set, unsigned length, unsigned ways, uint32_t entry)
{
    const __m256i flags = _mm256_set1_epi32(QPROF_ENTRY_FLAGS);
    __m256i wanted = _mm256_or_si256(_mm256_set1_epi32((int)entry), flags);
    uint32_t places = 1U << (ways - 1);
#pragma GCC unroll 4
    for (unsigned way = 0; way < length; way += QPROF_WAYS_PER_VECTOR) {
        __m256i held = _mm256_or_si256(_mm256_load_si256((const __m256i *)(set + way)), flags);
        places |= (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(held, wanted))) << way;
    }
    return _tzcnt_u32(places);
}

QPROF_INLINE void promote(uint32_t *set, unsigned length, unsigned place, uint32_t entry)
{
    static const int32_t moves[64] = {[32] = -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
                                      -1,        -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    __m256i carried = _mm256_castsi128_si256(_mm_cvtsi32_si128((int)entry));
#pragma GCC unroll 4
    for (unsigned way = 0; way < length; way += QPROF_WAYS_PER_VECTOR) {
        __m256i held = _mm256_load_si256((const __m256i *)(set + way));
        __m256i rotated = _mm256_permutevar8x32_epi32(held, _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6));
        __m256i stays = _mm256_loadu_si256((const __m256i *)(moves + 31 + way - place));
        __m256i shifted = _mm256_blend_epi32(rotated, carried, 1);
        _mm256_store_si256((__m256i *)(set + way), _mm256_blendv_epi8(shifted, held, stays));
        carried = rotated;
    }
}

size_t qprof_cache_serve_avx2(const struct qprof_cache *cache, const qprof_event *in, size_t count,
                              qprof_event *out, int64_t *moved)
{
    const struct qprof_set_operations operations = {find, promote};
    switch (cache->set_length) {
    case 8:
        return qprof_serve_with(operations, 8, cache, in, count, out, moved);
    case 16:
        return qprof_serve_with(operations, 16, cache, in, count, out, moved);
    case 24:
        return qprof_serve_with(operations, 24, cache, in, count, out, moved);
    default:
        return qprof_cache_serve(cache, in, count, out, moved);
    }
}
