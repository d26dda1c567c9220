/* From accesses to L1's events, for one group of slices or another. Each function writes its events in
 * program order, at most two for an access, and returns their end. It may scribble on QPROF_UNPACK_PADDING
 * more. */
#ifndef QPROF_CACHE_UNPACK_H
#define QPROF_CACHE_UNPACK_H

#include "cache/model.h"
#include "cache/pilots.h"

enum {
    QPROF_CHUNK = 2560, /* the most accesses in one call */
    QPROF_UNPACK_PADDING = 16,
};

enum qprof_audience {
    QPROF_TO_ALL,
    QPROF_TO_SLEEPERS, /* all but the pilots, whose twins take their places */
    QPROF_TO_PILOTS,   /* while the others sleep */
    QPROF_TO_TWINS,
    QPROF_AUDIENCES,
};

struct qprof_unpacking {
    enum qprof_audience audience;
    unsigned slice_bits;
    unsigned l1_ways;
    int64_t streamed; /* gains the bytes of non-temporal stores, in whichever slice */
};

/* An event's origin is the place of its access. */
typedef qprof_event *qprof_batch_unpacker(const struct qprof_batch *batch, struct qprof_unpacking *unpacking,
                                          qprof_event *out);

/* Accesses that cannot change what L1 evicts may be left out. */
typedef qprof_event *qprof_affine_loop_unpacker(const struct qprof_affine_loop *affine,
                                                struct qprof_unpacking *unpacking, qprof_event *out);

/* Those with AVX2 are for the usual number of slices only. */
qprof_batch_unpacker qprof_unpack_batch, qprof_unpack_batch_avx2;
qprof_affine_loop_unpacker qprof_unpack_affine_loop, qprof_unpack_affine_loop_avx2;

/* By the slice of a line in page 0. For pilots and twins, any slice in the pilot's quarter of a page will do.
 */
extern const qprof_event qprof_first_page[QPROF_AUDIENCES][QPROF_SLICES];

QPROF_INLINE qprof_event qprof_event_for(const qprof_event first_page[QPROF_SLICES], uint64_t line)
{
    return first_page[line % QPROF_SLICES] ^ (uint32_t)(line / QPROF_SLICES << QPROF_TAG_SHIFT);
}

QPROF_INLINE qprof_event qprof_flags_for(size_t kind)
{
    static const qprof_event of_type[] = {0, QPROF_DIRTY | QPROF_EVENT_FOR_STORE, QPROF_DIRTY,
                                          QPROF_EVENT_DISCARD};
    return of_type[kind >> 6];
}

static inline bool qprof_is_few(enum qprof_audience audience)
{
    return audience >= QPROF_TO_PILOTS;
}

static inline int64_t qprof_streamed_bytes(uint8_t kind)
{
    return kind >= QPROF_ACCESS_STREAM ? (kind & QPROF_ACCESS_SIZE_MASK) + 1 : 0;
}

#endif
