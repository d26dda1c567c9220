/* The code that writes accesses and records to the thread's buffer. */
#include "trace/runtime/tally.h"
#include "trace/x86/parts.h"

static struct qprof_memory entry_at(const struct qprof_translation *translation, unsigned entry)
{
    return qprof_element(QPROF_AT(buffer.address) + 8 * (int32_t)entry, translation->borrowed.cursor, 8);
}

void qprof_store_at(struct qprof_translation *translation, unsigned entry, int reg)
{
    qprof_emit(&translation->hot, QPROF_STORE, reg, entry_at(translation, entry));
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

int qprof_address_register(struct qprof_translation *translation, const struct qprof_access *access,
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

/* Save rcx and the pointers, in the slots for before (0) or after (1) the instruction. */
static void store_string_registers(struct qprof_translation *translation, const struct qprof_step *step,
                                   unsigned after)
{
    unsigned first = translation->entries - 2 * (1 + step->instruction.access_count) + after;

    qprof_store_at(translation, first, QPROF_RCX);
    for (unsigned i = 0; i < step->instruction.access_count; i++)
        qprof_store_at(translation, first + 2 + 2 * i, step->instruction.access[i].address.base);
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
    qprof_start_record(translation, &lanes->record);
    qprof_emit_mask_bits(&translation->hot, translation->borrowed.scratch, step->encoding->mask,
                         in_memory ? access->lanes : lanes->flop_lanes, access->lane_bytes);
    qprof_store_value(translation, translation->borrowed.scratch);
    if (in_memory)
        qprof_store_value(translation, qprof_address_register(translation, access, 0));
    if (access->shape == QPROF_SHAPE_GATHERED) {
        ZydisRegister indices = step->encoding->indices;
        unsigned entry = qprof_reserve_values(translation, qprof_register_bytes(indices) / 8);
        qprof_emit_store_vector(&translation->hot, entry_at(translation, entry), indices);
    }
    lanes->record.entries = translation->entries - first;
}

bool qprof_probe_before(struct qprof_translation *translation)
{
    const struct qprof_step *step = &translation->source->steps[translation->step];
    const struct qprof_probe *probe = &step->probe[0];

    qprof_probe_whole_accesses(translation);
    if (qprof_repeats(step)) {
        qprof_start_string(translation, step);
        store_string_registers(translation, step, 0);
    } else if (step->needs_record) {
        probe_lanes(translation, step);
    }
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

int qprof_input_register(struct qprof_translation *translation, unsigned symbol)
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

int qprof_counter_register(struct qprof_translation *translation, const struct qprof_affine_loop_record *loop)
{
    return program_register(translation, loop->counter);
}

int qprof_constant_register(struct qprof_translation *translation, uint64_t value)
{
    int scratch = qprof_scratch(translation);

    qprof_emit_constant(&translation->hot, scratch, value);
    return scratch;
}

void qprof_store_owner(struct qprof_translation *translation)
{
    if (translation->has_path_slot)
        qprof_store_path_owner(translation);
    else
        qprof_emit_store32(&translation->hot,
                           qprof_element(QPROF_AT(buffer.owner) + 4 * (int32_t)translation->entries,
                                         translation->borrowed.cursor, 4),
                           translation->block->tally);
}

void qprof_store_kinds(struct qprof_translation *translation, unsigned entry, uint32_t kinds)
{
    qprof_emit_store32(&translation->hot,
                       qprof_element(QPROF_AT(buffer.kind) + (int32_t)entry, translation->borrowed.cursor, 1),
                       kinds);
}

void qprof_advance_cursor(struct qprof_translation *translation, int32_t amount)
{
    int cursor = translation->borrowed.cursor;

    qprof_emit(&translation->hot, QPROF_LEA, cursor, qprof_at(cursor, amount));
}
