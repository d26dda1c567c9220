/* Finding the accesses that need modelling. Each function writes their places in program order, and returns
 * their number. It may scribble on QPROF_SELECT_PADDING further places. */
#ifndef QPROF_CACHE_SELECT_H
#define QPROF_CACHE_SELECT_H

#include "cache/model.h"

enum {
    QPROF_CHUNK = 8192, /* the most accesses in one call */
    QPROF_SELECT_PADDING = 8,
};

/* place / stream_count, for a place in a chunk, without the slowness of dividing. */
extern const uint32_t qprof_reciprocals[QPROF_MAX_STREAMS];
static inline uint64_t qprof_trip_of(uint64_t place, unsigned stream_count)
{
    return place * qprof_reciprocals[stream_count - 1] >> 24;
}

/* The accesses that touch a pilot slice. Sets *streaming if any access at all may be non-temporal. */
typedef size_t qprof_batch_selector(const uint64_t *address, const uint8_t *kind, size_t count,
                                    uint16_t *places, bool *streaming);
qprof_batch_selector qprof_select_batch, qprof_select_batch_avx2;

/* The accesses of a sweep, numbered trip * stream_count + stream, that touch a pilot slice, or any slice if
 * `awake`. Of a stream's run of accesses to one line, only the first, the last and one in every `horizon`
 * trips are needed. */
typedef size_t qprof_sweep_selector(const struct qprof_sweep *sweep, bool awake, unsigned horizon,
                                    uint16_t *places);
qprof_sweep_selector qprof_select_sweep, qprof_select_sweep_avx2;

#endif
