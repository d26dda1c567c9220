/* What a block does before the program's instructions. Most blocks set the flags before they read them,
 * so these may change them; for the rest there are longer ways that do not. */
#include <stdlib.h>

#include "trace/x86/parts.h"

enum {
    JRCXZ = 0xe3,
    SHORT_JUMP = 0xeb,
    ALIGNMENT_CHECK_BIT = 18,
};

void qprof_check_limit(struct qprof_translation *translation)
{
    int cursor = translation->borrowed.cursor, scratch = translation->borrowed.scratch;
    int32_t limit = qprof_limit_of(translation->block);
    const uint8_t *stub = translation->cold;
    uint8_t **hot = &translation->hot;

    if (translation->source->needs_flags)
        qprof_emit_registers(&translation->cold, QPROF_LOAD, QPROF_RCX, scratch);
    if (translation->counts_trips)
        qprof_close_trips(translation, &translation->cold);
    qprof_emit_reborrow(&translation->cold, translation->borrowed, qprof_home);
    qprof_new_exit(translation, QPROF_EXIT_CHECK, translation->source->pc);

    if (!translation->source->needs_flags) {
        qprof_emit(hot, QPROF_COMPARE32, cursor, qprof_field(limit));
        qprof_emit_jump(hot, QPROF_ABOVE_OR_EQUAL, stub);
        return;
    }
    qprof_emit_registers(hot, QPROF_LOAD, scratch, QPROF_RCX);
    qprof_emit(hot, QPROF_LOAD32, QPROF_RCX,
               qprof_field(limit + (int32_t)offsetof(struct qprof_limit, negated)));
    qprof_emit(hot, QPROF_LEA32, QPROF_RCX,
               (struct qprof_memory){.base = QPROF_RCX, .index = cursor, .scale = 1});
    QPROF_EMIT(hot, 0x0f, 0xc9);       /* bswap ecx */
    QPROF_EMIT(hot, 0x0f, 0xbe, 0xc9); /* movsx ecx, cl: -1 while below the limit */
    qprof_emit(hot, QPROF_LEA32, QPROF_RCX, qprof_at(QPROF_RCX, 1));
    uint8_t *below = qprof_emit_skip(hot, JRCXZ);
    qprof_emit_jump(hot, QPROF_ALWAYS, stub);
    qprof_land(below, *hot);
    qprof_emit_registers(hot, QPROF_LOAD, QPROF_RCX, scratch);
}

/* Jump to `stub` if `count` is a multiple of the period. Returns where the stub is to come back to. */
static const uint8_t *check_period(struct qprof_translation *translation, struct qprof_memory count,
                                   const uint8_t *stub)
{
    int scratch = translation->borrowed.scratch;
    uint8_t **hot = &translation->hot;

    if (!translation->source->needs_flags) {
        qprof_emit_test32(hot, count, QPROF_STRETCH_PERIOD - 1);
        qprof_emit_jump(hot, QPROF_EQUAL, stub);
        return *hot;
    }
    qprof_emit_registers(hot, QPROF_LOAD, scratch, QPROF_RCX);
    qprof_emit(hot, QPROF_LOAD32, QPROF_RCX, count);
    qprof_emit(hot, QPROF_LEA32, QPROF_RCX,
               (struct qprof_memory){
                   .base = QPROF_REG_NONE, .index = QPROF_RCX, .scale = (1 << 16) / QPROF_STRETCH_PERIOD});
    qprof_emit_registers(hot, QPROF_LOAD16, QPROF_RCX, QPROF_RCX);
    uint8_t *due = qprof_emit_skip(hot, JRCXZ), *not_due = qprof_emit_skip(hot, SHORT_JUMP);
    qprof_land(due, *hot);
    qprof_emit_jump(hot, QPROF_ALWAYS, stub);
    const uint8_t *back = *hot;
    qprof_land(not_due, back);
    qprof_emit_registers(hot, QPROF_LOAD, QPROF_RCX, scratch);
    return back;
}

void qprof_emit_request(struct qprof_translation *translation)
{
    const struct qprof_block *block = translation->block;
    int32_t tally = (int32_t)block->tally;
    struct qprof_memory count =
        qprof_field(block->affine ? QPROF_AT(has_asked) + 4 * tally : QPROF_AT(counter) + 8 * tally);
    uint8_t **cold = &translation->cold;

    const uint8_t *back = check_period(translation, count, *cold);
    if (block->affine)
        qprof_emit_store32(cold, count, 1);
    qprof_emit_store32(cold, qprof_field(QPROF_AT(stretches.asker)), block->tally);
    qprof_emit_store32(cold, qprof_field(QPROF_AT(buffer.limit[0].entries)), 0);
    qprof_emit_store32(cold, qprof_field(QPROF_AT(buffer.limit[0].negated)), 0);
    qprof_emit_jump(cold, QPROF_ALWAYS, back);
}

/* Long means that the counter has moved by 65,536, which can be told without touching the flags. */
void qprof_check_affine_loop_length(struct qprof_translation *translation,
                                    const struct qprof_affine_loop_record *affine)
{
    const int32_t first = QPROF_AT(buffer.address) - 8 * (int32_t)(affine->record.entries - 1),
                  last = QPROF_AT(buffer.address) - 8;
    const uint8_t *stub = translation->cold;
    uint8_t **hot = &translation->hot;
    bool rises = affine->counter_step > 0;

    if (llabs(affine->counter_step) > QPROF_LONGEST_CHECKED_STEP)
        return;
    qprof_borrow(translation, qprof_home);
    qprof_emit(&translation->cold, QPROF_LOAD, QPROF_RCX, qprof_field(THREAD_SPILL));
    qprof_new_exit(translation, QPROF_EXIT_LONG_AFFINE_LOOP, translation->source->end);

    qprof_emit(hot, QPROF_STORE, QPROF_RCX, qprof_field(THREAD_SPILL));
    qprof_emit(hot, QPROF_LOAD32, QPROF_HOME_SCRATCH,
               qprof_element(rises ? last : first, QPROF_HOME_CURSOR, 8));
    qprof_emit(hot, QPROF_LOAD32, QPROF_RCX, qprof_element(rises ? first : last, QPROF_HOME_CURSOR, 8));
    QPROF_EMIT(hot, 0xf7, 0xd1); /* not ecx */
    qprof_emit(
        hot, QPROF_LEA32, QPROF_RCX,
        (struct qprof_memory){.base = QPROF_RCX, .index = QPROF_HOME_SCRATCH, .scale = 1, .displacement = 1});
    QPROF_EMIT(hot, 0x0f, 0xc9); /* bswap ecx */
    qprof_emit_registers(hot, QPROF_LOAD16, QPROF_RCX, QPROF_RCX);
    uint8_t *is_short = qprof_emit_skip(hot, JRCXZ);
    qprof_emit_jump(hot, QPROF_ALWAYS, stub);
    qprof_land(is_short, *hot);
    qprof_emit(hot, QPROF_LOAD, QPROF_RCX, qprof_field(THREAD_SPILL));
}

void qprof_save_flags(uint8_t **at)
{
    qprof_emit(at, QPROF_STORE, QPROF_RAX, qprof_field(THREAD_SPILL_RAX));
    QPROF_EMIT(at, 0x9f, 0x0f, 0x90, 0xc0); /* lahf; seto al */
}

void qprof_restore_flags(uint8_t **at)
{
    QPROF_EMIT(at, 0x04, 0x7f, 0x9e); /* add al, 0x7f, which overflows if al is 1; sahf */
    qprof_emit(at, QPROF_LOAD, QPROF_RAX, qprof_field(THREAD_SPILL_RAX));
}

void qprof_check_unchanged(struct qprof_translation *translation)
{
    const struct qprof_block *block = translation->block;
    bool keeps_flags = translation->source->needs_flags;
    unsigned width = block->size < sizeof(uint32_t) ? 1 : sizeof(uint32_t);
    const uint8_t *stub = translation->cold;

    if (keeps_flags) {
        qprof_restore_flags(&translation->cold);
        qprof_save_flags(&translation->hot);
    }
    qprof_new_exit(translation, QPROF_EXIT_STALE, block->pc);
    qprof_emit_constant(&translation->hot, QPROF_HOME_SCRATCH, block->pc);
    for (unsigned done = 0; done < block->size; done += width) {
        unsigned offset = done + width <= block->size ? done : block->size - width;
        qprof_emit_compare(&translation->hot, qprof_at(QPROF_HOME_SCRATCH, (int32_t)offset),
                           block->bytes + offset, width);
        qprof_emit_jump(&translation->hot, QPROF_NOT_EQUAL, stub);
    }
    if (keeps_flags)
        qprof_restore_flags(&translation->hot);
}

/* The tracer's own accesses are unaligned, so if the block may have switched alignment checking on, switch it
 * off. Programs do that, and read the flag straight back, to tell a 386 from later CPUs. */
void qprof_end_steps(struct qprof_translation *translation)
{
    const struct qprof_decoded_block *source = translation->source;
    uint8_t **hot = &translation->hot;
    bool sets_flags = false;

    for (unsigned i = 0; i < source->step_count; i++)
        sets_flags |= source->steps[i].encoding->decoded.mnemonic == ZYDIS_MNEMONIC_POPFQ;
    if (!sets_flags)
        return;
    qprof_emit(hot, QPROF_STORE, QPROF_RSP, qprof_field(THREAD_SPILL));
    qprof_emit(hot, QPROF_LOAD, QPROF_RSP, qprof_field(THREAD_STACK_TOP));
    QPROF_EMIT(hot, 0x9c, 0x0f, 0xba, 0x34, 0x24, ALIGNMENT_CHECK_BIT, 0x9d); /* pushf; btr [rsp]; popf */
    qprof_emit(hot, QPROF_LOAD, QPROF_RSP, qprof_field(THREAD_SPILL));
}

void qprof_count_execution(struct qprof_translation *translation)
{
    struct qprof_memory counter = qprof_field(QPROF_AT(counter) + 8 * (int32_t)translation->block->tally);
    int scratch = translation->borrowed.scratch;

    if (!translation->source->needs_flags) {
        qprof_emit_increment(&translation->hot, counter);
        return;
    }
    qprof_emit(&translation->hot, QPROF_LOAD, scratch, counter);
    qprof_emit(&translation->hot, QPROF_LEA, scratch, qprof_at(scratch, 1));
    qprof_emit(&translation->hot, QPROF_STORE, scratch, counter);
}
