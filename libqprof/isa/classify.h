/* What the loop analyser needs to know beyond isa/instruction.h. These functions decode the instruction again
 * and match its name with libc's help, so the tracer must not call them. */
#pragma once

#include "isa/instruction.h"

/* Classes of work that cost alike. */
enum qprof_operation {
    QPROF_OP_NONE, /* takes an issue slot and no port: a plain load or store, or a renamed move */
    QPROF_OP_INTEGER,
    QPROF_OP_SHIFT,
    QPROF_OP_MULTIPLY,
    QPROF_OP_INTEGER_DIVIDE,
    QPROF_OP_BRANCH,
    QPROF_OP_SERIAL, /* atomics, fences, strings and the like */
    QPROF_OP_LOAD,
    QPROF_OP_STORE,

    QPROF_OP_VECTOR_LOAD, /* this and all below use vector registers, even if only one lane */
    QPROF_OP_VECTOR_STORE,
    QPROF_OP_ADD,
    QPROF_OP_FP_MULTIPLY,
    QPROF_OP_FMA,
    QPROF_OP_DIVIDE_SP,
    QPROF_OP_DIVIDE_DP,
    QPROF_OP_SQRT_SP,
    QPROF_OP_SQRT_DP,
    QPROF_OP_COMPARE,
    QPROF_OP_LOGIC,
    QPROF_OP_VECTOR_INTEGER,
    QPROF_OP_VECTOR_MULTIPLY,
    QPROF_OP_SHUFFLE,
    QPROF_OP_PERMUTE, /* across 128-bit lanes */
    QPROF_OP_CONVERT,
    QPROF_OP_TRANSFER, /* between vector and general registers */
    QPROF_OP_HORIZONTAL,
    QPROF_OP_GATHER_LANE,
    QPROF_OP_MASKED_STORE_LANE,
    QPROF_OP_COUNT,
};

struct qprof_classification {
    enum qprof_operation operation;
    unsigned repeats;           /* of the operation: the lanes of a gather, otherwise 1 */
    qprof_register_set factors; /* what a fused multiply-add multiplies */
    int divisor;                /* the register that a divide divides by; QPROF_REG_NONE if that is loaded */
    bool zeroes;                /* a register, whatever that held */
    bool ignores_inputs;        /* so it waits for none of the registers that it names */
    bool fuses_with_branch;     /* if a conditional one follows */
    bool changes_precision;
    bool moves_scalars;      /* it loads or stores a pair of them, and no vector */
    bool extended_precision; /* it uses a unit with no vectors, such as x87 */
    bool old_encoding;       /* which cannot name the widest vectors, such as SSE's and NEON's */
};

/* `code` is what `instruction` was decoded from. */
struct qprof_classification qprof_classify(const struct qprof_instruction *instruction, const uint8_t *code);

/* Write it in the syntax of the GNU assembler. */
void qprof_disassemble(const struct qprof_instruction *instruction, const uint8_t *code, char *text,
                       size_t size);
