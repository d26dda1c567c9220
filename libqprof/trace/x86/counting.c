/* What a counts-only translation has in place of probes: see runtime/countdown.h. */
#include "trace/runtime/tally.h"
#include "trace/x86/parts.h"

static struct qprof_memory counter_of(uint32_t tally)
{
    return qprof_field(QPROF_AT(counter) + 8 * (int32_t)tally);
}

static struct qprof_memory plus_cursor(const struct qprof_translation *translation)
{
    return (struct qprof_memory){
        .base = translation->borrowed.scratch, .index = translation->borrowed.cursor, .scale = 1};
}

/* The flags may be in use, so it subtracts by inverting: a - b is ~(~a + b). */
void qprof_open_trips(struct qprof_translation *translation)
{
    enum {
        NOT = 2 /* takes the register's place in QPROF_UNARY */
    };
    int scratch = translation->borrowed.scratch;
    uint8_t **hot = &translation->hot;

    qprof_add_trips_to_path(translation, hot, true);
    qprof_emit(hot, QPROF_LOAD, scratch, counter_of(translation->block->tally));
    qprof_emit_registers(hot, QPROF_UNARY, NOT, scratch);
    qprof_emit(hot, QPROF_LEA, scratch, plus_cursor(translation));
    qprof_emit_registers(hot, QPROF_UNARY, NOT, scratch);
    qprof_emit(hot, QPROF_STORE, scratch, qprof_field(QPROF_AT(countdown.base)));
}

void qprof_close_trips(struct qprof_translation *translation, uint8_t **at)
{
    int scratch = translation->borrowed.scratch;

    qprof_emit(at, QPROF_LOAD, scratch, qprof_field(QPROF_AT(countdown.base)));
    qprof_emit(at, QPROF_LEA, scratch, plus_cursor(translation));
    qprof_emit(at, QPROF_STORE, scratch, counter_of(translation->block->tally));
    qprof_add_trips_to_path(translation, at, false);
}

/* Returns a register to compute in, and frees the flags, until end_arithmetic(). */
static int start_arithmetic(struct qprof_translation *translation, bool keeps_flags)
{
    if (!keeps_flags)
        return qprof_scratch(translation);
    qprof_save_flags(&translation->hot);
    qprof_emit(&translation->hot, QPROF_STORE, QPROF_RAX, qprof_field(THREAD_SPILL_FLAGS));
    return QPROF_RAX;
}

static void end_arithmetic(struct qprof_translation *translation, bool keeps_flags)
{
    if (!keeps_flags)
        return;
    qprof_emit(&translation->hot, QPROF_LOAD, QPROF_RAX, qprof_field(THREAD_SPILL_FLAGS));
    qprof_restore_flags(&translation->hot);
}

static void shift_left(uint8_t **at, int reg, unsigned bits)
{
    enum {
        LEFT = 4 /* takes the register's place in QPROF_SHIFT */
    };
    qprof_emit_registers(at, QPROF_SHIFT, LEFT, reg);
    QPROF_EMIT(at, (uint8_t)bits);
}

static void count_lanes(struct qprof_translation *translation, int reg, unsigned lanes, unsigned lane_bytes,
                        uint32_t tally)
{
    uint8_t **hot = &translation->hot;

    qprof_emit_mask_bits(hot, reg, translation->source->steps[translation->step].encoding->mask, lanes,
                         lane_bytes);
    shift_left(hot, reg, 64 - lanes);
    QPROF_EMIT(hot, 0xf3);
    qprof_emit_registers(hot, QPROF_COUNT_BITS, reg, reg);
    qprof_emit(hot, QPROF_ADD_TO, reg, counter_of(tally));
}

void qprof_count_before(struct qprof_translation *translation)
{
    const struct qprof_step *step = &translation->source->steps[translation->step];
    const struct qprof_access *access = qprof_masked_access(step);

    if (qprof_repeats(step))
        qprof_emit(&translation->hot, QPROF_STORE, QPROF_RCX, qprof_field(THREAD_SPILL));
    if (!step->needs_record || qprof_repeats(step))
        return;
    bool keeps_flags = qprof_needs_flags(translation->source, translation->step);
    int reg = start_arithmetic(translation, keeps_flags);
    if (access)
        count_lanes(translation, reg, access->lanes, access->lane_bytes,
                    qprof_lane_tally(translation->block, access, 1));
    if (step->instruction.flops.lanes)
        count_lanes(translation, reg, step->instruction.flops.lanes, access ? access->lane_bytes : 0,
                    qprof_flops_tally(translation->block, step->instruction.flops));
    end_arithmetic(translation, keeps_flags);
}

/* A string's steps count as work too, or a program that only copies would never come back. */
void qprof_count_after(struct qprof_translation *translation)
{
    enum {
        RIGHT = 5 /* takes the register's place in QPROF_SHIFT */
    };
    const struct qprof_step *step = &translation->source->steps[translation->step];
    const struct qprof_instruction *instruction = &step->instruction;
    uint8_t **hot = &translation->hot;

    if (!qprof_repeats(step))
        return;
    bool keeps_flags = qprof_needs_flags(translation->source, translation->step + 1);
    int reg = start_arithmetic(translation, keeps_flags), cursor = translation->borrowed.cursor;
    qprof_emit(hot, QPROF_LOAD, reg, qprof_field(THREAD_SPILL));
    qprof_emit_registers(hot, QPROF_SUBTRACT, reg, QPROF_RCX);
    qprof_emit(
        hot, QPROF_ADD_TO, reg,
        counter_of(qprof_lane_tally(translation->block, instruction->access, instruction->access_count)));
    qprof_emit_registers(hot, QPROF_SHIFT, RIGHT, reg);
    QPROF_EMIT(hot, (uint8_t)(3 - __builtin_ctz(instruction->access[0].lane_bytes)));
    qprof_emit_registers(hot, QPROF_ADD_TO, reg, cursor);
    end_arithmetic(translation, keeps_flags);
}
