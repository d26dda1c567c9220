#include "cache/array_traffic.h"

#include <sys/param.h>

enum {
    WEIGHT_SCALE = 16, /* of L1's bytes, so that a fraction of a gap is not lost */
    BYTES_FOR_A_WINDOW = 1 << 20,
};

/* The mean gap starts at `least`, and grows by one each time that an owner has had so many picks. A pick of
 * accesses takes a whole run through a block, in which the arrays have much the same shares each time. */
struct pace {
    uint32_t least, picks_for_growth, most;
};
static const struct pace miss_pace = {1, 8192, 64}, access_pace = {32, 4, 4096};

static uint32_t hash(uint32_t one, uint32_t other, unsigned bits)
{
    return (one + other * UINT32_C(0x85ebca6b)) * UINT32_C(0x9e3779b1) >> (32 - bits);
}

static inline struct qprof_array_cell *cell_at(struct qprof_array_traffic *traffic, uint32_t owner,
                                               uint32_t region, uint64_t address)
{
    uint32_t array = qprof_array_at(traffic->map, address);
    uint32_t *first = &traffic->first[hash(owner, array + (region << 16), QPROF_ARRAY_HASH_BITS)];
    uint32_t count = atomic_load_explicit(&traffic->cell_count, memory_order_relaxed);

    if (count == QPROF_MOST_ARRAY_CELLS)
        return &traffic->cells[0];
    for (uint32_t at = *first; at; at = traffic->cells[at].next) {
        struct qprof_array_cell *cell = &traffic->cells[at];
        if (cell->owner == owner && cell->array == array && cell->region == region)
            return cell;
    }
    traffic->cells[++count] = (struct qprof_array_cell){owner, region, array, .next = *first};
    atomic_store_explicit(&traffic->cell_count, *first = count, memory_order_release);
    return &traffic->cells[count];
}

/* `level` keeps an owner's picks at each level apart. */
static inline uint32_t next_gap(struct qprof_array_traffic *traffic, struct pace pace, uint32_t owner,
                                unsigned level)
{
    uint32_t key = hash(owner, traffic->region * QPROF_LEVEL_COUNT + level, 32);
    __typeof__(traffic->heat[0]) *heat = &traffic->heat[key >> (32 - QPROF_ARRAY_HEAT_BITS)];

    heat->picks = heat->key == key ? heat->picks + 1 : 0;
    heat->key = key;
    uint64_t mean = MIN(pace.least + heat->picks / pace.picks_for_growth, pace.most);
    traffic->random = traffic->random * UINT64_C(6364136223846793005) + 1;
    return 1 + (uint32_t)((traffic->random >> 32) * (2 * mean - 1) >> 32);
}

static enum qprof_level level_of(enum qprof_traffic flow)
{
    return flow == QPROF_TRAFFIC_RAM ? QPROF_RAM : QPROF_L2 + flow;
}

static void see_misses(void *data, const struct qprof_misses *shown)
{
    const struct qprof_misses misses = *shown;
    struct qprof_array_traffic *traffic = data;
    struct qprof_picker picker = traffic->misses[misses.level];
    enum qprof_level level = level_of(misses.flow);

    if (!misses.owner)
        return;
    for (; picker.skipped < (int64_t)misses.count; picker.skipped += picker.gap) {
        struct qprof_miss miss = qprof_miss_at(&misses, (size_t)picker.skipped);
        if (miss.bytes) /* the middle of a line is the likeliest to be in the array that has most of it */
            cell_at(traffic, miss.owner, traffic->region, miss.address + QPROF_LINE_BYTES / 2)
                ->counts.bytes[level] += miss.bytes * misses.owner_weight * picker.gap;
        picker.gap = next_gap(traffic, miss_pace, miss.owner, level);
    }
    picker.skipped -= (int64_t)misses.count;
    traffic->misses[misses.level] = picker;
}

static void see_streamed(void *data, uint64_t address, int64_t bytes, uint32_t owner)
{
    struct qprof_array_traffic *traffic = data;

    cell_at(traffic, owner, traffic->region, address)->counts.bytes[QPROF_RAM] += bytes;
}

void qprof_array_traffic_init(struct qprof_array_traffic *traffic, const struct qprof_array_map *map,
                              qprof_access_weights *weights)
{
    traffic->observer =
        (struct qprof_observer){see_misses, see_streamed, .data = traffic, .needs_owners = true};
    traffic->map = map;
    traffic->weights = weights;
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        traffic->misses[level] = (struct qprof_picker){.gap = 1};
    traffic->batches = traffic->affine_loops = (struct qprof_picker){.gap = 1};
}

static int64_t bytes_of(uint8_t kind)
{
    return ((kind & QPROF_ACCESS_SIZE_MASK) + INT64_C(1)) *
           ((kind & QPROF_ACCESS_TYPE_MASK) == QPROF_ACCESS_UPDATE ? 2 : 1);
}

/* Code gets its windows whatever it works on, so one is asked for if none has shown it with this array. */
static void add_access(struct qprof_array_traffic *traffic, uint32_t owner, uint64_t address, int64_t bytes)
{
    struct qprof_array_cell *cell = cell_at(traffic, owner, traffic->region, address);

    cell->counts.bytes[QPROF_L1] += bytes;
    if (cell->counts.bytes[QPROF_L2] < BYTES_FOR_A_WINDOW + 4 * cell->asked_at)
        return;
    cell->asked_at = cell->counts.bytes[QPROF_L2];
    if (cell_at(traffic, qprof_owner_block(owner), traffic->region, address)->counts.lines <
        QPROF_LINES_FOR_A_PATTERN)
        qprof_watch_lines(traffic->watch);
}

/* Count the run of one owner's accesses that holds the picked one. Returns that owner. */
static uint32_t pick_run(struct qprof_array_traffic *traffic, const struct qprof_batch *batch)
{
    size_t first = (size_t)traffic->batches.skipped, end = first + 1;

    while (first > 0 && !batch->owner[first])
        first--;
    while (end < batch->count && !batch->owner[end])
        end++;
    uint32_t owner = batch->owner[first];
    const uint16_t *weights = traffic->weights(owner, end - first);
    int64_t runs = WEIGHT_SCALE * (int64_t)traffic->batches.gap / (int64_t)(end - first);
    for (size_t i = first; owner && i < end; i++)
        add_access(traffic, owner, batch->address[i],
                   runs * (weights ? weights[i - first] : bytes_of(batch->kind[i])));
    return owner;
}

void qprof_array_traffic_batch(struct qprof_array_traffic *traffic, const struct qprof_batch *batch)
{
    struct qprof_picker *picker = &traffic->batches;

    for (; picker->skipped < (int64_t)batch->count; picker->skipped += picker->gap)
        picker->gap = next_gap(traffic, access_pace, pick_run(traffic, batch), QPROF_L1);
    picker->skipped -= (int64_t)batch->count;
    traffic->accesses += batch->count;
}

void qprof_array_traffic_affine_loop(struct qprof_array_traffic *traffic,
                                     const struct qprof_affine_loop *affine)
{
    struct qprof_picker *picker = &traffic->affine_loops;
    int64_t accesses = (int64_t)(affine->trips * affine->stream_count);

    traffic->accesses += (uint64_t)accesses;
    picker->skipped -= accesses;
    if (picker->skipped >= 0)
        return;
    /* A pick stands for the short loops that were skipped before it. */
    int64_t trips = WEIGHT_SCALE * (picker->gap - picker->skipped - 1) / affine->stream_count;
    const uint16_t *weights = traffic->weights(affine->owner, affine->stream_count);
    for (unsigned i = 0; i < affine->stream_count; i++) {
        const struct qprof_stream *stream = &affine->streams[i];
        add_access(traffic, affine->owner, stream->address + affine->trips / 2 * (uint64_t)stream->stride,
                   trips * (weights ? weights[i] : bytes_of(stream->kind)));
    }
    picker->gap = next_gap(traffic, access_pace, affine->owner, QPROF_L1);
    picker->skipped = picker->gap - 1;
}

void qprof_array_traffic_line(void *data, const struct qprof_evicted_line *line)
{
    qprof_add_array_counts(
        &cell_at(data, line->owner, line->region, line->address)->counts,
        &(struct qprof_array_counts){
            .lines = 1, .used_bytes = line->used_bytes, .stride = line->stride, .lead = 1});
}
