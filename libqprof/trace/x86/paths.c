/* The code that follows call paths and allocations: see runtime/paths.h and runtime/allocations.h. */
#include "trace/runtime/tally.h"
#include "trace/x86/translation.h"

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

static bool ends_in_call(const struct qprof_decoded_block *source)
{
    return source->ending == QPROF_FLOW_CALL || source->ending == QPROF_FLOW_INDIRECT_CALL;
}

/* A jump may be a tail call, which the reader of the profile needs to know of. */
static bool matters_to_paths(const struct qprof_decoded_block *source)
{
    bool matters = source->cost.value[QPROF_TRACE_FLOPS] || source->cost.value[QPROF_TRACE_L1_BYTES] ||
                   (source->ending != QPROF_FLOW_BRANCH && source->ending != QPROF_FLOW_NEXT) ||
                   source->target == source->pc;

    for (unsigned i = 0; i < source->step_count; i++)
        matters |= source->steps[i].needs_record;
    return matters;
}

/* A loop that does not has its trips counted otherwise. */
static bool counts_itself(const struct qprof_translation *translation)
{
    return !translation->block->affine && !translation->counts_trips;
}

static void count_keeping_flags(struct qprof_translation *translation, int row, const uint8_t *stub)
{
    uint8_t **hot = &translation->hot;

    qprof_emit(hot, QPROF_STORE, QPROF_RCX, qprof_field(THREAD_SPILL));
    qprof_emit(hot, QPROF_LOAD32, QPROF_RCX, SLOT(translation, row, negated_row));
    qprof_emit(hot, QPROF_LEA32, QPROF_RCX, sum_of(QPROF_RCX, row, 0));
    uint8_t *is_own = qprof_emit_skip(hot, JRCXZ);
    qprof_emit_jump(hot, QPROF_ALWAYS, stub);
    qprof_land(is_own, *hot);
    if (counts_itself(translation)) {
        qprof_emit(hot, QPROF_LOAD, QPROF_RCX, SLOT(translation, row, executions));
        qprof_emit(hot, QPROF_LEA, QPROF_RCX, qprof_at(QPROF_RCX, 1));
        qprof_emit(hot, QPROF_STORE, QPROF_RCX, SLOT(translation, row, executions));
    }
    qprof_emit(hot, QPROF_LOAD, QPROF_RCX, qprof_field(THREAD_SPILL));
}

void qprof_follow_path(struct qprof_translation *translation)
{
    const struct qprof_decoded_block *source = translation->source;
    const uint8_t *stub = translation->cold;
    int row = translation->borrowed.scratch;
    uint8_t **hot = &translation->hot;

    translation->has_path_slot =
        qprof_counts_paths() && !translation->block->quiet && matters_to_paths(source);
    if (!translation->has_path_slot)
        return;
    translation->block->calls = ends_in_call(source);
    if (source->needs_flags)
        qprof_emit(&translation->cold, QPROF_LOAD, QPROF_RCX, qprof_field(THREAD_SPILL));
    qprof_emit_reborrow(&translation->cold, translation->borrowed, qprof_home);
    qprof_new_exit(translation, QPROF_EXIT_PATH, source->pc);

    qprof_emit(hot, QPROF_LOAD32, row, qprof_field(QPROF_AT(paths.row)));
    if (source->needs_flags) {
        count_keeping_flags(translation, row, stub);
        return;
    }
    qprof_emit(hot, QPROF_COMPARE32, row, SLOT(translation, row, row));
    qprof_emit_jump(hot, QPROF_NOT_EQUAL, stub);
    if (counts_itself(translation))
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

static void push_call(struct qprof_translation *translation)
{
    const struct qprof_block *block = translation->block;
    int scratch = qprof_scratch(translation);
    uint8_t **hot = &translation->hot;

    qprof_emit(hot, QPROF_STORE, QPROF_RCX, qprof_field(THREAD_SPILL));
    qprof_emit(hot, QPROF_LOAD32, scratch, qprof_field(QPROF_AT(paths.depth)));
    qprof_emit_registers(hot, QPROF_LOAD16, QPROF_RCX, scratch);
    qprof_emit(hot, QPROF_LEA32, scratch, qprof_at(scratch, 1));
    qprof_emit(hot, QPROF_STORE32, scratch, qprof_field(QPROF_AT(paths.depth)));
    qprof_emit(hot, QPROF_STORE, QPROF_RSP, qprof_element(QPROF_AT(paths.stack_pointers), QPROF_RCX, 8));
    qprof_emit(hot, QPROF_LOAD32, scratch, qprof_field(QPROF_AT(paths.row)));
    qprof_emit(hot, QPROF_STORE32, scratch, qprof_element(QPROF_AT(paths.rows), QPROF_RCX, 4));
    qprof_emit(hot, QPROF_LOAD, QPROF_RCX, qprof_field(THREAD_SPILL));

    if (translation->has_path_slot)
        qprof_emit(hot, QPROF_LOAD, scratch, SLOT(translation, scratch, callee_row));
    else if (block->role == QPROF_ROLE_RUNTIME && translation->source->ending == QPROF_FLOW_INDIRECT_CALL)
        qprof_emit(hot, QPROF_LOAD, scratch, qprof_field(QPROF_AT(paths.body_row)));
    else
        return;
    qprof_emit(hot, QPROF_LOAD32, scratch, qprof_at(scratch, 0));
    qprof_emit(hot, QPROF_STORE32, scratch, qprof_field(QPROF_AT(paths.row)));
}

/* A return that matches no call, such as a signal handler's, changes nothing. */
static void pop_call(struct qprof_translation *translation)
{
    int scratch = qprof_scratch(translation);
    uint8_t **hot = &translation->hot;

    qprof_emit(hot, QPROF_STORE, QPROF_RCX, qprof_field(THREAD_SPILL));
    qprof_emit(hot, QPROF_LOAD32, scratch, qprof_field(QPROF_AT(paths.depth)));
    qprof_emit(hot, QPROF_LEA32, scratch, qprof_at(scratch, -1));
    qprof_emit_registers(hot, QPROF_LOAD16, QPROF_RCX, scratch);
    qprof_emit(hot, QPROF_LOAD, QPROF_RCX, qprof_element(QPROF_AT(paths.stack_pointers), QPROF_RCX, 8));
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

void qprof_follow_call_or_return(struct qprof_translation *translation)
{
    if (qprof_counts_paths() && ends_in_call(translation->source))
        push_call(translation);
    else if (qprof_counts_paths() && translation->source->ending == QPROF_FLOW_RETURN)
        pop_call(translation);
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
