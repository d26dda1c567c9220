#include "cache/long_lines.h"

/* An access covers every unit that it touches, and so the same lines. */
static uint8_t converted_kind(uint64_t address, uint8_t kind, unsigned doublings)
{
    unsigned last = (address & ((1U << doublings) - 1)) + (kind & QPROF_ACCESS_SIZE_MASK);

    return (uint8_t)((kind & QPROF_ACCESS_TYPE_MASK) | last >> doublings);
}

struct qprof_batch qprof_convert_batch(const struct qprof_batch *batch, unsigned doublings,
                                       struct qprof_converted *room)
{
    for (size_t i = 0, count = batch->count; i < count; i++) {
        room->kind[i] = converted_kind(batch->address[i], batch->kind[i], doublings);
        room->address[i] = batch->address[i] >> doublings;
    }
    return (struct qprof_batch){room->address, room->kind, batch->owner, batch->count};
}

bool qprof_has_whole_strides(const struct qprof_affine_loop *affine, unsigned doublings)
{
    for (unsigned i = 0; i < affine->stream_count; i++)
        if (affine->streams[i].stride % (1 << doublings))
            return false;
    return true;
}

struct qprof_affine_loop qprof_convert_affine_loop(const struct qprof_affine_loop *affine, unsigned doublings,
                                                   struct qprof_converted *room)
{
    for (unsigned i = 0; i < affine->stream_count; i++) {
        const struct qprof_stream *stream = &affine->streams[i];
        room->streams[i] =
            (struct qprof_stream){stream->address >> doublings, stream->stride / (1 << doublings),
                                  converted_kind(stream->address, stream->kind, doublings)};
    }
    return (struct qprof_affine_loop){room->streams, affine->stream_count, affine->owner, affine->trips};
}

struct qprof_batch qprof_convert_trips(const struct qprof_affine_loop *affine, unsigned doublings,
                                       struct qprof_converted *room)
{
    struct qprof_batch batch = {room->address, room->kind, affine->owner ? room->owner : NULL, 0};

    for (uint64_t trip = 0; trip < affine->trips; trip++) {
        for (unsigned i = 0; i < affine->stream_count; i++, batch.count++) {
            room->address[batch.count] =
                affine->streams[i].address + trip * (uint64_t)affine->streams[i].stride;
            room->kind[batch.count] = affine->streams[i].kind;
        }
    }
    room->owner[0] = affine->owner; /* the others stay 0, and so have the same */
    return qprof_convert_batch(&batch, doublings, room);
}
