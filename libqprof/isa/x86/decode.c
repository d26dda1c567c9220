/* An instruction's control flow, registers, flags and integer arithmetic. */
#include <string.h>

#include "isa/x86/encoding.h"

enum {
    ARITHMETIC_FLAGS = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF |
                       ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF,
};

const struct qprof_architecture qprof_architecture = {
    .stack_pointer = ZYDIS_REGISTER_RSP - ZYDIS_REGISTER_RAX,
    .frame_pointer = ZYDIS_REGISTER_RBP - ZYDIS_REGISTER_RAX,
    .call_results = 1 | UINT64_C(1) << QPROF_REG_FIRST_VECTOR,             /* rax, xmm0 */
    .late_registers = 0xf000 | UINT64_C(0xff00) << QPROF_REG_FIRST_VECTOR, /* r12 to r15, xmm8 to xmm15 */
    .all_flags = ARITHMETIC_FLAGS,
    .carry_flag = ZYDIS_CPUFLAG_CF,
};

int qprof_register_number(ZydisRegister reg)
{
    /* Zydis lists al to bl, ah to bh, spl to r15b, and then sixteen registers of each wider size. */
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15)
        return (int)(reg - ZYDIS_REGISTER_AX) % 16;
    if (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_R15B)
        return (int)(reg - ZYDIS_REGISTER_AH);
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_BL)
        return (int)(reg - ZYDIS_REGISTER_AL);
    if (reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_ZMM31)
        return QPROF_REG_FIRST_VECTOR + (int)(reg - ZYDIS_REGISTER_XMM0) % 32;
    if (reg >= ZYDIS_REGISTER_K1 && reg <= ZYDIS_REGISTER_K7) /* k0 mostly stands for no mask */
        return QPROF_REG_FIRST_MASK + (int)(reg - ZYDIS_REGISTER_K0);
    return QPROF_REG_NONE;
}
_Static_assert(ZYDIS_REGISTER_R15 - ZYDIS_REGISTER_AX == 47 &&
                   ZYDIS_REGISTER_R15B - ZYDIS_REGISTER_AH == 15 &&
                   ZYDIS_REGISTER_ZMM31 - ZYDIS_REGISTER_XMM0 == 95,
               "Zydis has changed the order of its registers");

static enum qprof_flow flow_of(const ZydisDecodedInstruction *decoded)
{
    bool direct = decoded->raw.imm[0].is_relative;

    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return direct ? QPROF_FLOW_JUMP : QPROF_FLOW_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return direct ? QPROF_FLOW_CALL : QPROF_FLOW_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return QPROF_FLOW_RETURN;
    default:
        return direct ? QPROF_FLOW_BRANCH : QPROF_FLOW_NEXT;
    }
}

static enum qprof_service service_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
        return QPROF_SERVICE_SYSTEM_CALL;
    case ZYDIS_MNEMONIC_PAUSE:
        return QPROF_SERVICE_PAUSE;
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
        return QPROF_SERVICE_TIMESTAMP;
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED:
        return QPROF_SERVICE_RANDOM_NUMBER;
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return QPROF_SERVICE_TRAP;
    default:
        return decoded->meta.category == ZYDIS_CATEGORY_INTERRUPT ? QPROF_SERVICE_TRAP : QPROF_SERVICE_NONE;
    }
}

static void describe_flow(struct qprof_instruction *instruction, const struct qprof_encoding *encoding)
{
    const ZydisDecodedInstruction *decoded = &encoding->decoded;
    enum qprof_flow flow = instruction->flow = flow_of(decoded);

    instruction->service = service_of(decoded);
    if (decoded->raw.imm[0].is_relative)
        instruction->target = instruction->address + decoded->length + (uint64_t)decoded->raw.imm[0].value.s;
    bool through_register = (flow == QPROF_FLOW_INDIRECT_JUMP || flow == QPROF_FLOW_INDIRECT_CALL) &&
                            encoding->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER;
    instruction->target_register =
        through_register ? qprof_register_number(encoding->operands[0].reg.value) : QPROF_REG_NONE;
}

static qprof_register_set bit_of(ZydisRegister reg)
{
    return qprof_register_bit(qprof_register_number(reg));
}

static void add_register(struct qprof_instruction *instruction, const ZydisDecodedOperand *operand)
{
    ZydisRegister reg = operand->reg.value;

    if (reg == ZYDIS_REGISTER_RSP && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
        instruction->moves_stack = true;
        return;
    }
    qprof_register_set bit = bit_of(reg);
    if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
        instruction->reads |= bit;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        instruction->writes |= bit;
    if (reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_ZMM31 &&
        qprof_register_bytes(reg) > instruction->vector_bytes)
        instruction->vector_bytes = qprof_register_bytes(reg);
}

static void describe_registers(struct qprof_instruction *instruction, const struct qprof_encoding *encoding)
{
    const ZydisDecodedInstruction *decoded = &encoding->decoded;

    for (unsigned i = 0; i < decoded->operand_count; i++) {
        const ZydisDecodedOperand *operand = &encoding->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            add_register(instruction, operand);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            *(operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? &instruction->reads
                                                         : &instruction->address_reads) |=
                bit_of(operand->mem.base) | bit_of(operand->mem.index);
    }
    /* Zydis leaves out that some string instructions step their pointers. */
    if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP)
        instruction->writes |= instruction->address_reads;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH || decoded->mnemonic == ZYDIS_MNEMONIC_POP)
        instruction->stack_step =
            (int8_t)(decoded->operand_width / (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH ? -8 : 8));
}

/* Shifts and repeats by a count of zero leave the flags. */
static unsigned flags_overwritten(const ZydisDecodedInstruction *decoded)
{
    const ZydisAccessedFlags *flags = decoded->cpu_flags;

    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_STRINGOP:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT:
        return 0;
    case ZYDIS_CATEGORY_LOGICAL: /* AF is "undefined", but every CPU clears it */
        return flags->modified | flags->set_0 | flags->undefined;
    default:
        return flags->modified | flags->set_0 | flags->set_1;
    }
}

static struct qprof_flag_use flags_of(const ZydisDecodedInstruction *decoded)
{
    const ZydisAccessedFlags *flags = decoded->cpu_flags;

    if (!flags)
        return (struct qprof_flag_use){0};
    return (struct qprof_flag_use){
        .read = flags->tested & ARITHMETIC_FLAGS,
        .computed = flags->modified & ARITHMETIC_FLAGS,
        .changed = (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & ARITHMETIC_FLAGS,
        .overwritten = flags_overwritten(decoded) & ARITHMETIC_FLAGS,
    };
}

/* Sources are operands by their place, or these constants. */
enum {
    ZERO = -1,
    ONE = -2,
};

static struct qprof_operand source_of(struct qprof_instruction *instruction,
                                      const struct qprof_encoding *encoding, int place)
{
    if (place < 0)
        return (struct qprof_operand){QPROF_OPERAND_CONSTANT, .constant = place == ONE};
    const ZydisDecodedOperand *operand = &encoding->operands[place];
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (struct qprof_operand){QPROF_OPERAND_CONSTANT, .constant = operand->imm.value.u};
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return (struct qprof_operand){QPROF_OPERAND_REGISTER,
                                      .reg = qprof_register_number(operand->reg.value)};
    if (operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
        return (struct qprof_operand){.kind = QPROF_OPERAND_LOADED};
    instruction->arithmetic.address = qprof_describe_address(instruction, operand);
    return (struct qprof_operand){.kind = QPROF_OPERAND_ADDRESS};
}

static void describe_arithmetic(struct qprof_instruction *instruction, const struct qprof_encoding *encoding)
{
    static const struct formula {
        int8_t operation, left, right;
    } formulas[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
        [ZYDIS_MNEMONIC_MOV] = {QPROF_ARITHMETIC_COPY, 1, ZERO},
        [ZYDIS_MNEMONIC_LEA] = {QPROF_ARITHMETIC_COPY, 1, ZERO},
        [ZYDIS_MNEMONIC_MOVZX] = {QPROF_ARITHMETIC_RESIZE, 1, ZERO},
        [ZYDIS_MNEMONIC_MOVSX] = {QPROF_ARITHMETIC_RESIZE, 1, ZERO},
        [ZYDIS_MNEMONIC_MOVSXD] = {QPROF_ARITHMETIC_RESIZE, 1, ZERO},
        [ZYDIS_MNEMONIC_CDQE] = {QPROF_ARITHMETIC_RESIZE, 1, ZERO},
        [ZYDIS_MNEMONIC_MOVQ] = {QPROF_ARITHMETIC_RESIZE, 1, ZERO}, /* compilers park pointers in vectors */
        [ZYDIS_MNEMONIC_VMOVQ] = {QPROF_ARITHMETIC_RESIZE, 1, ZERO},
        [ZYDIS_MNEMONIC_ADD] = {QPROF_ARITHMETIC_ADD, 0, 1},
        [ZYDIS_MNEMONIC_INC] = {QPROF_ARITHMETIC_ADD, 0, ONE},
        [ZYDIS_MNEMONIC_SUB] = {QPROF_ARITHMETIC_SUBTRACT, 0, 1},
        [ZYDIS_MNEMONIC_DEC] = {QPROF_ARITHMETIC_SUBTRACT, 0, ONE},
        [ZYDIS_MNEMONIC_NEG] = {QPROF_ARITHMETIC_SUBTRACT, ZERO, 0},
        [ZYDIS_MNEMONIC_IMUL] = {QPROF_ARITHMETIC_MULTIPLY, 1, 0},
        [ZYDIS_MNEMONIC_SHL] = {QPROF_ARITHMETIC_SHIFT_LEFT, 0, 1},
    };
    const struct formula *formula = &formulas[encoding->decoded.mnemonic];
    const ZydisDecodedOperand *result = &encoding->operands[0];
    struct qprof_arithmetic *arithmetic = &instruction->arithmetic;

    arithmetic->result = QPROF_REG_NONE;
    if (encoding->decoded.operand_count_visible && result->type == ZYDIS_OPERAND_TYPE_REGISTER &&
        (result->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
        arithmetic->result = (int8_t)qprof_register_number(result->reg.value);
        arithmetic->bytes = result->size / 8;
    }
    if (formula->operation == QPROF_ARITHMETIC_NONE)
        return;
    arithmetic->operation = (unsigned)formula->operation;
    arithmetic->left = source_of(instruction, encoding, formula->left);
    /* imul's second factor may be a third operand. */
    arithmetic->right =
        source_of(instruction, encoding, encoding->decoded.operand_count_visible == 3 ? 2 : formula->right);
}

static bool decode_encoding(const uint8_t *code, size_t size, struct qprof_encoding *out)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* No current CPU has MPX, so its instructions are the no-ops that they were before it. */
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, code, size, &out->decoded)) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &out->decoded, out->operands,
                                                   out->decoded.operand_count));
}

bool qprof_decode_x86(const uint8_t *code, size_t size, uint64_t address, struct qprof_instruction *out,
                      struct qprof_encoding *encoding)
{
    const ZydisDecodedInstruction *decoded = &encoding->decoded;

    if (!decode_encoding(code, size, encoding))
        return false;
    encoding->mask = decoded->avx.mask.reg == ZYDIS_REGISTER_K0 ? ZYDIS_REGISTER_NONE : decoded->avx.mask.reg;
    *out = (struct qprof_instruction){.address = address,
                                      .length = decoded->length,
                                      .flags = flags_of(decoded),
                                      .masked = encoding->mask != ZYDIS_REGISTER_NONE,
                                      .flops = qprof_describe_flops(encoding)};
    describe_flow(out, encoding);
    describe_registers(out, encoding);
    describe_arithmetic(out, encoding);
    qprof_describe_accesses(out, encoding);
    out->prefetches = decoded->meta.category == ZYDIS_CATEGORY_PREFETCH;
    out->locked = (decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
                  (decoded->mnemonic == ZYDIS_MNEMONIC_XCHG && out->access_count);
    out->divides = decoded->mnemonic == ZYDIS_MNEMONIC_DIV || decoded->mnemonic == ZYDIS_MNEMONIC_IDIV ||
                   (out->flops.lanes && strstr(ZydisMnemonicGetString(decoded->mnemonic), "div"));
    return true;
}

bool qprof_decode(const uint8_t *code, size_t size, uint64_t address, struct qprof_instruction *out)
{
    struct qprof_encoding encoding;

    return qprof_decode_x86(code, size, address, out, &encoding);
}
