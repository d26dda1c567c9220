/* Sets searched and reordered eight ways at a time. */
#include <immintrin.h>

#include "cache/serve.h"

QPROF_INLINE __m256i load(const void *from)
{
    return _mm256_loadu_si256(from);
}

QPROF_INLINE unsigned find(const uint32_t *set, unsigned length, unsigned ways, uint32_t entry)
{
    const __m256i flags = _mm256_set1_epi32(QPROF_ENTRY_FLAGS);
    __m256i wanted = _mm256_or_si256(_mm256_set1_epi32((int)entry), flags);
    uint32_t places = 1U << (ways - 1);
#pragma GCC unroll 4
    for (unsigned way = 0; way < length; way += QPROF_WAYS_PER_VECTOR) {
        __m256i found = _mm256_cmpeq_epi32(_mm256_or_si256(load(set + way), flags), wanted);
        places |= (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(found)) << way;
    }
    return _tzcnt_u32(places);
}

QPROF_INLINE uint32_t touch(uint32_t *set, unsigned length, unsigned ways, uint32_t entry)
{
#define EIGHT -1, -1, -1, -1, -1, -1, -1, -1
    static const int32_t stays_from_24[48] = {[24] = EIGHT, EIGHT, EIGHT};
#undef EIGHT
    size_t place = find(set, length, ways, entry);
    uint32_t old = set[place];
    __m256i carried =
        _mm256_castsi128_si256(_mm_cvtsi32_si128((int)(entry | (old & -qprof_same_line(old, entry)))));
#pragma GCC unroll 4
    for (unsigned way = 0; way < length; way += QPROF_WAYS_PER_VECTOR) {
        __m256i held = load(set + way);
        __m256i rotated = _mm256_permutevar8x32_epi32(held, _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6));
        __m256 shifted = _mm256_castsi256_ps(_mm256_blend_epi32(rotated, carried, 1));
        __m256 stays = _mm256_castsi256_ps(load(stays_from_24 + 23 + way - place));
        _mm256_store_ps((float *)(set + way), _mm256_blendv_ps(shifted, _mm256_castsi256_ps(held), stays));
        carried = rotated;
    }
    return old;
}

/* With a single vector, one permutation does it all. */
QPROF_INLINE uint32_t touch_in_vector(uint32_t *set, unsigned length, unsigned ways, uint32_t entry)
{
#define FROM(place, way) ((way) == 0 ? (place) : (way) - ((way) <= (place)))
#define ORDER(p)                                                                                             \
    {                                                                                                        \
        FROM(p, 0), FROM(p, 1), FROM(p, 2), FROM(p, 3), FROM(p, 4), FROM(p, 5), FROM(p, 6), FROM(p, 7)       \
    }
    static const _Alignas(32) int32_t order[8][8] = {ORDER(0), ORDER(1), ORDER(2), ORDER(3),
                                                     ORDER(4), ORDER(5), ORDER(6), ORDER(7)};
#undef ORDER
#undef FROM
    const __m256i flags = _mm256_set1_epi32(QPROF_ENTRY_FLAGS);
    __m256i entries = _mm256_set1_epi32((int)entry);
    __m256i held = load(set);
    __m256i found = _mm256_cmpeq_epi32(_mm256_or_si256(held, flags), _mm256_or_si256(entries, flags));
    __m256i moves = load(order[find(set, length, ways, entry)]);
    __m256i moved = _mm256_permutevar8x32_epi32(held, moves);
    __m256i first =
        _mm256_or_si256(entries, _mm256_permutevar8x32_epi32(_mm256_and_si256(held, found), moves));
    _mm256_store_si256((__m256i *)set, _mm256_blend_epi32(moved, first, 1));
    return (uint32_t)_mm256_cvtsi256_si32(moved);
}

/* Append those of four events that are not unwanted, as the sign bit tells. */
QPROF_INLINE qprof_event *append(qprof_event *out, __m256i events, __m256i unwanted)
{
#define PICK(a, b, c, d)                                                                                     \
    {                                                                                                        \
        2 * (a), 2 * (a) + 1, 2 * (b), 2 * (b) + 1, 2 * (c), 2 * (c) + 1, 2 * (d), 2 * (d) + 1               \
    }
    static const _Alignas(32)
        int32_t without[16][8] = {PICK(0, 1, 2, 3), PICK(1, 2, 3, 0), PICK(0, 2, 3, 0), PICK(2, 3, 0, 0),
                                  PICK(0, 1, 3, 0), PICK(1, 3, 0, 0), PICK(0, 3, 0, 0), PICK(3, 0, 0, 0),
                                  PICK(0, 1, 2, 0), PICK(1, 2, 0, 0), PICK(0, 2, 0, 0), PICK(2, 0, 0, 0),
                                  PICK(0, 1, 0, 0), PICK(1, 0, 0, 0), PICK(0, 0, 0, 0), PICK(0, 0, 0, 0)};
#undef PICK
    unsigned dropped = (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(unwanted));
    _mm256_storeu_si256((__m256i *)out, _mm256_permutevar8x32_epi32(events, load(without[dropped])));
    return out + 4 - _mm_popcnt_u32(dropped);
}

/* qprof_list_requests(), four at a time. */
static size_t list_requests(const qprof_event *in, const uint32_t *old, size_t count, uint32_t passed_down,
                            qprof_event *out)
{
    const __m256i zero = _mm256_setzero_si256();
    const __m256i tag = _mm256_set1_epi64x(UINT32_MAX - QPROF_ENTRY_FLAGS);
    const __m256i victim_flag = _mm256_set1_epi64x(QPROF_EVENT_VICTIM);
    qprof_event *next = out;
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        __m256i events = _mm256_permute4x64_epi64(load(in + i), _MM_SHUFFLE(3, 1, 2, 0));
        __m256i olds = _mm256_cvtepu32_epi64(
            _mm_shuffle_epi32(_mm_loadu_si128((const __m128i *)(old + i)), _MM_SHUFFLE(3, 1, 2, 0)));
        __m256i hit = _mm256_cmpeq_epi64(_mm256_and_si256(_mm256_xor_si256(events, olds), tag), zero);
        __m256i fetches = _mm256_andnot_si256(_mm256_set1_epi64x(QPROF_DIRTY), events);
        __m256i victims = _mm256_blend_epi32(_mm256_or_si256(events, victim_flag), olds, 0x55);
        __m256i no_fetch = _mm256_or_si256(hit, _mm256_slli_epi64(events, 63 - QPROF_EVENT_VICTIM_BIT));
        __m256i no_victim = _mm256_or_si256(
            hit, _mm256_cmpeq_epi64(_mm256_and_si256(olds, _mm256_set1_epi64x(passed_down)), zero));
        next =
            append(next, _mm256_unpacklo_epi64(fetches, victims), _mm256_unpacklo_epi64(no_fetch, no_victim));
        next =
            append(next, _mm256_unpackhi_epi64(fetches, victims), _mm256_unpackhi_epi64(no_fetch, no_victim));
    }
    return (size_t)(qprof_list_requests(in + i, old + i, count - i, passed_down, next) - out);
}

size_t qprof_cache_serve_avx2(const struct qprof_cache *cache, const qprof_event *in, size_t count,
                              uint32_t *old, qprof_event *out)
{
    switch (cache->set_length) {
    case 8:
        qprof_update_with((struct qprof_set_operations){8, find, touch_in_vector}, cache, in, count, old);
        break;
    case 16:
        qprof_update_with((struct qprof_set_operations){16, find, touch}, cache, in, count, old);
        break;
    case 24:
        qprof_update_with((struct qprof_set_operations){24, find, touch}, cache, in, count, old);
        break;
    default:
        return qprof_cache_serve(cache, in, count, old, out);
    }
    return list_requests(in, old, count, qprof_passed_down(cache), out);
}
