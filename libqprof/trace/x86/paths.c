/* The code that follows call paths and allocations: see runtime/paths.h and runtime/allocations.h. */
#include "trace/runtime/tally.h"
#include "trace/x86/parts.h"

enum {
    JRCXZ = 0xe3,
    SHORT_JUMP = 0xeb,
};

#define SLOT(translation, reg, field) slot_field(translation, reg, offsetof(struct qprof_path_slot, field))

static struct qprof_memory slot_field(const struct qprof_translation *translation, int row, size_t offset)
{
    return qprof_element(QPROF_AT(path_slots) +
                             (int32_t)(translation->block->tally * sizeof(struct qprof_path_slot) + offset),
                         row, 1);
}

static struct qprof_memory sum_of(int one, int other, int32_t constant)
{
    return (struct qprof_memory){.base = one, .index = other, .scale = 1, .displacement = constant};
}

static void count_keeping_flags(struct qprof_translation *translation, int row, const uint8_t *stub,
                                bool counts)
{
    uint8_t **hot = &translation->hot;

    qprof_emit(hot, QPROF_STORE, QPROF_RCX, qprof_field(THREAD_SPILL));
    qprof_emit(hot, QPROF_LOAD32, QPROF_RCX, SLOT(translation, row, negated_row));
    qprof_emit(hot, QPROF_LEA32, QPROF_RCX, sum_of(QPROF_RCX, row, 0));
    uint8_t *is_own = qprof_emit_skip(hot, JRCXZ);
    qprof_emit_jump(hot, QPROF_ALWAYS, stub);
    qprof_land(is_own, *hot);
    if (counts) {
        qprof_emit(hot, QPROF_LOAD, QPROF_RCX, SLOT(translation, row, executions));
        qprof_emit(hot, QPROF_LEA, QPROF_RCX, qprof_at(QPROF_RCX, 1));
        qprof_emit(hot, QPROF_STORE, QPROF_RCX, SLOT(translation, row, executions));
    }
    qprof_emit(hot, QPROF_LOAD, QPROF_RCX, qprof_field(THREAD_SPILL));
}

void qprof_check_path_slot(struct qprof_translation *translation, bool counts)
{
    const struct qprof_decoded_block *source = translation->source;
    const uint8_t *stub = translation->cold;
    int row = translation->borrowed.scratch;
    uint8_t **hot = &translation->hot;

    if (source->needs_flags)
        qprof_emit(&translation->cold, QPROF_LOAD, QPROF_RCX, qprof_field(THREAD_SPILL));
    qprof_emit_reborrow(&translation->cold, translation->borrowed, qprof_home);
    qprof_new_exit(translation, QPROF_EXIT_PATH, source->pc);

    qprof_emit(hot, QPROF_LOAD32, row, qprof_field(QPROF_AT(paths.row)));
    if (source->needs_flags) {
        count_keeping_flags(translation, row, stub, counts);
        return;
    }
    qprof_emit(hot, QPROF_COMPARE32, row, SLOT(translation, row, row));
    qprof_emit_jump(hot, QPROF_NOT_EQUAL, stub);
    if (counts)
        qprof_emit_increment(hot, SLOT(translation, row, executions));
}

static void invert_rcx(uint8_t **at)
{
    QPROF_EMIT(at, 0x48, 0xf7, 0xd1);
}

/* The flags may be in use, so it subtracts by inverting: a - b is ~(~a + b). */
void qprof_add_trips_to_path(struct qprof_translation *translation, uint8_t **at, bool subtracts)
{
    int row = translation->borrowed.scratch;

    if (!translation->has_path_slot)
        return;
    qprof_emit(at, QPROF_STORE, QPROF_RCX, qprof_field(THREAD_SPILL));
    qprof_emit(at, QPROF_LOAD32, row, qprof_field(QPROF_AT(paths.row)));
    qprof_emit(at, QPROF_LOAD, QPROF_RCX, SLOT(translation, row, executions));
    if (subtracts)
        invert_rcx(at);
    qprof_emit(at, QPROF_LEA, QPROF_RCX, sum_of(QPROF_RCX, translation->borrowed.cursor, 0));
    if (subtracts)
        invert_rcx(at);
    qprof_emit(at, QPROF_STORE, QPROF_RCX, SLOT(translation, row, executions));
    qprof_emit(at, QPROF_LOAD, QPROF_RCX, qprof_field(THREAD_SPILL));
}

void qprof_store_path_owner(struct qprof_translation *translation)
{
    int scratch = qprof_scratch(translation);

    qprof_emit(&translation->hot, QPROF_LOAD32, scratch, qprof_field(QPROF_AT(paths.row)));
    qprof_emit(&translation->hot, QPROF_LOAD32, scratch, SLOT(translation, scratch, owner));
    qprof_emit(&translation->hot, QPROF_STORE32, scratch,
               qprof_element(QPROF_AT(buffer.owner) + 4 * (int32_t)translation->entries,
                             translation->borrowed.cursor, 4));
}

void qprof_push_call(struct qprof_translation *translation)
{
    int scratch = qprof_scratch(translation);
    uint8_t **hot = &translation->hot;

    qprof_emit(hot, QPROF_STORE, QPROF_RCX, qprof_field(THREAD_SPILL));
    qprof_emit(hot, QPROF_LOAD32, scratch, qprof_field(QPROF_AT(paths.depth)));
    qprof_emit_registers(hot, QPROF_LOAD16, QPROF_RCX, scratch);
    qprof_emit(hot, QPROF_LEA32, scratch, qprof_at(scratch, 1));
    qprof_emit(hot, QPROF_STORE32, scratch, qprof_field(QPROF_AT(paths.depth)));
    qprof_emit(hot, QPROF_STORE, QPROF_RSP, qprof_element(QPROF_AT(paths.marks), QPROF_RCX, 8));
    qprof_emit(hot, QPROF_LOAD32, scratch, qprof_field(QPROF_AT(paths.row)));
    qprof_emit(hot, QPROF_STORE32, scratch, qprof_element(QPROF_AT(paths.rows), QPROF_RCX, 4));
    qprof_emit(hot, QPROF_LOAD, QPROF_RCX, qprof_field(THREAD_SPILL));

    if (translation->has_path_slot)
        qprof_emit(hot, QPROF_LOAD, scratch, SLOT(translation, scratch, callee_row));
    else if (qprof_may_call_body(translation))
        qprof_emit(hot, QPROF_LOAD, scratch, qprof_field(QPROF_AT(paths.body_row)));
    else
        return;
    qprof_emit(hot, QPROF_LOAD32, scratch, qprof_at(scratch, 0));
    qprof_emit(hot, QPROF_STORE32, scratch, qprof_field(QPROF_AT(paths.row)));
}

void qprof_pop_call(struct qprof_translation *translation)
{
    int scratch = qprof_scratch(translation);
    uint8_t **hot = &translation->hot;

    qprof_emit(hot, QPROF_STORE, QPROF_RCX, qprof_field(THREAD_SPILL));
    qprof_emit(hot, QPROF_LOAD32, scratch, qprof_field(QPROF_AT(paths.depth)));
    qprof_emit(hot, QPROF_LEA32, scratch, qprof_at(scratch, -1));
    qprof_emit_registers(hot, QPROF_LOAD16, QPROF_RCX, scratch);
    qprof_emit(hot, QPROF_LOAD, QPROF_RCX, qprof_element(QPROF_AT(paths.marks), QPROF_RCX, 8));
    invert_rcx(hot);
    qprof_emit(hot, QPROF_LEA, QPROF_RCX, sum_of(QPROF_RSP, QPROF_RCX, 1 + sizeof(uint64_t)));
    uint8_t *matches = qprof_emit_skip(hot, JRCXZ), *done = qprof_emit_skip(hot, SHORT_JUMP);
    qprof_land(matches, *hot);
    qprof_emit(hot, QPROF_STORE32, scratch, qprof_field(QPROF_AT(paths.depth)));
    qprof_emit_registers(hot, QPROF_LOAD16, QPROF_RCX, scratch);
    qprof_emit(hot, QPROF_LOAD32, scratch, qprof_element(QPROF_AT(paths.rows), QPROF_RCX, 4));
    qprof_emit(hot, QPROF_STORE32, scratch, qprof_field(QPROF_AT(paths.row)));
    qprof_land(done, *hot);
    qprof_emit(hot, QPROF_LOAD, QPROF_RCX, qprof_field(THREAD_SPILL));
}

/* The flags are free at the start of a function. */
void qprof_count_down_allocation(struct qprof_translation *translation)
{
    static const int arguments[] = {QPROF_RDI, QPROF_RSI, QPROF_RDX};
    const struct qprof_allocator *allocator = translation->block->allocator;
    uint8_t **hot = &translation->hot;

    if (!allocator)
        return;
    qprof_emit_registers(hot, QPROF_LOAD, QPROF_HOME_SCRATCH, arguments[allocator->size]);
    if (allocator->is_array)
        qprof_emit_registers(hot, QPROF_MULTIPLY, QPROF_HOME_SCRATCH, arguments[0]);
    qprof_emit(hot, QPROF_SUBTRACT_FROM, QPROF_HOME_SCRATCH, qprof_field(QPROF_AT(allocations.countdown)));
    qprof_emit_jump(hot, QPROF_BELOW,
                    qprof_new_exit(translation, QPROF_EXIT_ALLOCATION, translation->block->pc)->stub);
}
