/* What one x86-64 instruction does, in the terms that qprof counts: flops and memory operands.
 * Nothing here allocates or locks. */
#ifndef QPROF_ISA_X86_INSTRUCTION_H
#define QPROF_ISA_X86_INSTRUCTION_H

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

#include "trace/tracer.h"

struct qprof_instruction {
    uint64_t address;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]; /* decoded.operand_count, hidden ones too */
};

/* Decode the instruction in the first `size` bytes of `code`, which the program sees at `address`. */
bool qprof_decode(const uint8_t *code, size_t size, uint64_t address, struct qprof_instruction *out);

/* 0 to 15 for any part of rax to r15; -1 for any other register. */
int qprof_register_number(ZydisRegister reg);

/* A bit for each general register that the instruction names or implies. */
uint16_t qprof_registers_used(const struct qprof_instruction *instruction);

/* The AVX-512 write mask, or ZYDIS_REGISTER_NONE. */
ZydisRegister qprof_write_mask(const struct qprof_instruction *instruction);

struct qprof_flops {
    uint8_t lanes; /* 0 if the instruction does no flops; a write mask may switch some off */
    uint8_t per_lane;
    uint8_t element_bytes; /* 8 (x87 too), 4 or 2 */
    bool vector;
    bool fused;
};

struct qprof_flops qprof_instruction_flops(const struct qprof_instruction *instruction);

/* Add the flops of that many active lanes. */
void qprof_count_flops(struct qprof_trace_counts *counts, struct qprof_flops flops, int64_t lanes);

enum qprof_access_shape {
    QPROF_SHAPE_WHOLE,    /* all its bytes, once */
    QPROF_SHAPE_MASKED,   /* the lanes that the mask selects */
    QPROF_SHAPE_PACKED,   /* as many leading lanes as the mask has bits set (compress, expand) */
    QPROF_SHAPE_GATHERED, /* each selected lane at its own address (gather, scatter) */
    QPROF_SHAPE_REPEATED, /* one lane for each step of a rep prefix */
};

struct qprof_access {
    const ZydisDecodedOperand *operand;
    /* To be added to the operand's base and index, as they are before the instruction. It is the whole
     * address of an operand that is relative to rip, and is negative for a push. */
    int64_t displacement;
    enum qprof_access_shape shape;
    ZydisRegister mask; /* a mask register, or a vector whose lanes' top bits are the mask */
    uint16_t lanes;     /* 1 for a whole or repeated access */
    uint16_t lane_bytes;
    uint8_t index_bytes; /* of a gathered access's indices */
    uint8_t type;        /* QPROF_ACCESS_LOAD, STORE, UPDATE or STREAM */
};

enum {
    QPROF_MAX_ACCESSES = 2
};

/* The data that the instruction loads and stores, the stack included, loads first. Prefetches, cache
 * flushes and address arithmetic access nothing. Returns how many. */
unsigned qprof_instruction_accesses(const struct qprof_instruction *instruction,
                                    struct qprof_access out[QPROF_MAX_ACCESSES]);

/* Add the L1 bytes of an access of that type and size. An update moves its bytes twice. */
void qprof_count_bytes(struct qprof_trace_counts *counts, uint8_t type, int64_t bytes);

/* Add what one execution costs, apart from whatever depends on a mask or a repeat count. */
void qprof_count_instruction(struct qprof_trace_counts *counts, const struct qprof_instruction *instruction);

#endif
