/* What goes into a cache model, and what comes out. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/geometry.h"

enum {
    QPROF_MAX_BATCH = 16384,
    QPROF_BATCH_PADDING = 64, /* this many entries past a batch's end can be read, and hold anything */
    QPROF_MAX_STREAMS = 64,
    QPROF_TOLERATED_BYTES = 512,
};

/* Running totals, in bytes. They may step back where an estimate is corrected. */
enum qprof_traffic {
    QPROF_TRAFFIC_L2,
    QPROF_TRAFFIC_L3,
    QPROF_TRAFFIC_RAM,
    QPROF_TRAFFIC_RAM_WRITE, /* the part of RAM traffic that is written */
    QPROF_TRAFFIC_ALLOCATE,  /* the part that is read only because a plain store missed */
    QPROF_TRAFFIC_FOOTPRINT, /* the distinct lines that missed L1 from each marker to the next, estimated */
    QPROF_TRAFFIC_DOUBT_L2,  /* how far each level's total may be off */
    QPROF_TRAFFIC_DOUBT_L3,
    QPROF_TRAFFIC_DOUBT_RAM,
    QPROF_TRAFFIC_COUNT,
};

/* The first totals are flows: bytes that move. */
enum {
    QPROF_FLOWS = QPROF_TRAFFIC_ALLOCATE + 1
};

/* How far a sampled total may be off before it is marked as an estimate: the sum of the bytes that this
 * returns and QPROF_TOLERATED_BYTES. */
static inline double qprof_tolerance(double bytes, double l1_bytes)
{
    return 0.02 * bytes + 0.001 * l1_bytes;
}

/* An owner's low bits tell its block. Any others tell call paths apart, which only arrays' traffic does. */
enum {
    QPROF_OWNER_BLOCK_BITS = 20
};

static inline uint32_t qprof_owner_block(uint32_t owner)
{
    return owner % (1U << QPROF_OWNER_BLOCK_BITS);
}

/* Accesses in program order. */
struct qprof_batch {
    const uint64_t *address;
    const uint8_t *kind;
    /* NULL unless traffic is charged to owners. An entry of 0 belongs to the owner before it, which may
     * be in an earlier batch. */
    const uint32_t *owner;
    size_t count;
};

/* One memory operand of a loop: trip i accesses address + i * stride. */
struct qprof_stream {
    uint64_t address;
    int64_t stride;
    uint8_t kind;
};

/* A loop in which each trip makes one access of each stream, in order. */
struct qprof_affine_loop {
    const struct qprof_stream *streams;
    unsigned stream_count;
    uint32_t owner; /* 0 unless traffic is charged to owners */
    uint64_t trips;
};
