/* What the parts of the model that use NEON have in common. */
#pragma once

#include <arm_neon.h>

#include "cache/exact/hierarchy.h"

qprof_batch_unpacker qprof_unpack_batch_neon;
qprof_affine_loop_unpacker qprof_unpack_affine_loop_neon;

/* Bit 4n is set if byte n is, of bytes that are all ones or zero. */
QPROF_INLINE uint64_t qprof_nibbles_of(uint8x16_t bytes)
{
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(bytes), 4)), 0) &
           UINT64_MAX / 15;
}

QPROF_INLINE uint64_t qprof_first_nibbles(uint64_t nibbles, size_t count)
{
    return count < 16 ? nibbles & ~(UINT64_MAX << 4 * count) : nibbles;
}

QPROF_INLINE size_t qprof_first_place(uint64_t nibbles)
{
    return (size_t)__builtin_ctzll(nibbles) / 4;
}

/* A slice is chosen if looking up its low four bits in the route's table of slices gives it back. */
QPROF_INLINE uint8x16_t qprof_is_chosen(uint8x16_t table, uint16x8_t first, uint16x8_t second)
{
    uint8x16_t slices =
        vshrn_high_n_u16(vshrn_n_u16(first, QPROF_LINE_BITS), second, QPROF_LINE_BITS) & (QPROF_SLICES - 1);

    return vceqq_u8(vqtbl1q_u8(table, slices & 15), slices);
}

/* Which of 16 accesses touch a chosen slice. Only an address's place in its page matters, so it takes 16
 * bits. `extra` is each access's size less one. */
QPROF_INLINE uint64_t qprof_touch_chosen(uint8x16_t table, uint16x8_t first, uint16x8_t second,
                                         uint8x16_t extra)
{
    return qprof_nibbles_of(
        qprof_is_chosen(table, first, second) |
        qprof_is_chosen(table, vaddw_u8(first, vget_low_u8(extra)), vaddw_high_u8(second, extra)));
}
