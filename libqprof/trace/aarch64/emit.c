#include "trace/aarch64/emit.h"

#include <string.h>

enum {
    PAGE = 4096, /* of adrp, and the unit of a shifted constant */
    OPCODE_SHIFT = 21,
    TRANSFER_SHIFT = 18,
};

void qprof_emit(uint8_t **at, uint32_t word)
{
    memcpy(*at, &word, sizeof word);
    *at += sizeof word;
}

static uint32_t fields(int low, int middle, int high)
{
    return (uint32_t)(low | middle << 5 | high << 16);
}

/* Libraries and the tracer's own data mostly lie within its reach of 4 GiB. */
static bool emit_relative(uint8_t **at, int reg, uint64_t value)
{
    int64_t pages = (int64_t)(value / PAGE - (uint64_t)*at / PAGE);

    if (pages < -(1 << 20) || pages >= 1 << 20)
        return false;
    qprof_emit(at, 0x90000000 | (uint32_t)((pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5 | reg)); /* adrp */
    if (value % PAGE)
        qprof_emit_add(at, reg, reg, (int64_t)(value % PAGE));
    return true;
}

void qprof_emit_constant(uint8_t **at, int reg, uint64_t value)
{
    uint32_t opcode = 0xd2800000; /* movz, and then movk */

    if (value > UINT32_MAX && emit_relative(at, reg, value))
        return;
    for (unsigned part = 0; part < 4; part++) {
        uint16_t bits = (uint16_t)(value >> 16 * part);
        if (bits || (value == 0 && part == 0)) {
            qprof_emit(at, opcode | part << 21 | fields(reg, bits, 0));
            opcode = 0xf2800000;
        }
    }
}

void qprof_emit_registers(uint8_t **at, enum qprof_opcode opcode, int result, int left, int right,
                          unsigned shift)
{
    qprof_emit(at, (uint32_t)opcode << OPCODE_SHIFT | shift << 10 | fields(result, left, right));
}

void qprof_emit_add_index(uint8_t **at, int result, int base, int index, enum qprof_index_part part,
                          unsigned shift)
{
    static const uint32_t extensions[] = {
        [QPROF_INDEX_WHOLE] = 3, [QPROF_INDEX_UNSIGNED_WORD] = 2, [QPROF_INDEX_SIGNED_WORD] = 6};

    qprof_emit(at, 0x8b200000 | extensions[part] << 13 | shift << 10 | fields(result, base, index));
}

void qprof_emit_add(uint8_t **at, int result, int source, int64_t amount)
{
    uint32_t opcode = amount < 0 ? 0xd1000000 : 0x91000000;
    uint64_t rest = (uint64_t)(amount < 0 ? -amount : amount);

    do {
        uint32_t pages = rest / PAGE < PAGE ? (uint32_t)(rest / PAGE) : PAGE - 1;
        qprof_emit(at, opcode | (pages ? 1 << 22 | pages << 10 : (uint32_t)rest << 10) |
                           fields(result, source, 0));
        rest -= pages ? (uint64_t)pages * PAGE : rest;
        source = result;
    } while (rest);
}

void qprof_emit_extract(uint8_t **at, int result, int source, unsigned low, unsigned count)
{
    qprof_emit(at, 0xd3400000 | (low + count - 1) << 10 | fields(result, source, (int)low)); /* ubfx */
}

void qprof_emit_transfer(uint8_t **at, enum qprof_transfer transfer, int reg, int base, int32_t offset)
{
    uint32_t opcode = (uint32_t)transfer << TRANSFER_SHIFT;

    qprof_emit(at, opcode | (uint32_t)offset >> qprof_bits(opcode, 31, 30) << 10 | fields(reg, base, 0));
}

void qprof_emit_indexed(uint8_t **at, enum qprof_transfer transfer, int reg, int base, int index, bool scaled)
{
    uint32_t opcode = ((uint32_t)transfer << TRANSFER_SHIFT & ~(1U << 24)) | 0x00206800;

    qprof_emit(at, opcode | (uint32_t)scaled << 12 | fields(reg, base, index));
}

struct qprof_place qprof_emit_reach(uint8_t **at, int spare, int base, int32_t offset)
{
    int32_t low = offset % 4 ? 0 : offset & (PAGE - 1);

    if (offset >= 0 && offset < 4 * PAGE && offset % 4 == 0)
        return (struct qprof_place){base, offset};
    qprof_emit_add(at, spare, base, offset - low);
    return (struct qprof_place){spare, low};
}

void qprof_emit_far_load(uint8_t **at, enum qprof_transfer load, int reg, int base, int32_t offset)
{
    struct qprof_place place = {reg, 0};

    if (load == QPROF_LOAD && offset % 8)
        qprof_emit_add(at, reg, base, offset);
    else
        place = qprof_emit_reach(at, reg, base, offset);
    qprof_emit_transfer(at, load, reg, place.base, place.offset);
}

static bool tests_bit(uint32_t branch)
{
    return qprof_bits(branch, 30, 25) == 0x1b;
}

static uint32_t aimed(uint32_t branch, int64_t distance)
{
    bool is_jump = qprof_bits(branch, 30, 26) == 5;
    uint32_t field = is_jump ? 0x3ffffff : tests_bit(branch) ? 0x3fff << 5 : 0x7ffff << 5;

    return (branch & ~field) | ((uint32_t)(distance / 4) << (is_jump ? 0 : 5) & field);
}

void qprof_emit_branch(uint8_t **at, uint32_t branch, const uint8_t *target)
{
    qprof_emit(at, aimed(branch, target - *at));
}

uint8_t *qprof_emit_jump(uint8_t **at, const uint8_t *target)
{
    qprof_emit_branch(at, QPROF_ALWAYS, target);
    return *at - QPROF_INSTRUCTION_BYTES;
}

void qprof_emit_jump_to(uint8_t **at, int reg)
{
    qprof_emit(at, 0xd61f0000 | fields(0, reg, 0));
}

uint32_t qprof_if_zero(int reg)
{
    return 0xb4000000 | (uint32_t)reg;
}

uint32_t qprof_if_bit_clear(int reg, unsigned bit)
{
    return 0x36000000 | bit / 32 << 31 | bit % 32 << 19 | (uint32_t)reg;
}

uint32_t qprof_opposite(uint32_t branch)
{
    return branch ^ (qprof_bit(branch, 29) ? 1U << 24 : 1);
}

void qprof_emit_jump_if(uint8_t **at, uint32_t branch, const uint8_t *target)
{
    int64_t reach = tests_bit(branch) ? 1 << 15 : 1 << 20;

    if (target - *at >= -reach && target - *at < reach) {
        qprof_emit_branch(at, branch, target);
        return;
    }
    uint8_t *skip = qprof_emit_skip(at, qprof_opposite(branch));
    qprof_emit_jump(at, target);
    qprof_land(skip, *at);
}

uint8_t *qprof_emit_skip(uint8_t **at, uint32_t branch)
{
    qprof_emit(at, branch);
    return *at - QPROF_INSTRUCTION_BYTES;
}

void qprof_land(uint8_t *skip, const uint8_t *at)
{
    uint32_t branch;

    memcpy(&branch, skip, sizeof branch);
    qprof_emit_branch(&skip, branch, at);
}
