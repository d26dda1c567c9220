#include "trace/runtime/progress.h"

#include <string.h>
#include <sys/param.h>

#include "cache/array_traffic.h"
#include "trace/runtime/arrays.h"
#include "trace/runtime/blocks.h"
#include "trace/runtime/process.h"
#include "trace/runtime/record.h"
#include "trace/runtime/tally.h"

enum {
    /* Accesses between gathers are copied, with the gathers' own, into batches worth a call. */
    WORTH_A_BATCH = 256,
    /* A loop is probed access by access if its first executions average fewer accesses than this. */
    WORTH_AN_AFFINE_LOOP = 96,
    EXECUTIONS_TO_JUDGE = 512,
};

/* An example of an address becomes its array, as the memory may later be another's. */
static int64_t with_array(enum qprof_miss_count which, int64_t count)
{
    uint64_t address = qprof_example_value(count);

    return qprof_example_is_address(which) && count > 0
               ? qprof_example_with(count, qprof_array_at(qprof_arrays, address))
               : count;
}

static void charge_misses(uint32_t owner, uint32_t region, const int64_t counts[QPROF_MISSES_COUNT])
{
    qprof_acquire(&qprof_process.lock);
    int64_t *evidence = qprof_profile_evidence(qprof_tally(owner)->block, region);
    for (unsigned i = 0; evidence && i < QPROF_MISSES_COUNT; i++)
        evidence[QPROF_EVIDENCE_MISSES + i] =
            qprof_merge_miss_count(i, evidence[QPROF_EVIDENCE_MISSES + i], with_array(i, counts[i]));
    qprof_release(&qprof_process.lock);
}

static void model_batch(struct qprof_thread *thread, uint64_t *address, const uint8_t *kind,
                        const uint32_t *owner, size_t count)
{
    for (size_t done = 0; done < count && !thread->countdown.on; done += QPROF_MAX_BATCH) {
        struct qprof_batch batch = {address + done, kind + done,
                                    thread->totals.traffic_by_owner ? owner + done : NULL,
                                    count - done < QPROF_MAX_BATCH ? count - done : QPROF_MAX_BATCH};
        if (thread->arrays)
            qprof_array_traffic_batch(thread->arrays, &batch);
        qprof_redirect_batch(&thread->zero_reads, address + done, batch.kind, batch.count);
        qprof_core_batch(thread->core, &batch);
        thread->countdown.left -= QPROF_WORK_OF_ACCESS * (int64_t)batch.count;
    }
}

static void flush_staged(struct qprof_thread *thread)
{
    model_batch(thread, thread->buffer.staged.address, thread->buffer.staged.kind,
                thread->buffer.staged.owner, thread->buffer.staged.count);
    thread->buffer.staged.count = 0;
}

static void stage(struct qprof_thread *thread, uint64_t address, uint8_t kind, uint32_t owner)
{
    if (thread->buffer.staged.count == QPROF_STAGED_ENTRIES)
        flush_staged(thread);
    size_t at = thread->buffer.staged.count++;
    thread->buffer.staged.address[at] = address;
    thread->buffer.staged.kind[at] = kind;
    thread->buffer.staged.owner[at] = owner;
}

static uint32_t owner_of(const struct qprof_thread *thread, const struct qprof_record *record)
{
    if (thread->paths.record_owner)
        return thread->paths.record_owner;
    return thread->totals.traffic_by_owner ? record->block->tally : 0;
}

/* Count what a record stands for. */
static void count_work(struct qprof_thread *thread, uint32_t tally, int64_t times)
{
    thread->counter[tally] += times;
    if (thread->paths.record_owner)
        qprof_path_add_work(thread, thread->paths.record_owner, tally, times);
}

/* Loads from zero pages are redirected a page at a time, so the affine loop falls into parts. */
static void model_in_parts(struct qprof_thread *thread, const struct qprof_affine_loop *affine)
{
    struct qprof_stream streams[QPROF_MAX_STREAMS];
    struct qprof_affine_loop part = {streams, affine->stream_count, affine->owner, 0};

    for (uint64_t first = 0; first < affine->trips; first += part.trips) {
        part.trips = qprof_redirect_trips(&thread->zero_reads, affine, first, streams);
        qprof_core_affine_loop(thread->core, &part);
    }
}

static void model_affine_loop(struct qprof_thread *thread, const struct qprof_record *record,
                              const struct qprof_stream *streams, unsigned stream_count, uint64_t trips)
{
    struct qprof_affine_loop affine = {streams, stream_count, owner_of(thread, record), trips};

    if (trips == 0 || stream_count == 0 || thread->countdown.on)
        return;
    flush_staged(thread);
    thread->countdown.left -= QPROF_WORK_OF_ACCESS * (int64_t)(trips * stream_count);
    if (thread->arrays)
        qprof_array_traffic_affine_loop(thread->arrays, &affine);
    if (qprof_may_read_zero_pages(&thread->zero_reads, &affine))
        model_in_parts(thread, &affine);
    else
        qprof_core_affine_loop(thread->core, &affine);
}

static uint64_t trips_of(const struct qprof_affine_loop_record *loop, uint64_t first, uint64_t last)
{
    uint64_t step = (uint64_t)(loop->counter_step < 0 ? -loop->counter_step : loop->counter_step);
    uint64_t distance = loop->counter_step < 0 ? first - last : last - first;

    if (loop->counter_is_narrow)
        distance = (uint32_t)distance;
    return step & (step - 1) ? distance / step : distance >> __builtin_ctzll(step);
}

static void judge_length(struct qprof_affine_loop_record *loop, uint64_t accesses)
{
    if (atomic_load_explicit(&loop->executions, memory_order_relaxed) >= EXECUTIONS_TO_JUDGE)
        return;
    loop->accesses += accesses;
    if (++loop->executions == EXECUTIONS_TO_JUDGE &&
        loop->accesses < EXECUTIONS_TO_JUDGE * WORTH_AN_AFFINE_LOOP) {
        qprof_acquire(&qprof_process.lock);
        loop->record.block->short_loop = true;
        qprof_discard_block(loop->record.block);
        qprof_release(&qprof_process.lock);
    }
}

/* Lines that are not fetched, and are too many to stay in any cache, cost what non-temporal stores do. */
static void claim_lines(struct qprof_stream *stream, uint64_t trips)
{
    const struct qprof_cache_shape *caches = qprof_process.geometry->cache[0];

    stream->address &= -(uint64_t)QPROF_LINE_BYTES;
    if (stream->stride > 0 &&
        trips * (uint64_t)stream->stride >= MAX(caches[QPROF_L2].bytes, caches[QPROF_L3].bytes))
        stream->kind |= QPROF_ACCESS_STREAM;
}

static void expand_affine_loop(struct qprof_thread *thread, struct qprof_affine_loop_record *loop,
                               const uint64_t *values)
{
    struct qprof_stream streams[QPROF_MAX_STREAMS];
    uint64_t trips = trips_of(loop, values[0], values[loop->record.entries - 2]);

    for (unsigned i = 0; i < loop->stream_count; i++) {
        const struct qprof_stream_form *form = &loop->streams[i];
        streams[i] = (struct qprof_stream){qprof_linear_value(&form->address, values),
                                           (int64_t)qprof_linear_value(&form->stride, values), form->kind};
        if (form->claims_lines)
            claim_lines(&streams[i], trips);
    }
    count_work(thread, loop->record.tally, (int64_t)trips);
    if (loop->lanes_tally)
        count_work(thread, loop->lanes_tally, (int64_t)trips);
    qprof_stretch_count_trips(thread, loop->record.tally, trips);
    model_affine_loop(thread, &loop->record, streams, loop->stream_count, trips);
    judge_length(loop, trips * loop->stream_count);
}

/* Of a watched block. */
static void see_access(struct qprof_thread *thread, uint64_t address, uint64_t bytes, uint8_t type)
{
    qprof_stretch_access(thread, address, bytes, type);
    if (thread->sampling.glimpsing)
        qprof_sampling_see(thread, address);
}

/* Model `pieces` accesses of `bytes` each, starting `skipped` bytes into the strings. */
static void model_string(struct qprof_thread *thread, const struct qprof_string_record *string,
                         const uint64_t *values, uint64_t skipped, unsigned bytes, uint64_t pieces)
{
    struct qprof_stream streams[QPROF_MAX_ACCESSES];

    for (unsigned i = 0; i < string->access_count; i++) {
        uint64_t before = values[2 + 2 * i], after = values[3 + 2 * i];
        bool descends = after < before;
        streams[i] = (struct qprof_stream){
            .address = descends ? before + string->step_bytes - skipped - bytes : before + skipped,
            .stride = descends ? -(int64_t)bytes : bytes,
            .kind = string->type[i] | (bytes - 1),
        };
    }
    model_affine_loop(thread, &string->record, streams, string->access_count, pieces);
}

/* A line's worth at a time, as CPUs do it. */
static void expand_string(struct qprof_thread *thread, const struct qprof_string_record *string,
                          const uint64_t *values)
{
    uint64_t steps = values[0] - values[1], bytes = steps * string->step_bytes;
    unsigned rest = bytes % QPROF_LINE_BYTES;

    count_work(thread, string->record.tally, (int64_t)steps);
    for (unsigned i = 0; string->record.block->watched && bytes && i < string->access_count; i++) {
        uint64_t before = values[2 + 2 * i], after = values[3 + 2 * i];
        see_access(thread, after < before ? after + string->step_bytes : before, bytes, string->type[i]);
    }
    model_string(thread, string, values, 0, QPROF_LINE_BYTES, bytes / QPROF_LINE_BYTES);
    model_string(thread, string, values, bytes - rest, rest, rest > 0);
}

static uint64_t low_bits(unsigned count)
{
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static int64_t gather_index(const struct qprof_access *access, const uint64_t *indices, unsigned lane)
{
    uint64_t index = access->index_bytes == 8 ? indices[lane] : indices[lane / 2] >> (lane % 2 * 32);

    if (access->address.index_part == QPROF_INDEX_UNSIGNED_WORD)
        return (uint32_t)index;
    return access->index_bytes == 8 && access->address.index_part == QPROF_INDEX_WHOLE ? (int64_t)index
                                                                                       : (int32_t)index;
}

static void expand_lanes(struct qprof_thread *thread, const struct qprof_lanes_record *lanes,
                         const uint64_t *values)
{
    const struct qprof_access *access = &lanes->access;
    uint64_t active = values[0] & low_bits(access->lanes);
    uint32_t owner = owner_of(thread, &lanes->record);
    int active_count = __builtin_popcountll(active);

    count_work(thread, lanes->flops_tally, __builtin_popcountll(values[0] & low_bits(lanes->flop_lanes)));
    count_work(thread, lanes->record.tally, active_count);
    if (access->shape == QPROF_SHAPE_PACKED)
        active = low_bits((unsigned)active_count);
    while (active) {
        unsigned lane = (unsigned)__builtin_ctzll(active), run = 1;
        uint64_t offset = (uint64_t)lane * access->lane_bytes;
        if (access->shape == QPROF_SHAPE_GATHERED)
            offset = (uint64_t)gather_index(access, values + 2, lane) * access->address.scale;
        else
            run = active == UINT64_MAX ? 64 : (unsigned)__builtin_ctzll(~(active >> lane));
        stage(thread, values[1] + offset, access->type | (run * access->lane_bytes - 1), owner);
        if (lanes->record.block->watched)
            see_access(thread, values[1] + offset, (uint64_t)run * access->lane_bytes, access->type);
        active &= ~low_bits(lane + run);
    }
}

static bool is_active(const struct qprof_predicated_record *record, const uint64_t *predicate, unsigned lane)
{
    unsigned bit = lane << record->lane_shift;

    return predicate[bit / 64] >> bit % 64 & 1;
}

static unsigned count_active(const struct qprof_predicated_record *record, const uint64_t *predicate)
{
    uint64_t first_bits = UINT64_MAX / low_bits(1U << record->lane_shift);
    unsigned count = 0;

    for (unsigned bit = 0; bit < record->bit_count; bit += 64)
        count += (unsigned)__builtin_popcountll(predicate[bit / 64] & first_bits &
                                                low_bits(record->bit_count - bit));
    return count;
}

static void stage_run(struct qprof_thread *thread, const struct qprof_predicated_record *record,
                      uint64_t address, unsigned bytes)
{
    for (unsigned done = 0; done < bytes; done += QPROF_LINE_BYTES)
        stage(thread, address + done, record->access.type | (MIN(bytes - done, QPROF_LINE_BYTES) - 1),
              owner_of(thread, &record->record));
    if (record->record.block->watched)
        see_access(thread, address, bytes, record->access.type);
}

static void expand_predicated(struct qprof_thread *thread, const struct qprof_predicated_record *record,
                              const uint64_t *predicate)
{
    const struct qprof_access *access = &record->access;
    const uint64_t *values = predicate + (record->bit_count + 63) / 64;
    unsigned active = count_active(record, predicate);

    if (record->record.tally)
        count_work(thread, record->record.tally, active);
    for (unsigned lane = 0, run; lane < access->lanes; lane += run) {
        uint64_t offset = (uint64_t)lane * access->lane_bytes;
        run = 1;
        if (!is_active(record, predicate, lane))
            continue;
        if (access->shape == QPROF_SHAPE_GATHERED)
            offset = (uint64_t)gather_index(access, values + 1, lane) * access->address.scale;
        else if (active == access->lanes)
            run = active;
        else
            while (lane + run < access->lanes && is_active(record, predicate, lane + run))
                run++;
        stage_run(thread, record, values[0] + offset, run * access->lane_bytes);
    }
}

static void expand_watched(struct qprof_thread *thread, const struct qprof_watched_record *watched,
                           const uint64_t *entries)
{
    const uint8_t *kinds = thread->buffer.kind + (entries - thread->buffer.address);

    if (thread->stretches.watching)
        qprof_stretch_block(thread, watched);
    for (unsigned at = 1; at < watched->record.entries;) {
        const struct qprof_record *record = kinds[at] == QPROF_KIND_RECORD ? (const void *)entries[at] : NULL;
        thread->stretches.offset = watched->offsets[at];
        if (!record) {
            see_access(thread, entries[at], (kinds[at] & QPROF_ACCESS_SIZE_MASK) + 1U,
                       kinds[at] & QPROF_ACCESS_TYPE_MASK);
            struct qprof_usual_entry usual = watched->usual[at];
            if (usual.bytes)
                stage(thread, entries[at] + (uint64_t)usual.offset, usual.type | (usual.bytes - 1),
                      owner_of(thread, &watched->record));
        } else if (record->type == QPROF_RECORD_STRING) {
            expand_string(thread, (const struct qprof_string_record *)record, entries + at + 1);
        } else if (record->type == QPROF_RECORD_PREDICATED) {
            expand_predicated(thread, (const struct qprof_predicated_record *)record, entries + at + 1);
        } else {
            expand_lanes(thread, (const struct qprof_lanes_record *)record, entries + at + 1);
        }
        at += record ? record->entries : 1;
    }
}

static void expand(struct qprof_thread *thread, struct qprof_record *record, const uint64_t *values)
{
    switch (record->type) {
    case QPROF_RECORD_AFFINE_LOOP:
        expand_affine_loop(thread, (struct qprof_affine_loop_record *)record, values);
        break;
    case QPROF_RECORD_STRING:
        expand_string(thread, (struct qprof_string_record *)record, values);
        break;
    case QPROF_RECORD_LANES:
        expand_lanes(thread, (struct qprof_lanes_record *)record, values);
        break;
    case QPROF_RECORD_PREDICATED:
        expand_predicated(thread, (struct qprof_predicated_record *)record, values);
        break;
    case QPROF_RECORD_WATCHED:
        expand_watched(thread, (struct qprof_watched_record *)record, values - 1);
        break;
    }
}

static void pass_on(struct qprof_thread *thread, size_t from, size_t to, const struct qprof_record *next)
{
    if (to - from < WORTH_A_BATCH && next && next->type != QPROF_RECORD_AFFINE_LOOP &&
        next->type != QPROF_RECORD_STRING) {
        for (size_t i = from; i < to; i++)
            stage(thread, thread->buffer.address[i], thread->buffer.kind[i], thread->buffer.owner[i]);
    } else {
        flush_staged(thread);
        model_batch(thread, thread->buffer.address + from, thread->buffer.kind + from,
                    thread->buffer.owner + from, to - from);
    }
}

void qprof_reset_buffer(struct qprof_thread *thread, unsigned room)
{
    if (thread->totals.traffic_by_owner)
        memset(thread->buffer.owner + thread->buffer.start, 0,
               (thread->buffer.cursor - thread->buffer.start) * sizeof thread->buffer.owner[0]);
    thread->buffer.start = thread->buffer.cursor = BUFFER_LIMIT - room;
}

void qprof_drain(struct qprof_thread *thread)
{
    qprof_zero_reads_renew(&thread->zero_reads);
    if (thread->arrays && thread->core) /* or nobody will read why */
        qprof_core_explain_misses(thread->core, charge_misses, qprof_profile_region_of(thread));
    if (thread->arrays)
        thread->arrays->region = qprof_profile_region_of(thread);
    bool has_paths = qprof_counts_paths();
    for (size_t at = thread->buffer.start; at < thread->buffer.cursor;) {
        const uint8_t *found =
            memchr(thread->buffer.kind + at, QPROF_KIND_RECORD, thread->buffer.cursor - at);
        size_t end = found ? (size_t)(found - thread->buffer.kind) : thread->buffer.cursor;
        struct qprof_record *record = found ? (struct qprof_record *)thread->buffer.address[end] : NULL;
        pass_on(thread, at, end, record);
        if (record && has_paths)
            thread->paths.record_owner = thread->buffer.owner[end];
        if (record)
            expand(thread, record, thread->buffer.address + end + 1);
        at = end + (record ? record->entries : 0);
    }
    flush_staged(thread);
    qprof_reset_buffer(thread, BUFFER_LIMIT);
}
