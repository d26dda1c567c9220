#include "cache/footprint.h"

#include <string.h>

static uint64_t hash_line(qprof_event event)
{
    uint64_t hash = (event & (QPROF_EVENT_FOR_STORE - 1 - QPROF_ENTRY_FLAGS)) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

static double chance_above(unsigned rank)
{
    return 1.0 / (double)(UINT64_C(1) << rank);
}

double qprof_footprint_add(struct qprof_footprint *footprint, const qprof_event *events, size_t count,
                           uint64_t slices)
{
    double lines = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hash_line(events[i]);
        uint8_t *held = &footprint->rank[hash >> (64 - QPROF_FOOTPRINT_BITS)];
        unsigned rank = 1 + (unsigned)__builtin_ctzll(hash >> 16 | UINT64_C(1) << 36);
        unsigned slice = qprof_event_slice(events[i]);
        if (rank > *held && slice < QPROF_SLICES && (slices >> slice & 1) &&
            !(events[i] & QPROF_EVENT_VICTIM)) {
            lines += QPROF_FOOTPRINT_REGISTERS / (QPROF_FOOTPRINT_REGISTERS - footprint->covered);
            footprint->covered += chance_above(*held) - chance_above(rank);
            *held = (uint8_t)rank;
        }
    }
    return lines;
}

void qprof_footprint_clear(struct qprof_footprint *footprint)
{
    if (footprint->covered > 0)
        memset(footprint, 0, sizeof *footprint);
}
