#include "trace/x86/emit.h"

#include <string.h>

enum {
    REX = 0x40,
    ADDRESS_SIZE_PREFIX = 0x67,
    ESCAPE = 0x0f,
    JUMP = 0xe9,
    JUMP_IF = 0x80,
    JUMP_BYTES = 5,
    NO_INDEX = 4,
    NO_BASE = 5,
    HAS_SIB = 4,
    FETCH_BYTES = 32, /* a change within one such window is seen whole or not at all */
};

void qprof_emit_bytes(uint8_t **at, const void *bytes, size_t count)
{
    memcpy(*at, bytes, count);
    *at += count;
}

static void emit_int32(uint8_t **at, int64_t value)
{
    qprof_emit_bytes(at, &(int32_t){(int32_t)value}, sizeof(int32_t));
}

static void emit_opcode(uint8_t **at, unsigned opcode, int reg, int index, int base)
{
    unsigned rex = (opcode & QPROF_WIDE ? 8 : 0) | (reg > 7) << 2 | (index > 7) << 1 | (base > 7);

    if (rex)
        *(*at)++ = REX | rex;
    if (opcode & 0xff00)
        *(*at)++ = ESCAPE;
    *(*at)++ = (uint8_t)opcode;
}

static uint8_t pack(unsigned top, int middle, int low)
{
    return (uint8_t)(top << 6 | (middle & 7) << 3 | (low & 7));
}

static void emit_address(uint8_t **at, int reg, struct qprof_memory memory)
{
    bool has_base = memory.base != QPROF_REG_NONE, has_index = memory.index != QPROF_REG_NONE;
    bool is_short = has_base && memory.displacement == (int8_t)memory.displacement;
    unsigned mode = !has_base ? 0 : is_short ? 1 : 2;

    if (has_base && !has_index && (memory.base & 7) != HAS_SIB) {
        *(*at)++ = pack(mode, reg, memory.base);
    } else {
        *(*at)++ = pack(mode, reg, HAS_SIB);
        *(*at)++ = pack(has_index ? (unsigned)__builtin_ctz(memory.scale) : 0,
                        has_index ? memory.index : NO_INDEX, has_base ? memory.base : NO_BASE);
    }
    if (is_short)
        *(*at)++ = (uint8_t)memory.displacement;
    else
        emit_int32(at, memory.displacement);
}

static void emit_with_memory(uint8_t **at, unsigned opcode, int reg, struct qprof_memory memory)
{
    if (memory.base == QPROF_REG_NONE && memory.scale == 1) { /* the shorter encoding */
        memory.base = memory.index;
        memory.index = QPROF_REG_NONE;
    }
    if (memory.segment)
        *(*at)++ = memory.segment;
    if (memory.narrow)
        *(*at)++ = ADDRESS_SIZE_PREFIX;
    emit_opcode(at, opcode, reg, memory.index, memory.base);
    emit_address(at, reg, memory);
}

void qprof_emit(uint8_t **at, enum qprof_opcode opcode, int reg, struct qprof_memory memory)
{
    emit_with_memory(at, opcode, reg, memory);
}

void qprof_emit_registers(uint8_t **at, enum qprof_opcode opcode, int reg, int other)
{
    emit_opcode(at, opcode, reg, 0, other);
    *(*at)++ = pack(3, reg, other);
}

void qprof_emit_constant(uint8_t **at, int reg, uint64_t value)
{
    bool wide = value > UINT32_MAX;

    emit_opcode(at, (wide ? QPROF_WIDE : 0) | (0xb8 + (reg & 7)), 0, 0, reg);
    qprof_emit_bytes(at, &value, wide ? 8 : 4);
}

void qprof_emit_store32(uint8_t **at, struct qprof_memory memory, uint32_t value)
{
    emit_with_memory(at, 0xc7, 0, memory);
    emit_int32(at, value);
}

void qprof_emit_push_from(uint8_t **at, const void *nearby)
{
    QPROF_EMIT(at, 0xff, 0x35); /* push [rip + ...] */
    emit_int32(at, (const uint8_t *)nearby - (*at + sizeof(int32_t)));
}

void qprof_emit_jump_through(uint8_t **at, struct qprof_memory memory)
{
    emit_with_memory(at, 0xff, 4, memory);
}

void qprof_emit_increment(uint8_t **at, struct qprof_memory memory)
{
    emit_with_memory(at, QPROF_WIDE | 0xff, 0, memory);
}

void qprof_emit_test32(uint8_t **at, struct qprof_memory memory, uint32_t bits)
{
    emit_with_memory(at, 0xf7, 0, memory);
    emit_int32(at, bits);
}

void qprof_emit_compare(uint8_t **at, struct qprof_memory memory, const uint8_t *expected, unsigned bytes)
{
    emit_with_memory(at, bytes == 1 ? 0x80 : 0x81, 7, memory);
    qprof_emit_bytes(at, expected, bytes);
}

static void encode(uint8_t **at, ZydisEncoderRequest *request)
{
    ZyanUSize length = ZYDIS_MAX_INSTRUCTION_LENGTH;

    request->machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
    request->operand_count += 2;
    if (ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(request, *at, &length)))
        *at += length;
    else
        QPROF_EMIT(at, ESCAPE, 0x0b); /* ud2; the unit tests try every form that is asked for */
}

static ZydisEncoderOperand register_operand(ZydisRegister reg)
{
    return (ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = reg};
}

void qprof_emit_store_vector(uint8_t **at, struct qprof_memory memory, ZydisRegister vector)
{
    unsigned bytes = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, vector) / 8;
    bool needs_evex = bytes == 64 || ZydisRegisterGetId(vector) >= 16;
    ZydisEncoderRequest request = {
        .mnemonic = needs_evex ? ZYDIS_MNEMONIC_VMOVDQU64 : ZYDIS_MNEMONIC_VMOVDQU,
        .prefixes = ZYDIS_ATTRIB_HAS_SEGMENT_GS,
        .operand_count = needs_evex,
        .operands = {{.type = ZYDIS_OPERAND_TYPE_MEMORY,
                      .mem = {ZYDIS_REGISTER_NONE, ZYDIS_REGISTER_RAX + memory.index, memory.scale,
                              memory.displacement, (ZyanU16)bytes}},
                     register_operand(ZYDIS_REGISTER_K0)},
    };

    request.operands[1 + needs_evex] = register_operand(vector);
    encode(at, &request);
}

static ZydisMnemonic mask_mnemonic(ZydisRegister mask, unsigned lanes, unsigned lane_bytes)
{
    if (ZydisRegisterGetClass(mask) == ZYDIS_REGCLASS_MASK) /* kmovq needs AVX-512BW, as 32 lanes do */
        return lanes > 16 ? ZYDIS_MNEMONIC_KMOVQ : ZYDIS_MNEMONIC_KMOVW;
    return lane_bytes == 1   ? ZYDIS_MNEMONIC_PMOVMSKB
           : lane_bytes == 4 ? ZYDIS_MNEMONIC_VMOVMSKPS
                             : ZYDIS_MNEMONIC_VMOVMSKPD;
}

void qprof_emit_mask_bits(uint8_t **at, int reg, ZydisRegister mask, unsigned lanes, unsigned lane_bytes)
{
    ZydisMnemonic mnemonic = mask_mnemonic(mask, lanes, lane_bytes);
    ZydisRegister first = mnemonic == ZYDIS_MNEMONIC_KMOVQ ? ZYDIS_REGISTER_RAX : ZYDIS_REGISTER_EAX;
    ZydisEncoderRequest request = {.mnemonic = mnemonic,
                                   .operands = {register_operand(first + reg), register_operand(mask)}};

    encode(at, &request);
}

void qprof_emit_jump(uint8_t **at, enum qprof_condition condition, const uint8_t *target)
{
    if (condition == QPROF_ALWAYS)
        QPROF_EMIT(at, JUMP);
    else
        QPROF_EMIT(at, ESCAPE, JUMP_IF | condition);
    emit_int32(at, target - (*at + sizeof(int32_t)));
}

uint8_t *qprof_emit_patchable_jump(uint8_t **at, enum qprof_condition condition, const uint8_t *target)
{
    unsigned room = FETCH_BYTES - (uintptr_t)*at % FETCH_BYTES;

    if (room < JUMP_BYTES + (condition != QPROF_ALWAYS)) {
        ZydisEncoderNopFill(*at, room);
        *at += room;
    }
    uint8_t *jump = *at;
    qprof_emit_jump(at, condition, target);
    return jump;
}

void qprof_patch_jump(uint8_t *jump, const uint8_t *target)
{
    static const uint8_t nop[JUMP_BYTES] = {ESCAPE, 0x1f, 0x44, 0, 0};
    bool conditional = jump[0] == ESCAPE && (jump[1] & 0xf0) == JUMP_IF;
    uint8_t *end = jump + JUMP_BYTES + conditional;
    unsigned into_window = (uintptr_t)jump % FETCH_BYTES;
    uint8_t *word = into_window + sizeof(uint64_t) <= FETCH_BYTES ? jump : end - sizeof(uint64_t);
    uint8_t patched[sizeof(uint64_t)], *next = patched + (jump - word);

    memcpy(patched, word, sizeof patched);
    if (!conditional && target == end) {
        qprof_emit_bytes(&next, nop, sizeof nop);
    } else {
        qprof_emit_bytes(&next, conditional ? jump : &(uint8_t){JUMP}, 1 + conditional);
        emit_int32(&next, target - end);
    }
    uint64_t value;
    memcpy(&value, patched, sizeof value);
    __asm__ volatile("mov %1, %0" : "=m"(*(uint8_t(*)[sizeof value])word) : "r"(value)); /* in one store */
}

uint8_t *qprof_emit_skip(uint8_t **at, uint8_t opcode)
{
    QPROF_EMIT(at, opcode, 0);
    return *at;
}

void qprof_land(uint8_t *skip, const uint8_t *at)
{
    skip[-1] = (uint8_t)(at - skip);
}
