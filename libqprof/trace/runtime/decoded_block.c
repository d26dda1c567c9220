#include "trace/runtime/decoded_block.h"

#include <string.h>

#include "trace/runtime/arena.h"
#include "trace/runtime/countdown.h"
#include "trace/runtime/process.h"

bool qprof_needs_flags(const struct qprof_decoded_block *source, unsigned step)
{
    unsigned original = qprof_architecture.all_flags;

    for (unsigned i = step; i < source->step_count && original; i++) {
        const struct qprof_flag_use *flags = &source->steps[i].instruction.flags;
        if (flags->read & original)
            return true;
        original &= ~flags->overwritten;
    }
    return original != 0;
}

int32_t qprof_work_of_block(const struct qprof_decoded_block *source)
{
    return (int32_t)qprof_work_of(source->step_count, source->cost.value[QPROF_TRACE_L1_BYTES]);
}

/* Accesses in a row that span at most a line's width touch the same lines as one access of that span. */
static bool absorb(struct qprof_probe *earlier, const struct qprof_probe *probe)
{
    int64_t distance = (int64_t)(probe->address.constant - earlier->address.constant);

    if (distance <= -QPROF_LINE_BYTES || distance >= QPROF_LINE_BYTES || probe->type == QPROF_ACCESS_STREAM ||
        !qprof_linear_parallel(&earlier->address, &probe->address))
        return false;
    if (distance == 0 && probe->bytes == earlier->bytes && earlier->type == QPROF_ACCESS_LOAD &&
        probe->type == QPROF_ACCESS_STORE) {
        earlier->type = QPROF_ACCESS_UPDATE;
        return true;
    }
    int64_t low = distance < 0 ? distance : 0;
    int64_t high = distance + probe->bytes > earlier->bytes ? distance + probe->bytes : earlier->bytes;
    if (probe->type != earlier->type || high - low > QPROF_LINE_BYTES)
        return false;
    earlier->address.constant += (uint64_t)low;
    earlier->offset += (int32_t)low;
    earlier->bytes = (uint16_t)(high - low);
    return true;
}

static void plan_probes(struct qprof_decoded_block *source, struct qprof_step *step)
{
    step->needs_record = step->instruction.masked && step->instruction.flops.lanes > 0;
    for (unsigned i = 0; i < step->instruction.access_count; i++) {
        const struct qprof_access *access = &step->instruction.access[i];
        struct qprof_probe *probe = &step->probe[i];
        *probe = (struct qprof_probe){qprof_address_of(&source->values, access), 0, access->lane_bytes,
                                      access->lane_bytes * (access->type == QPROF_ACCESS_UPDATE ? 2 : 1),
                                      access->type};
        if (access->shape != QPROF_SHAPE_WHOLE) {
            step->needs_record = true;
            probe->bytes = 0;
            source->latest_probe = NULL;
        } else if (source->latest_probe && absorb(source->latest_probe, probe)) {
            source->latest_probe->l1_bytes += probe->l1_bytes;
            probe->bytes = 0;
        } else {
            source->latest_probe = probe;
        }
    }
}

const uint16_t *qprof_probe_bytes(const struct qprof_decoded_block *source, uint32_t *count)
{
    uint16_t bytes[QPROF_MAX_STEPS * QPROF_MAX_ACCESSES];
    bool has_record = false;

    *count = 0;
    for (const struct qprof_step *step = source->steps; step < source->steps + source->step_count; step++) {
        has_record |= step->needs_record;
        for (unsigned i = 0; i < step->instruction.access_count; i++)
            if (step->probe[i].bytes)
                bytes[(*count)++] = step->probe[i].l1_bytes;
    }
    *count = has_record ? 0 : *count;
    return qprof_arena_copy(bytes, *count * sizeof bytes[0]);
}

void qprof_start_decoded_block(struct qprof_decoded_block *source, uint64_t pc)
{
    memset(source, 0, offsetof(struct qprof_decoded_block, values));
    source->pc = source->end = pc;
    source->step_count = 0;
    qprof_values_start(&source->values);
}

bool qprof_add_step(struct qprof_decoded_block *source)
{
    struct qprof_step *step = &source->steps[source->step_count++];
    const struct qprof_instruction *instruction = &step->instruction;
    bool reads_timestamp = instruction->service == QPROF_SERVICE_TIMESTAMP;
    bool varies = reads_timestamp || instruction->service == QPROF_SERVICE_RANDOM_NUMBER;

    plan_probes(source, step);
    qprof_count_instruction(&source->cost, instruction);
    step->written = qprof_values_step(&source->values, instruction);
    step->used = step->written | (uint32_t)(instruction->reads | instruction->address_reads);
    source->varies |= varies;
    source->ends_in_timestamp = qprof_process.recount && reads_timestamp;
    source->end += instruction->length;
    source->ending = instruction->flow;
    source->target = instruction->target;
    return instruction->flow == QPROF_FLOW_NEXT && (instruction->service == QPROF_SERVICE_NONE || varies) &&
           !source->ends_in_timestamp && source->step_count < QPROF_MAX_STEPS &&
           source->end - source->pc <= QPROF_LONGEST_BLOCK;
}
