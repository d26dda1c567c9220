/* What the parts of the model that use AVX2 have in common. */
#pragma once

#include <immintrin.h>

#include "cache/exact/hierarchy.h"

qprof_batch_unpacker qprof_unpack_batch_avx2;
qprof_affine_loop_unpacker qprof_unpack_affine_loop_avx2;

QPROF_INLINE __m256i qprof_load(const void *from)
{
    return _mm256_loadu_si256(from);
}

QPROF_INLINE uint64_t qprof_bits_of(__m256i bytes)
{
    return (uint32_t)_mm256_movemask_epi8(bytes);
}

/* One of a route's tables, in both halves. */
QPROF_INLINE __m256i qprof_load_table(const uint8_t table[16])
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
}

/* A slice is chosen if looking up its low four bits in the route's table of slices gives it back. */
QPROF_INLINE __m256i qprof_is_chosen(__m256i table, __m256i slices)
{
    return _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, slices), slices);
}

/* Whether each of 32 accesses touches a chosen slice, in the order that packing leaves them. Only an
 * address's place in its page matters, so it takes 16 bits. `extra` is each access's size less one. The slice
 * after the last is never chosen, so it need not wrap. */
QPROF_INLINE __m256i qprof_touch_chosen(__m256i table, __m256i first, __m256i second, __m256i extra)
{
    const __m256i low = _mm256_set1_epi16(QPROF_LINE_BYTES - 1);
    __m256i slice = _mm256_packus_epi16(_mm256_and_si256(_mm256_srli_epi16(first, QPROF_LINE_BITS), low),
                                        _mm256_and_si256(_mm256_srli_epi16(second, QPROF_LINE_BITS), low));
    __m256i offset = _mm256_packus_epi16(_mm256_and_si256(first, low), _mm256_and_si256(second, low));
    __m256i crosses =
        _mm256_cmpgt_epi8(_mm256_add_epi8(offset, extra), _mm256_set1_epi8(QPROF_LINE_BYTES - 1));
    return _mm256_or_si256(qprof_is_chosen(table, slice),
                           qprof_is_chosen(table, _mm256_sub_epi8(slice, crosses)));
}

QPROF_INLINE uint64_t qprof_first_bits(uint64_t bits, size_t count)
{
    return count < 64 ? _bzhi_u64(bits, (unsigned)count) : bits;
}

/* List a mask's bits, counting from `first`, and return the end. A fixed number at a time makes the branch
 * easy to predict. */
QPROF_INLINE uint16_t *qprof_list_bits(uint64_t bits, size_t first, uint16_t *places)
{
    uint16_t *end = places + _mm_popcnt_u64(bits);
    for (; bits; places += 8) {
#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++, bits = _blsr_u64(bits))
            places[i] = (uint16_t)(first + _tzcnt_u64(bits));
    }
    return end;
}
