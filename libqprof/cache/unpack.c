#include "cache/unpack.h"

#define FOUR(entry, n) entry(n), entry((n) + 1), entry((n) + 2), entry((n) + 3)
#define SIXTEEN(entry, n) FOUR(entry, n), FOUR(entry, (n) + 4), FOUR(entry, (n) + 8), FOUR(entry, (n) + 12)
#define SIXTY_FOUR(entry) SIXTEEN(entry, 0), SIXTEEN(entry, 16), SIXTEEN(entry, 32), SIXTEEN(entry, 48)

#define FOR_ALL(n) ((uint64_t)(n) << QPROF_EVENT_SLICE_SHIFT | (UINT32_MAX - QPROF_ENTRY_FLAGS))
#define FOR_PILOT(n) (FOR_ALL(QPROF_PILOT((n) / QPROF_SLICES_PER_PILOT)) | QPROF_UNSHARED)
#define FOR_TWIN(n) FOR_ALL(QPROF_TWIN((n) / QPROF_SLICES_PER_PILOT))
#define FOR_SLEEPER(n) (QPROF_PILOT_MASK >> (n)&1 ? FOR_TWIN(n) : FOR_ALL(n))
const qprof_event qprof_first_page[QPROF_AUDIENCES][QPROF_SLICES] = {
    [QPROF_TO_ALL] = {SIXTY_FOUR(FOR_ALL)},
    [QPROF_TO_SLEEPERS] = {SIXTY_FOUR(FOR_SLEEPER)},
    [QPROF_TO_PILOTS] = {SIXTY_FOUR(FOR_PILOT)},
    [QPROF_TO_TWINS] = {SIXTY_FOUR(FOR_TWIN)},
};

QPROF_INLINE qprof_event *unpack(struct qprof_unpacking *unpacking, uint64_t address, uint8_t kind,
                                 size_t origin, qprof_event *out)
{
    uint64_t slices = qprof_is_few(unpacking->audience) ? QPROF_PILOT_MASK : UINT64_MAX;
    uint64_t last = (address + (kind & QPROF_ACCESS_SIZE_MASK)) >> QPROF_LINE_BITS;
    unpacking->streamed += qprof_streamed_bytes(kind);
    for (uint64_t line = address >> QPROF_LINE_BITS; line <= last; line++) {
        if (!(slices >> line % QPROF_SLICES & 1))
            continue;
        qprof_event event = unpacking->slice_bits == QPROF_SLICE_BITS
                                ? qprof_event_for(qprof_first_page[unpacking->audience], line)
                                : qprof_event_of_line(line, unpacking->slice_bits);
        *out++ = qprof_event_from(event | qprof_flags_for(kind), origin);
    }
    return out;
}

qprof_event *qprof_unpack_batch(const struct qprof_batch *batch, struct qprof_unpacking *unpacking,
                                qprof_event *out)
{
    struct qprof_unpacking own = *unpacking;
    for (size_t i = 0; i < batch->count; i++)
        out = unpack(&own, batch->address[i], batch->kind[i], i, out);
    unpacking->streamed = own.streamed;
    return out;
}

qprof_event *qprof_unpack_affine_loop(const struct qprof_affine_loop *affine,
                                      struct qprof_unpacking *unpacking, qprof_event *out)
{
    struct qprof_unpacking own = *unpacking;
    const struct qprof_stream *end = affine->streams + affine->stream_count;
    for (uint64_t trip = 0; trip < affine->trips; trip++)
        for (const struct qprof_stream *stream = affine->streams; stream < end; stream++)
            out = unpack(&own, stream->address + trip * (uint64_t)stream->stride, stream->kind, 0, out);
    unpacking->streamed = own.streamed;
    return out;
}
