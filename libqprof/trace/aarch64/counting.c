/* Counters, and what a counts-only translation has in place of probes: see runtime/countdown.h. */
#include "trace/aarch64/parts.h"
#include "trace/runtime/tally.h"

static int32_t counter_of(uint32_t tally)
{
    return QPROF_AT(counter) + 8 * (int32_t)tally;
}

void qprof_add_to_counter(struct qprof_translation *translation, uint32_t tally, int reg)
{
    int spare = qprof_scratch(translation, QPROF_SCRATCH),
        sum = qprof_scratch(translation, QPROF_SECOND_SCRATCH);
    uint8_t **hot = &translation->hot;
    struct qprof_place place =
        qprof_emit_reach(hot, spare, qprof_thread_register(translation), counter_of(tally));

    qprof_emit_transfer(hot, QPROF_LOAD, sum, place.base, place.offset);
    if (reg == QPROF_REG_NONE)
        qprof_emit_add(hot, sum, sum, 1);
    else
        qprof_emit_registers(hot, QPROF_ADD, sum, sum, reg, 0);
    qprof_emit_transfer(hot, QPROF_STORE, sum, place.base, place.offset);
}

void qprof_count_execution(struct qprof_translation *translation)
{
    qprof_add_to_counter(translation, translation->block->tally, QPROF_REG_NONE);
}

void qprof_open_trips(struct qprof_translation *translation)
{
    int scratch = translation->borrowed.reg[QPROF_SCRATCH];
    uint8_t **hot = &translation->hot;

    qprof_add_trips_to_path(translation, hot, true);
    qprof_emit_far_load(hot, QPROF_LOAD, scratch, qprof_thread_register(translation),
                        counter_of(translation->block->tally));
    qprof_emit_registers(hot, QPROF_SUBTRACT, scratch, scratch, qprof_cursor_register(translation), 0);
    qprof_emit_field(translation, QPROF_STORE, scratch, QPROF_AT(countdown.base));
}

void qprof_close_trips(struct qprof_translation *translation, uint8_t **at)
{
    const int8_t *reg = translation->borrowed.reg;
    int count = reg[QPROF_SECOND_SCRATCH];

    qprof_emit_transfer(at, QPROF_LOAD, count, reg[QPROF_THREAD], QPROF_AT(countdown.base));
    qprof_emit_registers(at, QPROF_ADD, count, count, reg[QPROF_CURSOR], 0);
    struct qprof_place place =
        qprof_emit_reach(at, reg[QPROF_SCRATCH], reg[QPROF_THREAD], counter_of(translation->block->tally));
    qprof_emit_transfer(at, QPROF_STORE, count, place.base, place.offset);
    qprof_add_trips_to_path(translation, at, false);
}

/* A copy's bytes count as work too, or a program that only copies would never come back. */
static void count_bytes(struct qprof_translation *translation, const struct qprof_step *step)
{
    int size = (int)qprof_bits(step->encoding->word, 9, 5), cursor = qprof_cursor_register(translation);

    qprof_add_to_counter(
        translation,
        qprof_lane_tally(translation->block, step->instruction.access, step->instruction.access_count), size);
    int work = qprof_scratch(translation, QPROF_SCRATCH);
    qprof_emit_extract(&translation->hot, work, size, 3, 61);
    qprof_emit_registers(&translation->hot, QPROF_ADD, cursor, cursor, work, 0);
}

void qprof_count_before(struct qprof_translation *translation)
{
    const struct qprof_step *step = qprof_present_step(translation);

    if (qprof_repeats(step))
        count_bytes(translation, step);
}

void qprof_count_after(struct qprof_translation *translation)
{
    const struct qprof_step *step = qprof_present_step(translation);

    if (step->needs_record && !qprof_repeats(step))
        qprof_count_lanes(translation);
}
