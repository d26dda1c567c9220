/* Copies the program's instructions. Those that read the pc become constants. */
#include "trace/aarch64/parts.h"

static void copy_literal_load(struct qprof_translation *translation, const struct qprof_step *step)
{
    /* The loads with an unsigned offset, by the literal's bit 26 and its top two. */
    static const uint32_t loads[2][3] = {{0xb9400000, 0xf9400000, 0xb9800000},
                                         {0xbd400000, 0xfd400000, 0x3dc00000}};
    uint32_t word = step->encoding->word;

    if (step->instruction.prefetches)
        return;
    int scratch = qprof_scratch(translation, QPROF_SCRATCH);
    qprof_emit_constant(&translation->hot, scratch,
                        (uint64_t)step->instruction.access[0].address.displacement);
    qprof_add_site(translation, false);
    qprof_emit(&translation->hot,
               loads[qprof_bit(word, 26)][word >> 30] | (uint32_t)scratch << 5 | word % 32);
}

/* A prefix waits for the next instruction's probes, so that nothing comes between the two. */
static void copy_as_it_is(struct qprof_translation *translation, const struct qprof_step *step)
{
    const struct qprof_decoded_block *source = translation->source;

    if (qprof_is_prefix(step->encoding->word) && translation->step + 1 < source->step_count)
        return;
    qprof_add_site(translation, false);
    if (step > source->steps && qprof_is_prefix(step[-1].encoding->word))
        qprof_emit(&translation->hot, step[-1].encoding->word);
    qprof_emit(&translation->hot, step->encoding->word);
}

void qprof_copy_instruction(struct qprof_translation *translation, bool scratch_is_target)
{
    const struct qprof_step *step = qprof_present_step(translation);
    const struct qprof_arithmetic *arithmetic = &step->instruction.arithmetic;

    (void)scratch_is_target;
    switch (step->encoding->row->form) {
    case QPROF_FORM_NOP: /* and bti, as translated code has no branch protection */
        break;
    case QPROF_FORM_PC_ADDRESS:
        if (arithmetic->result != QPROF_REG_NONE)
            qprof_emit_constant(&translation->hot, arithmetic->result, arithmetic->left.constant);
        break;
    case QPROF_FORM_LITERAL:
        copy_literal_load(translation, step);
        break;
    case QPROF_FORM_EXCLUSIVE:
        qprof_copy_exclusive(translation);
        break;
    case QPROF_FORM_CLEAR_EXCLUSIVE:
        qprof_emit_field(translation, QPROF_STORE, QPROF_ZERO, QPROF_AT(cpu.exclusive.address));
        copy_as_it_is(translation, step);
        break;
    default:
        copy_as_it_is(translation, step);
    }
}

void qprof_end_steps(struct qprof_translation *translation)
{
    (void)translation;
}
