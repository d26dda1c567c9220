/* Writes the A64 instructions that instrumentation is made of. None of them changes the flags. */
#pragma once

#include "isa/aarch64/encoding.h"

enum {
    QPROF_ZERO = 31, /* the register, where that is not the stack pointer */
};

/* With an unsigned offset, in units of their size. */
enum qprof_transfer {
    QPROF_LOAD = 0x3e50,
    QPROF_STORE = 0x3e40,
    QPROF_LOAD32 = 0x2e50,
    QPROF_STORE32 = 0x2e40,
};

/* Of three registers, the last of which may be shifted left. */
enum qprof_opcode {
    QPROF_ADD = 0x458,
    QPROF_SUBTRACT = 0x658,
    QPROF_EXCLUSIVE_OR = 0x650,
    QPROF_EXCLUSIVE_NOR = 0x651,
};

void qprof_emit(uint8_t **at, uint32_t word);
void qprof_emit_constant(uint8_t **at, int reg, uint64_t value);
void qprof_emit_registers(uint8_t **at, enum qprof_opcode opcode, int result, int left, int right,
                          unsigned shift);

/* result = base + index * 2^shift, where the base may be the stack pointer. */
void qprof_emit_add_index(uint8_t **at, int result, int base, int index, enum qprof_index_part part,
                          unsigned shift);

/* Either register may be the stack pointer. Adding 0 is a move. */
void qprof_emit_add(uint8_t **at, int result, int source, int64_t amount);

/* result = `count` bits of source, from bit `low` up. */
void qprof_emit_extract(uint8_t **at, int result, int source, unsigned low, unsigned count);

/* [base + offset], for an offset under 4,096 times the size. */
void qprof_emit_transfer(uint8_t **at, enum qprof_transfer transfer, int reg, int base, int32_t offset);

/* [base + index], with the index times the size if `scaled`. */
void qprof_emit_indexed(uint8_t **at, enum qprof_transfer transfer, int reg, int base, int index,
                        bool scaled);

/* A place within reach of qprof_emit_transfer(). */
struct qprof_place {
    int base;
    int32_t offset;
};

/* base + offset, for an aligned offset of any size. It may be left in `spare`, which may be the base. */
struct qprof_place qprof_emit_reach(uint8_t **at, int spare, int base, int32_t offset);

/* Load from there, with no other register. */
void qprof_emit_far_load(uint8_t **at, enum qprof_transfer load, int reg, int base, int32_t offset);

/* A jump, which qprof_patch_jump() can change while other threads run it. Returns its address. */
uint8_t *qprof_emit_jump(uint8_t **at, const uint8_t *target);
void qprof_emit_jump_to(uint8_t **at, int reg);

/* Conditional branches, with no target as yet. */
uint32_t qprof_if_zero(int reg);
uint32_t qprof_if_bit_clear(int reg, unsigned bit);
uint32_t qprof_opposite(uint32_t branch);

/* A branch to a target that is near, and one to any target. */
void qprof_emit_branch(uint8_t **at, uint32_t branch, const uint8_t *target);
void qprof_emit_jump_if(uint8_t **at, uint32_t branch, const uint8_t *target);

/* A short forward branch or jump, and the place where it lands. */
uint8_t *qprof_emit_skip(uint8_t **at, uint32_t branch);
void qprof_land(uint8_t *skip, const uint8_t *at);

enum {
    QPROF_ALWAYS = 0x14000000
};
