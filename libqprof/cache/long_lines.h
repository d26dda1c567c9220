/* The exact model and its sampler know lines of 64 units. Where a line is longer than 64 bytes, a unit is two
 * or four of them, and accesses are put into such units on their way in. */
#pragma once

#include "cache/exact/unpack.h"

/* Room for one thread's converted accesses. */
struct qprof_converted {
    uint64_t address[QPROF_CHUNK + QPROF_BATCH_PADDING];
    uint8_t kind[QPROF_CHUNK + QPROF_BATCH_PADDING];
    uint32_t owner[QPROF_CHUNK + QPROF_BATCH_PADDING];
    struct qprof_stream streams[QPROF_MAX_STREAMS];
};

/* Each takes at most QPROF_CHUNK accesses, and returns them in units of 2^doublings bytes, held in `room`. */
struct qprof_batch qprof_convert_batch(const struct qprof_batch *batch, unsigned doublings,
                                       struct qprof_converted *room);

/* A loop stays one if its strides are whole units, and otherwise has to be spelt out as a batch. */
bool qprof_has_whole_strides(const struct qprof_affine_loop *affine, unsigned doublings);
struct qprof_affine_loop qprof_convert_affine_loop(const struct qprof_affine_loop *affine, unsigned doublings,
                                                   struct qprof_converted *room);
struct qprof_batch qprof_convert_trips(const struct qprof_affine_loop *affine, unsigned doublings,
                                       struct qprof_converted *room);
