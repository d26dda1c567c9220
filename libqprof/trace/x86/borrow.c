/* Which registers the instrumentation holds, and the moves that change that. */
#include "trace/x86/parts.h"

#define BIT(reg) ((int)(reg) == QPROF_REG_NONE ? 0U : 1U << (reg))

/* Tests that keep the flags need rcx, and r12 cannot take rip's place without a longer encoding. */
static const unsigned borrowable = 0xffff & ~(BIT(QPROF_RSP) | BIT(QPROF_RCX) | BIT(QPROF_R12));

static void give_back(uint8_t **at, int reg)
{
    if (reg != QPROF_REG_NONE)
        qprof_emit(at, QPROF_LOAD, reg, qprof_slot(reg));
}

static void take(uint8_t **at, int reg)
{
    if (reg != QPROF_REG_NONE)
        qprof_emit(at, QPROF_STORE, reg, qprof_slot(reg));
}

static void move_cursor(uint8_t **at, int from, int to)
{
    take(at, to);
    if (from == QPROF_REG_NONE)
        qprof_emit(at, QPROF_LOAD, to, qprof_field(THREAD_CURSOR));
    else if (to == QPROF_REG_NONE)
        qprof_emit(at, QPROF_STORE, from, qprof_field(THREAD_CURSOR));
    else
        qprof_emit_registers(at, QPROF_LOAD, to, from);
    give_back(at, from);
}

void qprof_emit_reborrow(uint8_t **at, struct qprof_borrowed from, struct qprof_borrowed to)
{
    if (from.scratch != to.scratch)
        give_back(at, from.scratch);
    if (from.cursor != to.cursor)
        move_cursor(at, from.cursor, to.cursor);
    if (from.scratch != to.scratch)
        take(at, to.scratch);
}

void qprof_borrow(struct qprof_translation *translation, struct qprof_borrowed wanted)
{
    qprof_emit_reborrow(&translation->hot, translation->borrowed, wanted);
    translation->borrowed = wanted;
}

/* The register that the steps from the present one on leave alone for longest. */
static int longest_unused(const struct qprof_translation *translation, int preferred, int taken)
{
    const struct qprof_decoded_block *source = translation->source;
    unsigned candidates = borrowable & ~BIT(taken);

    for (unsigned i = translation->step; i < source->step_count && (candidates & ~source->steps[i].used); i++)
        candidates &= ~source->steps[i].used;
    if (candidates & BIT(preferred))
        return preferred;
    unsigned away_from_home = candidates & ~(BIT(QPROF_HOME_CURSOR) | BIT(QPROF_HOME_SCRATCH));
    return 31 - __builtin_clz(away_from_home ? away_from_home : candidates);
}

void qprof_make_way(struct qprof_translation *translation)
{
    unsigned used = translation->source->steps[translation->step].used;
    struct qprof_borrowed wanted = translation->borrowed;

    if (used & BIT(wanted.scratch))
        wanted.scratch = QPROF_REG_NONE;
    if (used & BIT(wanted.cursor))
        wanted.cursor = longest_unused(translation, QPROF_HOME_CURSOR, wanted.scratch);
    qprof_borrow(translation, wanted);
}

int qprof_scratch(struct qprof_translation *translation)
{
    struct qprof_borrowed wanted = translation->borrowed;

    if (wanted.scratch == QPROF_REG_NONE) {
        wanted.scratch = longest_unused(translation, QPROF_HOME_SCRATCH, wanted.cursor);
        qprof_borrow(translation, wanted);
    }
    return wanted.scratch;
}

struct qprof_borrowed qprof_borrowed_for_loop(const struct qprof_translation *translation,
                                              bool is_affine_loop)
{
    const struct qprof_decoded_block *source = translation->source;
    struct qprof_borrowed chosen = qprof_home;
    bool needs_scratch = !is_affine_loop;
    unsigned used = 0;

    for (unsigned i = 0; i < source->step_count; i++) {
        used |= source->steps[i].used;
        needs_scratch |= qprof_relative_operand(source->steps[i].encoding) != NULL;
    }
    if (used & BIT(chosen.cursor))
        chosen.cursor = (is_affine_loop ? QPROF_REG_NONE
                                        : longest_unused(translation, QPROF_HOME_CURSOR, QPROF_REG_NONE));
    if ((used | BIT(chosen.cursor)) & BIT(chosen.scratch))
        chosen.scratch =
            (needs_scratch ? longest_unused(translation, QPROF_HOME_SCRATCH, chosen.cursor) : QPROF_REG_NONE);
    return chosen;
}
