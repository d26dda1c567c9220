/* A basic block of the program, decoded and analysed, before any code is written for it. */
#ifndef QPROF_TRACE_X86_SOURCE_H
#define QPROF_TRACE_X86_SOURCE_H

#include "trace/runtime/mappings.h"
#include "trace/x86/linear.h"

enum {
    QPROF_MAX_STEPS = 400,
    QPROF_LONGEST_BLOCK = 3072, /* bytes before its last instruction */
};

/* One entry of the buffer, which may stand for several neighbouring accesses in a row. */
struct qprof_probe {
    struct qprof_linear address; /* of its first byte */
    int32_t offset;              /* of that byte from the access's own address */
    uint16_t bytes;              /* 0 if an earlier probe covers the access, or it is not whole */
    uint8_t type;
};

struct qprof_step {
    struct qprof_instruction instruction;
    uint16_t used, written; /* registers */
    unsigned access_count;
    struct qprof_access access[QPROF_MAX_ACCESSES];
    struct qprof_probe probe[QPROF_MAX_ACCESSES];
    bool needs_record; /* its cost depends on a mask or a repeat count */
};

/* What the last instruction does. */
enum qprof_ending {
    QPROF_ENDS_PLAINLY, /* the block is full, or the instruction traps */
    QPROF_ENDS_IN_JUMP,
    QPROF_ENDS_IN_BRANCH,       /* jcc */
    QPROF_ENDS_IN_COUNT_BRANCH, /* loop and jrcxz, which have only a short form */
    QPROF_ENDS_IN_CALL,
    QPROF_ENDS_IN_INDIRECT_JUMP,
    QPROF_ENDS_IN_INDIRECT_CALL,
    QPROF_ENDS_IN_RETURN,
    QPROF_ENDS_IN_TRANSACTION,
    QPROF_ENDS_IN_SYSCALL,
    QPROF_ENDS_IN_PAUSE,
};

struct qprof_decoded_block {
    uint64_t pc, end;
    enum qprof_ending ending;
    uint64_t target;        /* of a direct branch */
    bool needs_flags;       /* it may read or pass on the flags that it starts with */
    bool varies;            /* it reads the time-stamp counter or the CPU's random numbers */
    bool ends_in_timestamp; /* in a recount, which changes the reading */
    struct qprof_trace_counts cost;
    struct qprof_values values; /* at its end */
    uint8_t bytes[QPROF_LONGEST_BLOCK + ZYDIS_MAX_INSTRUCTION_LENGTH];
    unsigned step_count;
    struct qprof_step steps[QPROF_MAX_STEPS];
};

/* Read the block at `pc`. Returns NULL, or why its first instruction cannot be traced. */
const char *qprof_read_source(uint64_t pc, const struct qprof_mapping *mapping,
                              struct qprof_decoded_block *source);

/* The operand that is relative to rip, or NULL. */
const ZydisDecodedOperand *qprof_relative_operand(const struct qprof_instruction *instruction);

#endif
