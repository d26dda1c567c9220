#include "cache/footprint.h"

#include <string.h>

#include "cache/pilots.h"

enum {
    THINNING_BITS = 4,
    THINNED_FROM = 4096, /* lines */
};

/* Any run of lines is spread evenly. */
static uint64_t spread_of(qprof_event event)
{
    return (event & (QPROF_EVENT_FOR_STORE - 1 - QPROF_ENTRY_FLAGS)) * UINT64_C(0x9e3779b97f4a7c15);
}

static double chance_above(unsigned rank)
{
    return 1.0 / (double)(UINT64_C(1) << rank);
}

/* Returns the new lines that this one stands for. */
static double add_line(struct qprof_sketch *sketch, uint64_t spread)
{
    uint64_t hash = (spread ^ spread >> 32) * UINT64_C(0xd6e8feb86659fd93);
    uint8_t *held = &sketch->rank[hash >> (64 - QPROF_FOOTPRINT_BITS)];
    unsigned rank = 1 + (unsigned)__builtin_ctzll(hash >> 16 | UINT64_C(1) << 36);
    if (rank <= *held)
        return 0;
    double lines = QPROF_FOOTPRINT_REGISTERS / (QPROF_FOOTPRINT_REGISTERS - sketch->covered);
    sketch->covered += chance_above(*held) - chance_above(rank);
    *held = (uint8_t)rank;
    return lines;
}

/* Once there are many lines, a fixed few of all that can be stand for the rest. */
double qprof_footprint_add(struct qprof_footprint *footprint, const qprof_event *events, size_t count,
                           bool asleep)
{
    const unsigned thinning = footprint->lines >= THINNED_FROM ? THINNING_BITS : 0;
    const uint64_t widest = UINT64_MAX >> thinning;
    double lines = 0;
    footprint->has_slept |= asleep;
    for (const qprof_event *event = events; event < events + count; event++) {
        if (__builtin_expect(spread_of(*event) > widest, 1))
            continue;
        unsigned slice = qprof_event_slice(*event);
        if (slice >= QPROF_SLICES || (*event & QPROF_EVENT_VICTIM))
            continue;
        if (QPROF_PILOT_MASK >> slice & 1)
            lines += add_line(&footprint->of_pilots, spread_of(*event));
        else if (!footprint->has_slept)
            lines += add_line(&footprint->of_others, spread_of(*event));
    }
    lines *= 1U << thinning;
    footprint->lines += lines;
    return footprint->has_slept ? lines * QPROF_SLICES_PER_PILOT : lines;
}

void qprof_footprint_clear(struct qprof_footprint *footprint)
{
    if (footprint->lines > 0)
        memset(footprint, 0, sizeof *footprint);
    footprint->has_slept = false;
}
