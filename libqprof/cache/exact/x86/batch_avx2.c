/* Unpacking a batch, many accesses at a time. */
#include "cache/exact/x86/avx2.h"

enum {
    LANES = 64,
    WORDS = 16, /* in a vector */
    PAGE_MASK = 0xfff,
    FEW_ACCESSES = 12, /* fewer do not repay setting up vectors */
};

static inline __m256i low_halves(const uint64_t *address)
{
    __m256 mixed = _mm256_shuffle_ps(_mm256_castsi256_ps(qprof_load(address)),
                                     _mm256_castsi256_ps(qprof_load(address + 4)), _MM_SHUFFLE(2, 0, 2, 0));
    return _mm256_and_si256(_mm256_castps_si256(mixed), _mm256_set1_epi32(PAGE_MASK));
}

static inline __m256i page_offsets(const uint64_t *address)
{
    return _mm256_packus_epi32(low_halves(address), low_halves(address + 8));
}

/* Packing works within each half of a vector, which leaves the even pairs of accesses in the low half and
 * the odd pairs in the high one. */
static inline uint64_t select_32(__m256i table, const uint64_t *address, __m256i kinds)
{
    const __m256i even_pairs_first = _mm256_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15, 0,
                                                      1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15);
    const __m256i pairs_in_turn = _mm256_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15, 0, 1,
                                                   8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
    __m256i extra = _mm256_and_si256(kinds, _mm256_set1_epi8(QPROF_ACCESS_SIZE_MASK));
    extra = _mm256_permute4x64_epi64(_mm256_shuffle_epi8(extra, even_pairs_first), _MM_SHUFFLE(3, 1, 2, 0));
    __m256i chosen = qprof_touch_chosen(table, page_offsets(address), page_offsets(address + WORDS), extra);
    return qprof_bits_of(
        _mm256_shuffle_epi8(_mm256_permute4x64_epi64(chosen, _MM_SHUFFLE(3, 1, 2, 0)), pairs_in_turn));
}

/* Masks are collected first and listed afterwards, so that no branch waits for one. */
static qprof_event *unpack_for_few(const struct qprof_batch *batch, const struct qprof_route *route,
                                   qprof_event *out)
{
    const __m256i table = qprof_load_table(route->slice);
    const uint64_t *address = batch->address;
    const uint8_t *kind = batch->kind;
    const size_t count = batch->count;
    uint64_t masks[QPROF_CHUNK / LANES];
    for (size_t i = 0; i < count; i += LANES)
        masks[i / LANES] = select_32(table, address + i, qprof_load(kind + i)) |
                           select_32(table, address + i + LANES / 2, qprof_load(kind + i + LANES / 2))
                               << LANES / 2;
    uint16_t places[QPROF_CHUNK + QPROF_UNPACK_PADDING];
    uint16_t *end = places;
    for (size_t i = 0; i < count; i += LANES)
        end = qprof_list_bits(qprof_first_bits(masks[i / LANES], count - i), i, end);
    for (const uint16_t *place = places; place < end; place++)
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): it cannot follow a bit count
        *out++ = qprof_event_for(route->first_page, address[*place] >> QPROF_LINE_BITS) |
                 qprof_flags_for(kind[*place]) | (uint64_t)*place << QPROF_EVENT_ORIGIN_SHIFT;
    return out;
}

/* Eight addresses' 32 bits from `shift` on, in the order 0 1 4 5 2 3 6 7, which interleaving undoes. */
QPROF_INLINE __m256i bits_from(const uint64_t *address, int shift)
{
    return _mm256_castps_si256(_mm256_shuffle_ps(
        _mm256_castsi256_ps(_mm256_srli_epi64(qprof_load(address), shift)),
        _mm256_castsi256_ps(_mm256_srli_epi64(qprof_load(address + 4), shift)), _MM_SHUFFLE(2, 0, 2, 0)));
}

QPROF_INLINE __m256i masked(__m256i values, int mask)
{
    return _mm256_and_si256(values, _mm256_set1_epi32(mask));
}

/* One half of qprof_flags_for(). */
QPROF_INLINE __m256i flags_of(__m256i types, int shift)
{
#define HALF(type) (int)(uint32_t)(qprof_flags_for(type) >> shift)
    __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi32(HALF(QPROF_ACCESS_LOAD), HALF(QPROF_ACCESS_STORE),
                                                   HALF(QPROF_ACCESS_UPDATE), HALF(QPROF_ACCESS_STREAM)));
#undef HALF
    return _mm256_castps_si256(_mm256_permutevar_ps(_mm256_castsi256_ps(table), types));
}

/* Write the events of eight accesses, and return true unless one of them runs into a second line. */
QPROF_INLINE bool unpack_8(bool diverts, const struct qprof_route *route, const uint64_t *address,
                           const uint8_t *kind, __m256i origins, qprof_event *out)
{
    __m256i kinds = _mm256_cvtepu8_epi32(
        _mm_shufflelo_epi16(_mm_loadl_epi64((const __m128i *)kind), _MM_SHUFFLE(3, 1, 2, 0)));
    __m256i types = _mm256_srli_epi32(kinds, 6);
    __m256i low = bits_from(address, 0);
    __m256i slices = masked(_mm256_srli_epi32(low, QPROF_LINE_BITS), QPROF_SLICES - 1);
    if (diverts)
        slices = _mm256_blendv_epi8(slices, _mm256_shuffle_epi8(qprof_load_table(route->target), slices),
                                    qprof_is_chosen(qprof_load_table(route->slice), slices));
    __m256i tags =
        _mm256_andnot_si256(bits_from(address, QPROF_LINE_BITS + QPROF_SLICE_BITS - QPROF_TAG_SHIFT),
                            _mm256_set1_epi32((int)~QPROF_ENTRY_FLAGS));
    __m256i entries = _mm256_or_si256(tags, flags_of(types, 0));
    __m256i rest = _mm256_or_si256(_mm256_or_si256(slices, origins), flags_of(types, 32));
    _mm256_storeu_si256((__m256i *)out, _mm256_unpacklo_epi32(entries, rest));
    _mm256_storeu_si256((__m256i *)(out + 4), _mm256_unpackhi_epi32(entries, rest));
    __m256i ends = _mm256_add_epi32(masked(low, QPROF_LINE_BYTES - 1), masked(kinds, QPROF_ACCESS_SIZE_MASK));
    return _mm256_testz_si256(ends, _mm256_set1_epi32(QPROF_LINE_BYTES));
}

QPROF_INLINE qprof_event *unpack_for_many(bool diverts, const struct qprof_route *route,
                                          struct qprof_batch batch, qprof_event *out)
{
    const int shift = QPROF_EVENT_ORIGIN_SHIFT - 32;
    __m256i origins = _mm256_slli_epi32(_mm256_setr_epi32(0, 1, 4, 5, 2, 3, 6, 7), shift);
    size_t i = 0;
    for (; i + 8 <= batch.count; i += 8) {
        if (unpack_8(diverts, route, batch.address + i, batch.kind + i, origins, out))
            out += 8;
        else
            out = qprof_unpack_singly(&batch, route->first_page, i, i + 8, out);
        origins = _mm256_add_epi32(origins, _mm256_set1_epi32(8 << shift));
    }
    return qprof_unpack_singly(&batch, route->first_page, i, batch.count, out);
}

static int64_t streamed_in(const struct qprof_batch *batch)
{
    __m256i highest = _mm256_setzero_si256();
    for (size_t i = 0; i < batch->count; i += sizeof highest)
        highest = _mm256_max_epu8(highest, qprof_load(batch->kind + i));
    int64_t streamed = 0;
    if (qprof_bits_of(_mm256_and_si256(highest, _mm256_add_epi8(highest, highest))))
        for (size_t i = 0; i < batch->count; i++)
            streamed += qprof_streamed_bytes(batch->kind[i]);
    return streamed;
}

qprof_event *qprof_unpack_batch_avx2(const struct qprof_batch *batch, struct qprof_unpacking *unpacking,
                                     qprof_event *out)
{
    if (batch->count < FEW_ACCESSES)
        return qprof_unpack_batch(batch, unpacking, out);
    unpacking->streamed += streamed_in(batch);
    const struct qprof_route *route = unpacking->route;
    if (route->only_chosen)
        return unpack_for_few(batch, route, out);
    return route->chosen ? unpack_for_many(true, route, *batch, out)
                         : unpack_for_many(false, route, *batch, out);
}
