/* Registers and addresses within a block, as sums of multiples of what the registers held at its start.
 * That shows which accesses are neighbours, and which move by a fixed stride in a loop. */
#pragma once

#include "isa/instruction.h"

enum {
    QPROF_MAX_LINEAR_TERMS = 4,
    QPROF_MAX_LOADS = 48,

    /* The first symbols are the general registers at the start. Then come the first values loaded from a
     * fixed place, and then values of which nothing is known. */
    QPROF_FIRST_LOADED = QPROF_REG_FIRST_VECTOR,
    QPROF_FIRST_UNKNOWN = QPROF_FIRST_LOADED + QPROF_MAX_LOADS,
};

/* Arithmetic is modulo 2^64. Terms are in order of symbol, and no factor is 0. */
struct qprof_linear {
    uint64_t constant;
    int32_t factor[QPROF_MAX_LINEAR_TERMS];
    uint16_t symbol[QPROF_MAX_LINEAR_TERMS];
    uint8_t count;
    bool narrow; /* only the low 32 bits are known */
};

/* Eight bytes at a register's first value plus `offset`, or at an absolute or thread-relative offset. */
struct qprof_load {
    int8_t base;
    bool thread_relative;
    int64_t offset;
};

struct qprof_values {
    struct qprof_linear reg[QPROF_FIRST_LOADED];
    struct qprof_load loads[QPROF_MAX_LOADS];
    unsigned load_count;
    uint16_t next_unknown;
};

void qprof_values_start(struct qprof_values *values);

/* Take the effect of the instruction. Returns a bit for each general register that it writes. */
uint32_t qprof_values_step(struct qprof_values *values, const struct qprof_instruction *instruction);

/* The address of an access, before the step of its instruction. */
struct qprof_linear qprof_address_of(struct qprof_values *values, const struct qprof_access *access);

struct qprof_linear qprof_linear_symbol(unsigned symbol);

/* *sum += factor * addend. Returns false, with *sum spoilt, if the result has too many terms. */
bool qprof_linear_add(struct qprof_linear *sum, const struct qprof_linear *addend, int64_t factor);

/* Whether the two differ only in their constants. */
bool qprof_linear_parallel(const struct qprof_linear *one, const struct qprof_linear *other);

static inline uint64_t qprof_linear_value(const struct qprof_linear *form, const uint64_t *symbols)
{
    uint64_t value = form->constant;

    for (unsigned i = 0; i < form->count; i++)
        value += (uint64_t)form->factor[i] * symbols[form->symbol[i]];
    return value;
}
