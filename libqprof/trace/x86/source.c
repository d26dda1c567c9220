/* Reads a block of the program, unless the tracer cannot run it. */
#include <string.h>

#include "trace/x86/parts.h"

enum {
    REGISTERS_NEEDING_REX = 0xff00
};

#define REMEDY "; use counters, or declare figures with QPROF_MODEL"

const ZydisDecodedOperand *qprof_relative_operand(const struct qprof_encoding *encoding)
{
    for (unsigned i = 0; i < encoding->decoded.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &encoding->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP))
            return operand;
    }
    return NULL;
}

static bool names_register(const struct qprof_encoding *encoding, ZydisRegister first, ZydisRegister last)
{
    for (unsigned i = 0; i < encoding->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &encoding->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value >= first &&
            operand->reg.value <= last)
            return true;
    }
    return false;
}

static const char *objection_to(const struct qprof_encoding *encoding)
{
    const ZydisDecodedInstruction *decoded = &encoding->decoded;
    ZydisMnemonic mnemonic = decoded->mnemonic;

    if (((decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) &&
         decoded->meta.category != ZYDIS_CATEGORY_WIDENOP) ||
        mnemonic == ZYDIS_MNEMONIC_WRGSBASE || names_register(encoding, ZYDIS_REGISTER_GS, ZYDIS_REGISTER_GS))
        return "the program uses the gs segment, which the tracer needs" REMEDY;
    if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || mnemonic == ZYDIS_MNEMONIC_IRETQ ||
        mnemonic == ZYDIS_MNEMONIC_SYSENTER)
        return "the program makes a far jump, which the tracer cannot follow" REMEDY;
    if (names_register(encoding, ZYDIS_REGISTER_TMM0, ZYDIS_REGISTER_TMM7))
        return "the program uses AMX tiles, which the tracer cannot count" REMEDY;
    return NULL;
}

static const char *decode_next(struct qprof_decoded_block *source, const struct qprof_mapping *mapping)
{
    static struct qprof_encoding encodings[QPROF_MAX_STEPS];
    struct qprof_encoding *encoding = &encodings[source->step_count];
    struct qprof_step *step = &source->steps[source->step_count];

    if (source->end >= mapping->readable_end)
        return "the program runs code that cannot be read" REMEDY;
    /* From a copy, as another thread may be rewriting the code. */
    uint8_t *bytes = source->bytes + (source->end - source->pc);
    uint64_t readable = mapping->readable_end - source->end;
    size_t size = readable < ZYDIS_MAX_INSTRUCTION_LENGTH ? readable : ZYDIS_MAX_INSTRUCTION_LENGTH;
    if (!qprof_decode_x86(memcpy(bytes, (const void *)source->end, size), size, source->end,
                          &step->instruction, encoding))
        return "the program has an instruction that Zydis cannot decode; build it for an older CPU (-march)";
    step->encoding = encoding;
    return objection_to(encoding);
}

const char *qprof_read_source(uint64_t pc, const struct qprof_mapping *mapping,
                              struct qprof_decoded_block *source)
{
    const char *objection = NULL;

    qprof_start_decoded_block(source, pc);
    for (bool goes_on = true; goes_on && !(objection = decode_next(source, mapping));) {
        struct qprof_step *step = &source->steps[source->step_count];
        goes_on = qprof_add_step(source) && source->end < mapping->end;
        /* The scratch register takes the place of rip, and an instruction that names ah cannot name r8. */
        if (qprof_relative_operand(step->encoding) &&
            names_register(step->encoding, ZYDIS_REGISTER_AH, ZYDIS_REGISTER_BH))
            step->used |= REGISTERS_NEEDING_REX;
    }
    source->needs_flags = qprof_needs_flags(source, 0);
    return source->step_count == 0 ? objection : NULL;
}
