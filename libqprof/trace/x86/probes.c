/* The code that writes accesses and records to the thread's buffer. */
#include <string.h>

#include "trace/runtime/process.h"
#include "trace/runtime/tally.h"
#include "trace/x86/translation.h"

static struct qprof_memory entry_at(const struct qprof_translation *translation, unsigned entry)
{
    return qprof_element(QPROF_AT(buffer.address) + 8 * (int32_t)entry, translation->borrowed.cursor, 8);
}

static void store_at(struct qprof_translation *translation, unsigned entry, int reg)
{
    qprof_emit(&translation->hot, QPROF_STORE, reg, entry_at(translation, entry));
}

static unsigned reserve_values(struct qprof_translation *translation, unsigned count)
{
    memset(translation->has_kind + translation->entries, false, count);
    translation->entries += count;
    return translation->entries - count;
}

static void store_value(struct qprof_translation *translation, int reg)
{
    store_at(translation, reserve_values(translation, 1), reg);
}

static void store_entry(struct qprof_translation *translation, int reg, uint8_t kind)
{
    translation->kind[translation->entries] = kind;
    translation->has_kind[translation->entries] = true;
    translation->offset[translation->entries] =
        (uint16_t)(translation->source->steps[translation->step].instruction.address -
                   translation->source->pc);
    store_at(translation, translation->entries++, reg);
}

static void add_thread_pointer(struct qprof_translation *translation, struct qprof_memory *memory,
                               int scratch)
{
    struct qprof_memory thread_pointer = qprof_at(QPROF_REG_NONE, 0);

    if (memory->base == scratch) /* an offset of over 2 GiB, which no compiler makes */
        return;
    thread_pointer.segment = QPROF_FS;
    qprof_emit(&translation->hot, QPROF_LOAD, scratch, thread_pointer);
    if (memory->base != QPROF_REG_NONE)
        qprof_emit(&translation->hot, QPROF_LEA, scratch,
                   (struct qprof_memory){.base = memory->base, .index = scratch, .scale = 1});
    memory->base = scratch;
    memory->narrow = false;
}

/* A register that holds the access's address plus `offset`. */
static int address_register(struct qprof_translation *translation, const struct qprof_access *access,
                            int32_t offset)
{
    struct qprof_memory memory = qprof_operand_of(translation, access, offset);

    if (memory.base != QPROF_REG_NONE && memory.index == QPROF_REG_NONE && memory.displacement == 0 &&
        !memory.segment && !memory.narrow)
        return memory.base;
    int scratch = qprof_scratch(translation);
    if (memory.segment)
        add_thread_pointer(translation, &memory, scratch);
    memory.segment = 0;
    qprof_emit(&translation->hot, QPROF_LEA, scratch, memory);
    return scratch;
}

static void set_owner(struct qprof_translation *translation)
{
    if (translation->has_path_slot && !translation->owner_is_set)
        qprof_store_path_owner(translation);
    else if (qprof_process.profiles_blocks && !translation->owner_is_set)
        qprof_emit_store32(&translation->hot,
                           qprof_element(QPROF_AT(buffer.owner) + 4 * (int32_t)translation->entries,
                                         translation->borrowed.cursor, 4),
                           translation->block->tally);
    translation->owner_is_set = true;
}

/* Only XSAVE and its like are wider than a line. */
static void probe_whole(struct qprof_translation *translation, const struct qprof_access *access,
                        const struct qprof_probe *usual)
{
    const struct qprof_probe apart = {.bytes = access->shape == QPROF_SHAPE_WHOLE ? access->lane_bytes : 0,
                                      .type = access->type};
    const struct qprof_probe *probe = translation->block->watched ? &apart : usual;

    for (int32_t done = 0; done < probe->bytes; done += QPROF_LINE_BYTES) {
        int32_t bytes = probe->bytes - done < QPROF_LINE_BYTES ? probe->bytes - done : QPROF_LINE_BYTES;
        translation->usual[translation->entries] = (struct qprof_usual_entry){
            (int8_t)usual->offset, (uint8_t)(usual->bytes > QPROF_LINE_BYTES ? bytes : usual->bytes),
            usual->type};
        set_owner(translation);
        store_entry(translation, address_register(translation, access, probe->offset + done),
                    probe->type | (bytes - 1));
    }
}

static void start_record(struct qprof_translation *translation, struct qprof_record *record)
{
    int scratch = qprof_scratch(translation);

    record->block = translation->block;
    if (translation->has_path_slot)
        qprof_store_path_owner(translation);
    qprof_emit_constant(&translation->hot, scratch, (uint64_t)record);
    store_entry(translation, scratch, QPROF_KIND_RECORD);
    translation->owner_is_set = false;
}

/* Save rcx and the pointers, in the slots for before (0) or after (1) the instruction. */
static void store_string_registers(struct qprof_translation *translation, const struct qprof_step *step,
                                   unsigned after)
{
    unsigned first = translation->entries - 2 * (1 + step->instruction.access_count) + after;

    store_at(translation, first, QPROF_RCX);
    for (unsigned i = 0; i < step->instruction.access_count; i++)
        store_at(translation, first + 2 + 2 * i, step->instruction.access[i].address.base);
}

static void probe_string(struct qprof_translation *translation, const struct qprof_step *step)
{
    struct qprof_string_record *string = qprof_arena_take(sizeof *string);
    unsigned values = 2 * (1 + step->instruction.access_count);

    *string = (struct qprof_string_record){
        .record = {QPROF_RECORD_STRING, 1 + values,
                   qprof_lane_tally(translation->block, step->instruction.access,
                                    step->instruction.access_count),
                   NULL},
        .access_count = step->instruction.access_count,
        .step_bytes = step->instruction.access[0].lane_bytes,
        .type = {step->instruction.access[0].type, step->instruction.access[1].type},
    };
    start_record(translation, &string->record);
    reserve_values(translation, values);
    store_string_registers(translation, step, 0);
}

static void probe_lanes(struct qprof_translation *translation, const struct qprof_step *step)
{
    struct qprof_lanes_record *lanes = qprof_arena_take(sizeof *lanes);
    const struct qprof_access *access = &lanes->access;
    bool in_memory = qprof_masked_access(step) != NULL;
    unsigned first = translation->entries;

    lanes->access = in_memory ? step->instruction.access[0] : (struct qprof_access){0};
    lanes->record = (struct qprof_record){.type = QPROF_RECORD_LANES,
                                          .tally = qprof_lane_tally(translation->block, access, in_memory)};
    lanes->flop_lanes = step->instruction.flops.lanes;
    lanes->flops_tally = qprof_flops_tally(translation->block, step->instruction.flops);
    start_record(translation, &lanes->record);
    qprof_emit_mask_bits(&translation->hot, translation->borrowed.scratch, step->encoding->mask,
                         in_memory ? access->lanes : lanes->flop_lanes, access->lane_bytes);
    store_value(translation, translation->borrowed.scratch);
    if (in_memory)
        store_value(translation, address_register(translation, access, 0));
    if (access->shape == QPROF_SHAPE_GATHERED) {
        ZydisRegister indices = step->encoding->indices;
        unsigned entry = reserve_values(translation, qprof_register_bytes(indices) / 8);
        qprof_emit_store_vector(&translation->hot, entry_at(translation, entry), indices);
    }
    lanes->record.entries = translation->entries - first;
}

bool qprof_probe_before(struct qprof_translation *translation)
{
    const struct qprof_step *step = &translation->source->steps[translation->step];
    const struct qprof_probe *probe = &step->probe[0];

    for (unsigned i = 0; i < step->instruction.access_count; i++)
        probe_whole(translation, &step->instruction.access[i], &step->probe[i]);
    if (qprof_repeats(step))
        probe_string(translation, step);
    else if (step->needs_record)
        probe_lanes(translation, step);
    return !translation->block->watched && step->instruction.access_count == 1 && !step->needs_record &&
           probe->offset == 0 && probe->bytes > 0 && probe->bytes <= QPROF_LINE_BYTES &&
           step->instruction.access[0].address.pc_relative &&
           !step->instruction.access[0].address.thread_relative;
}

void qprof_probe_after(struct qprof_translation *translation)
{
    const struct qprof_step *step = &translation->source->steps[translation->step];

    if (qprof_repeats(step))
        store_string_registers(translation, step, 1);
}

/* A register that holds the program's value of `reg`, with the home registers borrowed. */
static int program_register(struct qprof_translation *translation, int reg)
{
    if (reg != QPROF_HOME_CURSOR && reg != QPROF_HOME_SCRATCH)
        return reg;
    qprof_emit(&translation->hot, QPROF_LOAD, QPROF_HOME_SCRATCH, qprof_slot(reg));
    return QPROF_HOME_SCRATCH;
}

static int input_register(struct qprof_translation *translation, unsigned symbol)
{
    if (symbol < QPROF_FIRST_LOADED)
        return program_register(translation, (int)symbol);

    const struct qprof_load *load = &translation->source->values.loads[symbol - QPROF_FIRST_LOADED];
    struct qprof_memory place = qprof_at(QPROF_HOME_SCRATCH, 0);
    if (load->base >= 0)
        place = qprof_at(program_register(translation, load->base), (int32_t)load->offset);
    else
        qprof_emit_constant(&translation->hot, QPROF_HOME_SCRATCH, (uint64_t)load->offset);
    place.segment = load->thread_relative ? QPROF_FS : 0;
    qprof_emit(&translation->hot, QPROF_LOAD, QPROF_HOME_SCRATCH, place);
    return QPROF_HOME_SCRATCH;
}

static void store_kinds(struct qprof_translation *translation)
{
    /* Four at a time. What spills past the last entry is overwritten by the next block. */
    for (unsigned entry = 0; entry < translation->entries; entry++) {
        uint32_t kinds;
        if (!translation->has_kind[entry])
            continue;
        memcpy(&kinds, translation->kind + entry, sizeof kinds);
        qprof_emit_store32(
            &translation->hot,
            qprof_element(QPROF_AT(buffer.kind) + (int32_t)entry, translation->borrowed.cursor, 1), kinds);
        entry += sizeof kinds - 1;
    }
}

static void advance_cursor(struct qprof_translation *translation)
{
    int cursor = translation->borrowed.cursor;

    if (translation->entries)
        qprof_emit(&translation->hot, QPROF_LEA, cursor, qprof_at(cursor, (int32_t)translation->entries));
}

void qprof_open_affine_loop(struct qprof_translation *translation, const struct qprof_affine_loop_plan *plan)
{
    plan->record->record.tally = translation->block->tally;
    start_record(translation, &plan->record->record);
    for (unsigned i = 0; i < plan->input_count; i++)
        store_value(translation, input_register(translation, plan->input[i]));
    store_kinds(translation);
}

void qprof_close_affine_loop(struct qprof_translation *translation, const struct qprof_affine_loop_plan *plan)
{
    store_value(translation, program_register(translation, plan->record->counter));
    advance_cursor(translation);
}

struct qprof_watched_record *qprof_open_watched(struct qprof_translation *translation)
{
    struct qprof_watched_record *watched = qprof_arena_take(sizeof *watched);
    enum qprof_flow ending = translation->source->ending;

    watched->record.type = QPROF_RECORD_WATCHED;
    watched->needs_prediction =
        ending == QPROF_FLOW_BRANCH || (qprof_is_indirect(ending) && ending != QPROF_FLOW_RETURN);
    start_record(translation, &watched->record);
    return watched;
}

void qprof_close_watched(struct qprof_translation *translation, struct qprof_watched_record *watched)
{
    watched->record.entries = translation->entries;
    watched->offsets =
        qprof_arena_copy(translation->offset, translation->entries * sizeof translation->offset[0]);
    watched->usual =
        qprof_arena_copy(translation->usual, translation->entries * sizeof translation->usual[0]);
}

void qprof_commit_entries(struct qprof_translation *translation)
{
    store_kinds(translation);
    advance_cursor(translation);
}
