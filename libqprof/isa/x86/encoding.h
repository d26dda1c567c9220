/* An x86-64 instruction as Zydis decodes it, for code that describes or rewrites instructions. */
#pragma once

#include <Zydis/Zydis.h>

#include "isa/instruction.h"

struct qprof_encoding {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]; /* decoded.operand_count, hidden ones too */
    ZydisRegister mask;    /* a mask register, a vector whose lanes' top bits are the mask, or none */
    ZydisRegister indices; /* of a gather or scatter */
};

/* qprof_decode(), which keeps the encoding too. */
bool qprof_decode_x86(const uint8_t *code, size_t size, uint64_t address, struct qprof_instruction *out,
                      struct qprof_encoding *encoding);

int qprof_register_number(ZydisRegister reg);

static inline unsigned qprof_register_bytes(ZydisRegister reg)
{
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
}

/* Parts of qprof_decode_x86(). */
struct qprof_address qprof_describe_address(const struct qprof_instruction *instruction,
                                            const ZydisDecodedOperand *operand);
void qprof_describe_accesses(struct qprof_instruction *instruction, struct qprof_encoding *encoding);
struct qprof_flops qprof_describe_flops(const struct qprof_encoding *encoding);
