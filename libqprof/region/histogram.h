/* How long a region's calls took for each iteration, in memory that does not grow with their number.
 *
 * The first calls are kept as they are, so that a region with few has an exact median and costs little.
 * Later ones fall in bins, 64 to each power of two, which keeps the median within 1.6%. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "report/report.h"

enum {
    QPROF_EXACT_CALLS = 10,
    QPROF_OCTAVES = 64,
    QPROF_BIN_BITS = 6,
    QPROF_OCTAVE_BINS = 1 << QPROF_BIN_BITS,
    /* A cost is ticks per iteration in fixed point, with this many bits after the point. Integers leave
     * the program's floating-point flags alone. */
    QPROF_COST_BITS = 12,
};

struct qprof_octave {
    uint64_t ticks;
    uint64_t calls[QPROF_OCTAVE_BINS];
};

struct qprof_timed_call {
    uint64_t cost, ticks;
};

/* Starts zeroed. One thread adds to it; others may read it meanwhile, as nothing in it ever moves. */
struct qprof_histogram {
    uint64_t least_cost;
    struct qprof_octave *_Atomic *_Atomic octaves; /* QPROF_OCTAVES of them, once `first` is full */
    _Atomic unsigned first_count;
    struct qprof_timed_call first[QPROF_EXACT_CALLS];
    struct qprof_octave *_Atomic *spare_octaves; /* from before it was cleared */
};

/* Forget the calls, and keep the memory. */
void qprof_histogram_clear(struct qprof_histogram *histogram);

/* The part of qprof_histogram_add() that may take memory. Without any, the call is left out. */
void qprof_histogram_add_slowly(struct qprof_histogram *histogram, struct qprof_timed_call call);

static inline unsigned qprof_cost_octave(uint64_t cost)
{
    return 63 - __builtin_clzll(cost);
}

static inline unsigned qprof_cost_bin(uint64_t cost)
{
    return (cost << __builtin_clzll(cost) << 1) >> (64 - QPROF_BIN_BITS);
}

static inline void qprof_histogram_bin(struct qprof_histogram *histogram, struct qprof_octave *octave,
                                       struct qprof_timed_call call)
{
    octave->ticks += call.ticks;
    octave->calls[qprof_cost_bin(call.cost)]++;
    if (call.cost < histogram->least_cost)
        histogram->least_cost = call.cost;
}

/* Add a call. One that declared no iterations counts as a single iteration. */
static inline void qprof_histogram_add(struct qprof_histogram *histogram, uint64_t ticks, uint64_t iterations)
{
    struct qprof_timed_call call = {ticks << QPROF_COST_BITS, ticks};

    if (iterations > 1)
        call.cost /= iterations;
    call.cost += call.cost == 0;
    struct qprof_octave *_Atomic *octaves = histogram->octaves;
    struct qprof_octave *octave = octaves ? octaves[qprof_cost_octave(call.cost)] : NULL;
    if (__builtin_expect(octave != NULL, 1))
        qprof_histogram_bin(histogram, octave, call);
    else
        qprof_histogram_add_slowly(histogram, call);
}

/* What so many iterations take at the least cost so far; 0 before the first call. */
static inline uint64_t qprof_histogram_least_ticks(const struct qprof_histogram *histogram,
                                                   uint64_t iterations)
{
    return histogram->least_cost * (iterations ? iterations : 1) >> QPROF_COST_BITS;
}

/* Set the row's buckets and its least and median cycles per iteration from several threads' histograms.
 * Returns 0 or -ENOMEM. */
int qprof_histograms_fill_row(const struct qprof_histogram *const *histograms, size_t count,
                              double cycles_per_tick, double seconds_per_tick, struct qprof_row *row);
