#include "cache/recall.h"

#include "cache/pilots.h"

enum {
    ENOUGH = 12288 /* accesses: as many floats fill a large L1 */
};

static const struct qprof_recalled *recalled(const struct qprof_recall *recall, size_t at)
{
    return &recall->ring[at % QPROF_RECALLED_STREAMS];
}

static void play_access(const struct qprof_cache *l1, uint64_t address, uint8_t kind)
{
    uint64_t last = (address + (kind & QPROF_ACCESS_SIZE_MASK)) >> QPROF_LINE_BITS;
    for (uint64_t line = address >> QPROF_LINE_BITS; line <= last; line++) {
        qprof_event event = qprof_event_of_line(line, QPROF_SLICE_BITS);
        if (QPROF_PILOT_MASK >> line % QPROF_SLICES & 1)
            event = qprof_event_in_slice(event, qprof_twin_of(line % QPROF_SLICES));
        uint32_t *set = qprof_set_of(l1, event);
        uint32_t victim;
        if (kind >= QPROF_ACCESS_STREAM)
            qprof_set_remove(set, l1->plan.ways, (uint32_t)event);
        else
            qprof_set_touch(set, l1->plan.ways,
                            (uint32_t)event | (kind >= QPROF_ACCESS_STORE ? QPROF_DIRTY : 0), &victim);
    }
}

static void play_sweep(const struct qprof_recall *recall, size_t first, const struct qprof_cache *l1)
{
    const struct qprof_recalled *sweep = recalled(recall, first);
    for (uint64_t trip = 0; trip < sweep->trips; trip++) {
        for (size_t at = first; at < first + sweep->width; at++) {
            const struct qprof_stream *stream = &recalled(recall, at)->stream;
            play_access(l1, stream->address + trip * (uint64_t)stream->stride, stream->kind);
        }
    }
}

bool qprof_recall_play(struct qprof_recall *recall, struct qprof_cache *l1)
{
    size_t first = recall->kept;
    size_t accesses = 0;
    while (first > 0 && accesses < ENOUGH &&
           recall->kept - first + QPROF_MAX_STREAMS <= QPROF_RECALLED_STREAMS) {
        const struct qprof_recalled *sweep = recalled(recall, first - 1);
        accesses += (size_t)sweep->trips * sweep->width;
        first -= sweep->width;
    }
    bool acquired = qprof_cache_acquire(l1);
    for (; first < recall->kept; first += recalled(recall, first)->width)
        play_sweep(recall, first, l1);
    qprof_cache_release(l1, acquired);
    recall->kept = recall->room = 0;
    return accesses >= ENOUGH;
}
