/* Which registers the instrumentation holds, and the moves that change that. */
#include "trace/aarch64/parts.h"

#define BIT(reg) ((int)(reg) == QPROF_REG_NONE ? 0U : 1U << (reg))

enum {
    AWAY_FROM_HOME = 0x1ff83fff, /* x0 to x13 and x19 to x28 */
    EVEN = 0x55555555,
};

/* The thread and the cursor never want each other's register, so they can move in any order. */
static unsigned candidates_for(enum qprof_use use)
{
    return BIT(qprof_home.reg[use]) | (AWAY_FROM_HOME & (use == QPROF_THREAD   ? EVEN
                                                         : use == QPROF_CURSOR ? ~(unsigned)EVEN
                                                                               : ~0U));
}

static void exchange(uint8_t **at, enum qprof_transfer transfer, int reg, int thread)
{
    if (reg != QPROF_REG_NONE)
        qprof_emit_transfer(at, transfer, reg, thread, THREAD_REG(reg));
}

void qprof_emit_reborrow(uint8_t **at, struct qprof_borrowed from, struct qprof_borrowed to)
{
    for (int use = QPROF_SCRATCH; use < QPROF_USE_COUNT; use++)
        if (from.reg[use] != to.reg[use])
            exchange(at, QPROF_LOAD, from.reg[use], from.reg[QPROF_THREAD]);
    for (int use = QPROF_THREAD; use <= QPROF_CURSOR; use++) {
        if (from.reg[use] == to.reg[use])
            continue;
        exchange(at, QPROF_STORE, to.reg[use], (use == QPROF_THREAD ? from : to).reg[QPROF_THREAD]);
        qprof_emit_add(at, to.reg[use], from.reg[use], 0);
        exchange(at, QPROF_LOAD, from.reg[use], to.reg[QPROF_THREAD]);
    }
    for (int use = QPROF_SCRATCH; use < QPROF_USE_COUNT; use++)
        if (from.reg[use] != to.reg[use])
            exchange(at, QPROF_STORE, to.reg[use], to.reg[QPROF_THREAD]);
}

void qprof_borrow(struct qprof_translation *translation, struct qprof_borrowed wanted)
{
    qprof_emit_reborrow(&translation->hot, translation->borrowed, wanted);
    translation->borrowed = wanted;
}

/* The register that the steps from the present one on leave alone for longest. */
static int8_t longest_unused(const struct qprof_translation *translation,
                             const struct qprof_borrowed *borrowed, enum qprof_use use)
{
    const struct qprof_decoded_block *source = translation->source;
    unsigned candidates = candidates_for(use);

    for (int other = 0; other < QPROF_USE_COUNT; other++)
        candidates &= ~BIT(borrowed->reg[other]);
    for (unsigned i = translation->step; i < source->step_count && (candidates & ~source->steps[i].used); i++)
        candidates &= ~source->steps[i].used;
    return (int8_t)(candidates & BIT(qprof_home.reg[use]) ? qprof_home.reg[use]
                                                          : 31 - __builtin_clz(candidates));
}

/* Those of `borrowed` that are not in `used` stay. The first `needed` of the rest find another register. */
static struct qprof_borrowed avoiding(const struct qprof_translation *translation,
                                      struct qprof_borrowed borrowed, unsigned used, int needed)
{
    if (used & BIT(borrowed.reg[QPROF_THIRD_SCRATCH]))
        borrowed.points_to_entries = false;
    for (int use = 0; use < QPROF_USE_COUNT; use++)
        if (used & BIT(borrowed.reg[use]))
            borrowed.reg[use] = QPROF_REG_NONE;
    for (int use = 0; use < needed; use++)
        if (borrowed.reg[use] == QPROF_REG_NONE)
            borrowed.reg[use] = longest_unused(translation, &borrowed, use);
    return borrowed;
}

/* A branch is not copied, and reads what it needs through qprof_program_value(). */
void qprof_make_way(struct qprof_translation *translation)
{
    const struct qprof_step *step = qprof_present_step(translation);

    if (step->instruction.flow == QPROF_FLOW_NEXT)
        qprof_borrow(translation, avoiding(translation, translation->borrowed, step->used, QPROF_SCRATCH));
}

struct qprof_borrowed qprof_borrowed_for_loop(const struct qprof_translation *translation,
                                              bool is_affine_loop)
{
    const struct qprof_decoded_block *source = translation->source;
    unsigned used = 0;

    for (unsigned i = 0; i < source->step_count; i++)
        used |= source->steps[i].used;
    return avoiding(translation, qprof_home, used, is_affine_loop ? QPROF_SECOND_SCRATCH : QPROF_USE_COUNT);
}

int qprof_scratch(struct qprof_translation *translation, enum qprof_use which)
{
    struct qprof_borrowed wanted = translation->borrowed;

    if (wanted.reg[which] == QPROF_REG_NONE)
        wanted.reg[which] = longest_unused(translation, &wanted, which);
    wanted.points_to_entries &= which != QPROF_THIRD_SCRATCH;
    qprof_borrow(translation, wanted);
    return wanted.reg[which];
}

void qprof_emit_field(struct qprof_translation *translation, enum qprof_transfer transfer, int reg,
                      int32_t field)
{
    qprof_emit_transfer(&translation->hot, transfer, reg, qprof_thread_register(translation), field);
}

int qprof_program_value(struct qprof_translation *translation, int reg, enum qprof_use which)
{
    bool is_borrowed = false;

    for (int use = 0; use < QPROF_USE_COUNT; use++)
        is_borrowed |= translation->borrowed.reg[use] == reg;
    if (!is_borrowed && reg != QPROF_STACK_REGISTER)
        return reg;
    int scratch = qprof_scratch(translation, which);
    if (is_borrowed)
        qprof_emit_field(translation, QPROF_LOAD, scratch, THREAD_REG(reg));
    else
        qprof_emit_add(&translation->hot, scratch, reg, 0);
    return scratch;
}
