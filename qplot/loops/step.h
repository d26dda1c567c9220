/* One instruction as the throughput model sees it. */
#ifndef QPLOT_LOOPS_STEP_H
#define QPLOT_LOOPS_STEP_H

#include "isa/x86/instruction.h"
#include "qplot/loops/core.h"

/* Registers are numbered from 0: general, vector, mask, the carry flag, the other flags. */
enum {
    QPLOT_FIRST_VECTOR_REGISTER = 16,
    QPLOT_FIRST_MASK_REGISTER = 48,
    QPLOT_CARRY_FLAG = 56,
    QPLOT_OTHER_FLAGS,
    QPLOT_REGISTER_COUNT,
};

/* How the address of a memory operand changes from one iteration to the next. */
enum qplot_pattern {
    QPLOT_PATTERN_UNKNOWN,
    QPLOT_PATTERN_STACK, /* one slot of the stack: a spill, or a variable that has no register */
    QPLOT_PATTERN_FIXED,
    QPLOT_PATTERN_UNIT, /* with its neighbours, it uses every byte that it passes */
    QPLOT_PATTERN_STRIDED,
    QPLOT_PATTERN_INDIRECT,  /* it depends on loaded data */
    QPLOT_PATTERN_IRREGULAR, /* it is computed, but not by adding a constant */
    QPLOT_PATTERN_COUNT,
};

struct qplot_step {
    struct qprof_instruction instruction;
    enum qplot_operation operation;
    unsigned repeats;        /* of the operation: the lanes of a gather, otherwise 1 */
    unsigned register_bytes; /* of its widest vector register; 0 if it has none */
    struct qprof_flops flops;
    uint64_t reads, writes, address_reads; /* a bit for each register */
    uint64_t factor_reads;                 /* those that a fused multiply-add multiplies */

    bool loads, stores, gathers;
    unsigned access_bytes;
    ZydisRegister base, index;
    int64_t scale, displacement;

    /* Set by qplot_body_build(). */
    int number; /* among its function's instructions */
    double executions, taken;
    bool fused;   /* issued together with the comparison before it */
    bool on_path; /* of the usual iteration */

    /* Set by qplot_follow_addresses(). */
    enum qplot_pattern pattern;
    int64_t stride;           /* in bytes; 0 if it is held in a register and so unknown */
    bool uses_data;           /* its result depends on what the loop loads as it goes */
    bool counts;              /* its result changes by the same amount in each iteration, or not at all */
    int forwarder, forwarded; /* the step whose store it loads, or -1; and how many iterations ago that was */
};

/* Fill in all that follows from step->instruction alone. */
void qplot_step_describe(struct qplot_step *step);

/* The register's number, or -1 for one that the model ignores. */
int qplot_register_number(ZydisRegister reg);

/* Whether a call's result is in that register. Of the others, the caller reads only those that are kept. */
static inline bool qplot_call_changes(int number)
{
    return number == 0 || number == QPLOT_FIRST_VECTOR_REGISTER;
}

/* `pattern` is for fnmatch, with the extensions of ksh. */
bool qplot_mnemonic_matches(const char *pattern, const struct qprof_instruction *instruction);

/* Whether it sets a register to zero, whatever that held: xor eax, eax. */
bool qplot_is_zeroing(const struct qprof_instruction *instruction);

#endif
