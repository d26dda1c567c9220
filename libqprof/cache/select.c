#include "cache/select.h"

#include "cache/pilots.h"

#define ONE(n) ((1U << 24) / (n) + 1)
#define FOUR(n) ONE(n), ONE((n) + 1), ONE((n) + 2), ONE((n) + 3)
#define SIXTEEN(n) FOUR(n), FOUR((n) + 4), FOUR((n) + 8), FOUR((n) + 12)
const uint32_t qprof_reciprocals[QPROF_MAX_STREAMS] = {SIXTEEN(1), SIXTEEN(17), SIXTEEN(33), SIXTEEN(49)};

static unsigned touches(uint64_t slices, uint64_t address, uint8_t kind)
{
    uint64_t end = address + (kind & QPROF_ACCESS_SIZE_MASK);
    return (slices >> (address >> QPROF_LINE_BITS) % QPROF_SLICES |
            slices >> (end >> QPROF_LINE_BITS) % QPROF_SLICES) &
           1;
}

size_t qprof_select_batch(const uint64_t *address, const uint8_t *kind, size_t count, uint16_t *places,
                          bool *streaming)
{
    size_t found = 0;
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        places[found] = (uint16_t)i;
        found += touches(QPROF_PILOT_MASK, address[i], kind[i]);
        any |= kind[i] >= QPROF_ACCESS_STREAM;
    }
    *streaming = any;
    return found;
}

size_t qprof_select_sweep(const struct qprof_sweep *sweep, bool awake, unsigned horizon, uint16_t *places)
{
    (void)horizon;
    uint64_t slices = awake ? UINT64_MAX : QPROF_PILOT_MASK;
    const struct qprof_stream *end = sweep->streams + sweep->stream_count;
    size_t found = 0;
    uint16_t place = 0;
    for (uint64_t trip = 0; trip < sweep->trips; trip++) {
        for (const struct qprof_stream *stream = sweep->streams; stream < end; stream++) {
            places[found] = place++;
            found += touches(slices, stream->address + trip * (uint64_t)stream->stride, stream->kind);
        }
    }
    return found;
}
