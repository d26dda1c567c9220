/* The code that follows call paths and allocations: see runtime/paths.h and runtime/allocations.h. */
#include "trace/aarch64/parts.h"

#define IN_SLOT(field) ((int32_t)offsetof(struct qprof_path_slot, field))

enum {
    /* A call or a return has the home registers. */
    PATHS = QPROF_HOME_SCRATCH,
    VALUE = QPROF_HOME_SECOND_SCRATCH,
    INDEX = QPROF_HOME_THIRD_SCRATCH,
    DEPTH_BITS = __builtin_ctz(QPROF_PATH_DEPTH),
};

/* Leave the present row in `row`, and the address of the block's slot in `slot`, which may be the same. */
static void find_slot(const struct qprof_translation *translation, uint8_t **at, int row, int slot)
{
    int thread = qprof_thread_register(translation);

    qprof_emit_far_load(at, QPROF_LOAD32, row, thread, QPROF_AT(paths.row));
    qprof_emit_registers(at, QPROF_ADD, slot, thread, row, 0);
    qprof_emit_add(at, slot, slot,
                   QPROF_AT(path_slots) +
                       (int64_t)(translation->block->tally * sizeof(struct qprof_path_slot)));
}

void qprof_check_path_slot(struct qprof_translation *translation, bool counts)
{
    int slot = qprof_scratch(translation, QPROF_SCRATCH),
        row = qprof_scratch(translation, QPROF_SECOND_SCRATCH);
    int value = qprof_scratch(translation, QPROF_THIRD_SCRATCH);
    uint8_t **hot = &translation->hot;

    find_slot(translation, hot, row, slot);
    qprof_emit_transfer(hot, QPROF_LOAD32, value, slot, IN_SLOT(row));
    qprof_emit_registers(hot, QPROF_EXCLUSIVE_OR, value, value, row, 0);
    qprof_leave_if(translation, qprof_opposite(qprof_if_zero(value)), QPROF_EXIT_PATH,
                   translation->source->pc);
    if (!counts)
        return;
    qprof_emit_transfer(hot, QPROF_LOAD, value, slot, IN_SLOT(executions));
    qprof_emit_add(hot, value, value, 1);
    qprof_emit_transfer(hot, QPROF_STORE, value, slot, IN_SLOT(executions));
}

void qprof_add_trips_to_path(struct qprof_translation *translation, uint8_t **at, bool subtracts)
{
    int slot = translation->borrowed.reg[QPROF_SCRATCH],
        value = translation->borrowed.reg[QPROF_SECOND_SCRATCH];

    if (!translation->has_path_slot)
        return;
    find_slot(translation, at, slot, slot);
    qprof_emit_transfer(at, QPROF_LOAD, value, slot, IN_SLOT(executions));
    qprof_emit_registers(at, subtracts ? QPROF_SUBTRACT : QPROF_ADD, value, value,
                         qprof_cursor_register(translation), 0);
    qprof_emit_transfer(at, QPROF_STORE, value, slot, IN_SLOT(executions));
}

void qprof_load_path_owner(struct qprof_translation *translation, int reg)
{
    find_slot(translation, &translation->hot, reg, reg);
    qprof_emit_transfer(&translation->hot, QPROF_LOAD32, reg, reg, IN_SLOT(owner));
}

/* Load or store VALUE in a field of struct qprof_paths that is near its start. */
static void transfer_field(uint8_t **at, enum qprof_transfer transfer, size_t offset)
{
    qprof_emit_transfer(at, transfer, VALUE, PATHS, (int32_t)offset);
}

/* Turn INDEX from a depth into the address of that element of an array, but for the offset returned. */
static int32_t find_element(uint8_t **at, int depth, unsigned shift, size_t array)
{
    qprof_emit_extract(at, INDEX, depth, 0, DEPTH_BITS);
    qprof_emit_registers(at, QPROF_ADD, INDEX, PATHS, INDEX, shift);
    return qprof_emit_reach(at, INDEX, INDEX, (int32_t)array).offset;
}

static int32_t find_at_depth(uint8_t **at, int change, unsigned shift, size_t array)
{
    qprof_emit_transfer(at, QPROF_LOAD32, INDEX, PATHS, offsetof(struct qprof_paths, depth));
    if (change)
        qprof_emit_add(at, INDEX, INDEX, change);
    return find_element(at, INDEX, shift, array);
}

static void change_depth(uint8_t **at, int change)
{
    transfer_field(at, QPROF_LOAD32, offsetof(struct qprof_paths, depth));
    qprof_emit_add(at, VALUE, VALUE, change);
    transfer_field(at, QPROF_STORE32, offsetof(struct qprof_paths, depth));
}

void qprof_push_call(struct qprof_translation *translation)
{
    uint8_t **hot = &translation->hot;

    qprof_emit_add(hot, PATHS, QPROF_HOME_THREAD, QPROF_AT(paths));
    qprof_emit_add(hot, VALUE, QPROF_STACK_REGISTER, 0);
    /* movk, to make what qprof_mark_of_call() does. */
    qprof_emit(hot, 0xf2e00000 | (uint32_t)(uint16_t)translation->source->end << 5 | VALUE);
    qprof_emit_transfer(hot, QPROF_STORE, VALUE, INDEX,
                        find_at_depth(hot, 0, 3, offsetof(struct qprof_paths, marks)));
    transfer_field(hot, QPROF_LOAD32, offsetof(struct qprof_paths, row));
    qprof_emit_transfer(hot, QPROF_STORE32, VALUE, INDEX,
                        find_at_depth(hot, 0, 2, offsetof(struct qprof_paths, rows)));
    change_depth(hot, 1);

    if (translation->has_path_slot) {
        find_slot(translation, hot, VALUE, VALUE);
        qprof_emit_transfer(hot, QPROF_LOAD, VALUE, VALUE, IN_SLOT(callee_row));
    } else if (qprof_may_call_body(translation)) {
        transfer_field(hot, QPROF_LOAD, offsetof(struct qprof_paths, body_row));
    } else {
        return;
    }
    qprof_emit_transfer(hot, QPROF_LOAD32, VALUE, VALUE, 0);
    transfer_field(hot, QPROF_STORE32, offsetof(struct qprof_paths, row));
}

void qprof_pop_call(struct qprof_translation *translation)
{
    uint8_t **hot = &translation->hot;

    qprof_emit_add(hot, PATHS, QPROF_HOME_THREAD, QPROF_AT(paths));
    qprof_emit_transfer(hot, QPROF_LOAD, VALUE, INDEX,
                        find_at_depth(hot, -1, 3, offsetof(struct qprof_paths, marks)));
    qprof_emit_extract(hot, VALUE, VALUE, 0, QPROF_USER_ADDRESS_BITS);
    qprof_emit(hot, 0xcb206000 | VALUE << 16 | QPROF_STACK_REGISTER << 5 | VALUE); /* sub, from sp */
    uint8_t *done = qprof_emit_skip(hot, qprof_opposite(qprof_if_zero(VALUE)));
    change_depth(hot, -1);
    qprof_emit_transfer(hot, QPROF_LOAD32, VALUE, INDEX,
                        find_element(hot, VALUE, 2, offsetof(struct qprof_paths, rows)));
    transfer_field(hot, QPROF_STORE32, offsetof(struct qprof_paths, row));
    qprof_land(done, *hot);
}

/* The flags are free at the start of a function. */
void qprof_count_down_allocation(struct qprof_translation *translation)
{
    const struct qprof_allocator *allocator = translation->block->allocator;
    const uint32_t if_borrowed = 0x54000003; /* b.lo */
    uint8_t **hot = &translation->hot;

    if (!allocator)
        return;
    uint32_t size = allocator->is_array ? INDEX : allocator->size;
    if (allocator->is_array)
        qprof_emit(hot, 0x9b007c00 | allocator->size << 5 | INDEX); /* mul, by x0 */
    qprof_emit_field(translation, QPROF_LOAD, VALUE, QPROF_AT(allocations.countdown));
    qprof_emit(hot, 0xeb000000 | size << 16 | VALUE << 5 | VALUE); /* subs */
    qprof_emit_field(translation, QPROF_STORE, VALUE, QPROF_AT(allocations.countdown));
    qprof_leave_if(translation, if_borrowed, QPROF_EXIT_ALLOCATION, translation->block->pc);
}
