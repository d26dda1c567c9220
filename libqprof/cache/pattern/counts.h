/* What sampled windows of accesses show of why code misses. docs/cache-model.md defines the terms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/geometry.h"

/* Counts are of the sampled accesses alone, so only their ratios mean anything. */
enum qprof_miss_count {
    QPROF_MISSES_SAMPLED_BYTES, /* counted as L1 bytes are */

    /* Misses in L1. Those that are neither sequential nor strided are scattered. */
    QPROF_MISSES_L1,
    QPROF_MISSES_SEQUENTIAL,
    QPROF_MISSES_STRIDED,
    QPROF_MISSES_SCATTERED_STORES,
    /* Those of them that L2 does not hold either, as far as the window can tell. */
    QPROF_MISSES_L2,
    QPROF_MISSES_L2_SEQUENTIAL,
    QPROF_MISSES_L2_STRIDED,

    /* Misses that a fully associative cache of the same size would not have. */
    QPROF_MISSES_L1_CONFLICTS,
    QPROF_MISSES_L2_CONFLICTS,
    QPROF_MISSES_L3_CONFLICTS,
    /* Other misses in L1, of a line that was there earlier in the window: for the same bytes, or others. */
    QPROF_MISSES_REPEATED,
    QPROF_MISSES_REST_OF_LINE,

    /* Lines that the code fetched and that have left L1 again, and the 64ths of them that were used. */
    QPROF_MISSES_EVICTED,
    QPROF_MISSES_USED_BYTES,

    /* Of each level of the TLB, but for those of sequential accesses. */
    QPROF_MISSES_TLB1,
    QPROF_MISSES_TLB2,

    /* Accesses to a line that another thread writes, or stores to one that it reads: other bytes of it, or
     * the same. */
    QPROF_MISSES_FALSE_SHARING,
    QPROF_MISSES_TRUE_SHARING,
    QPROF_MISSES_FALSELY_SHARED_LINES, /* once for each thread and window */

    /* The rest are examples, which do not add up: of two, the greater stays. See qprof_example(). */
    QPROF_MISSES_EXAMPLES,
    QPROF_MISSES_ADDRESS = QPROF_MISSES_EXAMPLES, /* of a miss of the commonest sort */
    QPROF_MISSES_CONFLICT_ADDRESS,
    QPROF_MISSES_CONFLICT_RIVAL, /* the line that came to that set before it */
    QPROF_MISSES_SHARED_ADDRESS,
    QPROF_MISSES_STRIDE,          /* the commonest of the strided misses, in bytes */
    QPROF_MISSES_STRIDED_BYTES,   /* the size of such an access */
    QPROF_MISSES_CONFLICT_STRIDE, /* 0 if sequential streams collide */
    QPROF_MISSES_SHARED_WRITERS,
    QPROF_MISSES_COUNT,
};

/* Takes what one window showed of one owner in one region. */
typedef void qprof_miss_sink(uint32_t owner, uint32_t region, const int64_t counts[QPROF_MISSES_COUNT]);

enum {
    /* Between those of Zen 2 to Zen 5 and of Intel's servers, which have 64 to 96, and 1536 to 4096. */
    QPROF_TLB1_ENTRIES = 96,
    QPROF_TLB2_ENTRIES = 3072,

    QPROF_EXAMPLE_BITS = 47,
};

/* A value under the logarithm of the number of events that it stands for. The whole fits in a double. */
static inline int64_t qprof_example(uint64_t value, int64_t events)
{
    if (events <= 0)
        return 0;
    int64_t rank = 64 - __builtin_clzll((uint64_t)(events * events));
    return rank << QPROF_EXAMPLE_BITS | (int64_t)(value & ((UINT64_C(1) << QPROF_EXAMPLE_BITS) - 1));
}

static inline uint64_t qprof_example_value(int64_t example)
{
    return (uint64_t)example & ((UINT64_C(1) << QPROF_EXAMPLE_BITS) - 1);
}

static inline int64_t qprof_merge_miss_count(unsigned which, int64_t a, int64_t b)
{
    return which < QPROF_MISSES_EXAMPLES ? a + b : a > b ? a : b;
}

/* The tracer replaces each of these by the number of its array. */
static inline bool qprof_example_is_address(unsigned which)
{
    return which >= QPROF_MISSES_ADDRESS && which <= QPROF_MISSES_SHARED_ADDRESS;
}

/* The same example with another value. */
static inline int64_t qprof_example_with(int64_t example, uint64_t value)
{
    return example - (int64_t)qprof_example_value(example) + (int64_t)value;
}

enum {
    QPROF_CONTIGUOUS = 1, /* as a stride: each access starts where the last one ended */
    QPROF_LINES_FOR_A_PATTERN = 16,
};

/* A line that an owner fetched, and that has left L1 again. */
struct qprof_evicted_line {
    uint64_t address;
    uint32_t owner, region;
    uint32_t used_bytes;
    uint32_t stride; /* of the accesses that led to it; 0 if they are scattered */
};

typedef void qprof_line_sink(void *data, const struct qprof_evicted_line *line);

/* What some code does with one array. */
struct qprof_array_counts {
    int64_t bytes[QPROF_LEVEL_COUNT];
    int64_t lines, used_bytes; /* of the evicted lines that windows saw */
    int64_t stride, lead;      /* the stride of most of those, if any has most (Boyer and Moore) */
};

static inline void qprof_add_array_counts(struct qprof_array_counts *sum,
                                          const struct qprof_array_counts *part)
{
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        sum->bytes[level] += part->bytes[level];
    sum->lines += part->lines;
    sum->used_bytes += part->used_bytes;
    sum->lead += sum->stride == part->stride ? part->lead : -part->lead;
    if (sum->lead < 0) {
        sum->stride = part->stride;
        sum->lead = -sum->lead;
    }
}
