/* What the sampler does with every access: a few are shown to the detector, and all go to the journal and the
 * exact model. */
#include "cache/sample/sampler.h"

enum {
    LOOK_BITS = 7, /* of the random part of the distance between looks */
    LOOK_BACK = 8, /* accesses searched for an earlier touch of a line */
    LONG_COLUMN = 128,
    LONG_BATCH = 1024,
};

static inline unsigned next_look(struct qprof_sampler *sampler)
{
    return QPROF_CLOSEST_LOOKS + (qprof_sampler_random(sampler) >> (32 - LOOK_BITS));
}

static inline void add_look(struct qprof_looks *looks, uint64_t address, uint8_t kind, bool new_line)
{
    looks->count++;
    looks->bytes += (kind & QPROF_ACCESS_SIZE_MASK) + 1;
    looks->address[looks->new_lines] = address;
    looks->new_lines += new_line;
}

static bool is_new_line(const uint64_t *address, size_t at)
{
    bool seen = false;
    if (at >= LOOK_BACK) {
#pragma GCC unroll 8
        for (size_t back = 1; back <= LOOK_BACK; back++)
            seen |= (address[at - back] ^ address[at]) < QPROF_LINE_BYTES;
        return !seen;
    }
    for (size_t before = 0; before < at; before++)
        seen |= (address[before] ^ address[at]) < QPROF_LINE_BYTES;
    return !seen;
}

static void look_at_batch(struct qprof_sampler *sampler, const struct qprof_batch *batch)
{
    struct qprof_looks looks;
    looks.count = looks.bytes = looks.new_lines = 0;
    size_t at = sampler->until_look;
    for (; at < batch->count; at += next_look(sampler))
        add_look(&looks, batch->address[at], batch->kind[at], is_new_line(batch->address, at));
    sampler->until_look = at;
    qprof_sampler_look(sampler, &looks);
}

static void look_at_affine_loop(struct qprof_sampler *sampler, const struct qprof_affine_loop *affine)
{
    const size_t width = affine->stream_count;
    struct qprof_looks looks;
    looks.count = looks.bytes = looks.new_lines = 0;
    size_t at = sampler->until_look;
    for (; at < affine->trips * width; at += next_look(sampler)) {
        uint64_t trip = qprof_divide(at, qprof_reciprocal(width));
        const struct qprof_stream *stream = &affine->streams[at - trip * width];
        uint64_t stride = (uint64_t)stream->stride;
        uint64_t address = stream->address + trip * stride;
        add_look(&looks, address, stream->kind,
                 (trip == 0) | (((address - stride) ^ address) >= QPROF_LINE_BYTES));
        /* Such a stream stays in one slice. Showing more of it wakes the model before the loop, not in it. */
        if ((stride != 0) & (stride % (QPROF_SLICES * QPROF_LINE_BYTES) == 0) && affine->trips >= LONG_COLUMN)
            for (uint64_t i = 1; i <= QPROF_LOOKS_AT_COLUMN; i++)
                add_look(&looks, address + i * stride, stream->kind, true);
    }
    sampler->until_look = at;
    qprof_sampler_look(sampler, &looks);
}

static inline void advance(struct qprof_sampler *sampler, uint64_t accesses)
{
    const struct qprof_detector *detector = &sampler->site->detector;
    const struct qprof_exact *exact = sampler->feed.exact;
    sampler->until_look -= accesses;
    if (exact->accesses + detector->span[0].accesses >= QPROF_DETECTOR_STEP ||
        (qprof_feed_is_asleep(&sampler->feed) &&
         qprof_detector_sees_surge(detector, exact->hierarchy.lines[QPROF_TRAFFIC_L2])))
        qprof_sampler_step(sampler);
}

void qprof_sampler_batch(struct qprof_sampler *sampler, const struct qprof_batch *batch)
{
    if (sampler->until_look < batch->count)
        look_at_batch(sampler, batch);
    if (sampler->skips_journal || (sampler->skips_long_batches && batch->count >= LONG_BATCH))
        qprof_journal_skip(&sampler->feed.journal, batch->count);
    else
        qprof_journal_add_batch(&sampler->feed.journal, batch);
    qprof_exact_batch(sampler->feed.exact, batch);
    advance(sampler, batch->count);
}

void qprof_sampler_affine_loop(struct qprof_sampler *sampler, const struct qprof_affine_loop *affine)
{
    uint64_t count = affine->trips * affine->stream_count;
    if (sampler->until_look < count)
        look_at_affine_loop(sampler, affine);
    if (sampler->skips_journal)
        qprof_journal_skip(&sampler->feed.journal, count);
    else
        qprof_journal_add_affine_loop(&sampler->feed.journal, affine);
    qprof_exact_affine_loop(sampler->feed.exact, affine);
    advance(sampler, count);
}
