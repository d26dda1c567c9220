/* Unpacking an affine loop; see slots.h. */
#include "cache/exact/slots.h"
#include "cache/exact/x86/avx2.h"

QPROF_INLINE void fill_sparse_for_few(struct slots *slots, uint64_t address, size_t extra, uint64_t stride,
                                      qprof_event flags)
{
    const __m256i packing_order = _mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23);
    const __m256i eight_trips = _mm256_set1_epi16((short)(8 * stride));
    const __m256i table = qprof_load_table(slots->route->slice);
    const __m256i extras = _mm256_set1_epi8((char)extra);
    __m256i at = _mm256_add_epi16(_mm256_set1_epi16((short)address),
                                  _mm256_mullo_epi16(packing_order, _mm256_set1_epi16((short)stride)));
    uint16_t trips[QPROF_CHUNK + QPROF_UNPACK_PADDING];
    uint16_t *end = trips;
    for (size_t first = 0; first < slots->trips; first += WORD) {
        uint64_t bits = 0;
        for (unsigned half = 0; half < WORD; half += WORD / 2) {
            bits |= qprof_bits_of(qprof_touch_chosen(table, at, _mm256_add_epi16(at, eight_trips), extras))
                    << half;
            at = _mm256_add_epi16(at, _mm256_slli_epi16(eight_trips, 2));
        }
        end = qprof_list_bits(qprof_first_bits(bits, slots->trips - first), first, end);
    }
    for (const uint16_t *trip = trips; trip < end; trip++)
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot follow a bit count
        fill(slots, *trip, (address + *trip * stride) >> QPROF_LINE_BITS, flags);
}

QPROF_INLINE uint64_t filled_among_32(const uint16_t *slot)
{
    __m256i bytes = _mm256_packs_epi16(qprof_load(slot), qprof_load(slot + 16));
    return qprof_bits_of(
        _mm256_cmpgt_epi8(_mm256_permute4x64_epi64(bytes, _MM_SHUFFLE(3, 1, 2, 0)), _mm256_setzero_si256()));
}

QPROF_INLINE qprof_event *read_out(const uint16_t *slot, size_t count, const qprof_event *event,
                                   qprof_event *out)
{
    for (const uint16_t *last = slot + count; slot < last; slot += WORD) {
        uint64_t bits = filled_among_32(slot) | filled_among_32(slot + WORD / 2) << WORD / 2;
        qprof_event *end = out + _mm_popcnt_u64(bits);
        do {
#pragma GCC unroll 4
            for (unsigned i = 0; i < 4; i++, bits = _blsr_u64(bits))
                *out++ = event[slot[_tzcnt_u64(bits)]];
        } while (bits);
        out = end;
    }
    return out;
}

qprof_event *qprof_unpack_affine_loop_avx2(const struct qprof_affine_loop *affine,
                                           struct qprof_unpacking *unpacking, qprof_event *out)
{
    return unpack_through_slots(affine, unpacking, out);
}
