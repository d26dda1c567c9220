/* An A64 instruction as the tables describe it, for code that describes or rewrites instructions. */
#pragma once

#include "isa/classify.h"

enum {
    QPROF_INSTRUCTION_BYTES = 4,
    QPROF_LINK_REGISTER = 30,
    QPROF_STACK_REGISTER = 31, /* where an operand's 31 is not the zero register, which has no number */
    QPROF_LONGEST_VECTOR_BYTES = 256,
};

/* What a row's instructions do, beyond reading and writing the registers that it lists. */
enum qprof_form {
    QPROF_FORM_PLAIN,

    /* Integer arithmetic. */
    QPROF_FORM_PC_ADDRESS,
    QPROF_FORM_ADD_CONSTANT,
    QPROF_FORM_ADD_SHIFTED,
    QPROF_FORM_ADD_EXTENDED,
    QPROF_FORM_MOVE,
    QPROF_FORM_MOVE_CONSTANT,
    QPROF_FORM_MOVE_ACROSS, /* between a general register and a vector */
    QPROF_FORM_BIT_FIELD,
    QPROF_FORM_MULTIPLY,
    QPROF_FORM_ADD_VECTOR_LENGTHS,
    QPROF_FORM_READ_VECTOR_LENGTH,
    QPROF_FORM_COUNT_LANES,

    /* Branches and the system. */
    QPROF_FORM_JUMP,
    QPROF_FORM_BRANCH,
    QPROF_FORM_BRANCH_ON_BIT,
    QPROF_FORM_INDIRECT,
    QPROF_FORM_SYSTEM_CALL,
    QPROF_FORM_TRAP,
    QPROF_FORM_PAUSE,
    QPROF_FORM_TIMESTAMP,
    QPROF_FORM_RANDOM_NUMBER,
    QPROF_FORM_NOP,
    QPROF_FORM_REFETCH, /* the instructions after it may have been rewritten */
    QPROF_FORM_CLEAR_EXCLUSIVE,

    /* Flops. The form tells where the width of a lane is encoded. */
    QPROF_FORM_SCALAR_FLOPS, /* bits 23 and 22 are 0 for single, 1 for double and 3 for half precision */
    QPROF_FORM_FLOPS,        /* bit 22 is set for double precision */
    QPROF_FORM_SIZED_FLOPS,  /* bits 23 and 22 are the logarithm of the bytes */
    QPROF_FORM_HALF_FLOPS,
    QPROF_FORM_SINGLE_FLOPS,
    QPROF_FORM_FULL_SINGLE_FLOPS, /* on 128 bits, whatever bit 30 is */

    /* Accesses. The row's operation tells which way. */
    QPROF_FORM_ONE_REGISTER,
    QPROF_FORM_PAIR,
    QPROF_FORM_LITERAL,
    QPROF_FORM_AUTHENTICATED,
    QPROF_FORM_ORDERED,
    QPROF_FORM_ORDERED_OFFSET,
    QPROF_FORM_EXCLUSIVE,
    QPROF_FORM_ATOMIC,
    QPROF_FORM_ATOMIC_PAIR,
    QPROF_FORM_STRUCTURES,
    QPROF_FORM_ONE_STRUCTURE,
    QPROF_FORM_ZERO_BLOCK,
    QPROF_FORM_COPY_BYTES,
    QPROF_FORM_SET_BYTES,

    /* SVE's accesses. */
    QPROF_FORM_WHOLE_REGISTER,
    QPROF_FORM_CONTIGUOUS,
    QPROF_FORM_INTERLEAVED,
    QPROF_FORM_REPLICATED,
    QPROF_FORM_REPLICATED_BLOCK,
    QPROF_FORM_BASE_PLUS_VECTOR,
    QPROF_FORM_VECTOR_PLUS_CONSTANT,
    QPROF_FORM_VECTOR_PLUS_REGISTER,
};

/* A class of encodings. The first row that matches decides. */
struct qprof_encoding_row {
    const char
        *pattern; /* from bit 31 down: 0, 1, or a dot for either. Spaces and missing bits are ignored */

    /* NULL if no instruction of these is known. Otherwise words, each with "=" in front if the register is
     * written and "+" if it is read too: F for the flags, a number for that general register, or a class and
     * a field. Registers that make an address, and all but the first of a list, are left to the form.
     *   R general   S general or the stack pointer   V NEON   T the one of R and V that bit 26 selects
     *   Z SVE vector   P predicate   G governing predicate, which has no field
     *   d bits 0-4   n bits 5-9   a bits 10-14   m bits 16-20   l bits 16-19   k bits 16-18
     *   e an element's register: l if bit 23 is clear, else m   i the same in SVE: l for 64 bits, else k
     *   o the register after n   p that after d   q that after m   t the rest of a table that starts at n */
    const char *operands;
    uint8_t operation; /* enum qprof_operation; the single-precision one stands for both */
    uint8_t form;
    uint8_t flops; /* for each lane, if that is not 1, or 2 for QPROF_OP_FMA */
};

struct qprof_encoding_table {
    const struct qprof_encoding_row *rows;
    size_t count;
    _Atomic uint64_t *patterns; /* as masks and values, filled in on first use */
};

#define QPROF_ENCODING_TABLE(name, rows)                                                                     \
    static _Atomic uint64_t rows##_patterns[sizeof(rows) / sizeof *(rows)];                                  \
    const struct qprof_encoding_table name = {rows, sizeof(rows) / sizeof *(rows), rows##_patterns}

extern const struct qprof_encoding_table qprof_constant_table, qprof_register_table, qprof_control_table,
    qprof_memory_table, qprof_neon_table, qprof_sve_table, qprof_sve_memory_table;

struct qprof_encoding {
    uint32_t word;
    const struct qprof_encoding_row *row;
    int predicate;           /* the number, from 0, of the one that governs it; or QPROF_REG_NONE */
    unsigned predicate_step; /* its bits for each lane that is counted: the lane's bytes in a register */
};

/* What the meaning of an instruction depends on. They are this CPU's unless they are changed. */
struct qprof_cpu_sizes {
    unsigned vector_bytes; /* of SVE; 16 where there is none */
    unsigned zero_block_bytes;
    bool has_sve;
};
struct qprof_cpu_sizes *qprof_cpu_sizes(void);

/* qprof_decode(), which keeps the encoding too. */
bool qprof_decode_aarch64(uint32_t word, uint64_t address, struct qprof_instruction *out,
                          struct qprof_encoding *encoding);

static inline uint32_t qprof_bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & ((2U << (high - low)) - 1);
}

static inline bool qprof_bit(uint32_t word, unsigned bit)
{
    return word >> bit & 1;
}

static inline int64_t qprof_signed_bits(uint32_t word, unsigned high, unsigned low)
{
    return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

/* The general register in the five bits from `low` up, where 31 is the zero register. */
static inline int8_t qprof_general_at(uint32_t word, unsigned low)
{
    unsigned number = qprof_bits(word, low + 4, low);
    return (int8_t)(number == 31 ? QPROF_REG_NONE : (int)number);
}

static inline bool qprof_is_sve(uint32_t word)
{
    return qprof_bits(word, 28, 25) == 2;
}

/* Parts of qprof_decode_aarch64(). The first returns false for an encoding that is not allocated. */
bool qprof_describe_accesses(struct qprof_instruction *instruction, struct qprof_encoding *encoding);
void qprof_describe_arithmetic(struct qprof_instruction *instruction, const struct qprof_encoding *encoding);
