#include "isa/x86/instruction.h"

bool qprof_decode(const uint8_t *code, size_t size, uint64_t address, struct qprof_instruction *out)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;

    out->address = address;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* No current CPU has MPX, so its instructions are the no-ops that they were before it. */
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, code, size, &out->decoded)) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &out->decoded, out->operands,
                                                   out->decoded.operand_count));
}

int qprof_register_number(ZydisRegister reg)
{
    /* Zydis lists al to bl, ah to bh, spl to r15b, and then sixteen registers of each wider size. */
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15)
        return (int)(reg - ZYDIS_REGISTER_AX) % 16;
    if (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_R15B)
        return (int)(reg - ZYDIS_REGISTER_AH);
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_BL)
        return (int)(reg - ZYDIS_REGISTER_AL);
    return -1;
}
_Static_assert(ZYDIS_REGISTER_R15 - ZYDIS_REGISTER_AX == 47 && ZYDIS_REGISTER_R15B - ZYDIS_REGISTER_AH == 15,
               "Zydis has changed the order of its registers");

static uint16_t register_bit(ZydisRegister reg)
{
    int number = qprof_register_number(reg);
    return number < 0 ? 0 : (uint16_t)(1U << number);
}

uint16_t qprof_registers_used(const struct qprof_instruction *instruction)
{
    uint16_t used = 0;

    for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            used |= register_bit(operand->reg.value);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            used |= register_bit(operand->mem.base) | register_bit(operand->mem.index);
    }
    return used;
}

ZydisRegister qprof_write_mask(const struct qprof_instruction *instruction)
{
    ZydisRegister mask = instruction->decoded.avx.mask.reg;
    return mask == ZYDIS_REGISTER_K0 ? ZYDIS_REGISTER_NONE : mask;
}

void qprof_count_instruction(struct qprof_trace_counts *counts, const struct qprof_instruction *instruction)
{
    struct qprof_access accesses[QPROF_MAX_ACCESSES];
    unsigned access_count = qprof_instruction_accesses(instruction, accesses);
    struct qprof_flops flops = qprof_instruction_flops(instruction);

    counts->value[QPROF_TRACE_INSTRUCTIONS]++;
    if (qprof_write_mask(instruction) == ZYDIS_REGISTER_NONE)
        qprof_count_flops(counts, flops, flops.lanes);
    for (unsigned i = 0; i < access_count; i++)
        if (accesses[i].shape == QPROF_SHAPE_WHOLE)
            qprof_count_bytes(counts, accesses[i].type, accesses[i].lane_bytes);
}
