#include "trace/x86/linear.h"

enum {
    STACK_POINTER = 4,
    THREAD_POINTER = QPROF_FIRST_LOADED, /* the ABI keeps it at fs:0 */
};

struct qprof_linear qprof_linear_symbol(unsigned symbol)
{
    return (struct qprof_linear){.factor = {1}, .symbol = {(uint16_t)symbol}, .count = 1};
}

static struct qprof_linear constant(uint64_t value)
{
    return (struct qprof_linear){.constant = value};
}

static bool append(struct qprof_linear *form, uint16_t symbol, int64_t factor)
{
    if (factor == 0)
        return true;
    if (form->count == QPROF_MAX_LINEAR_TERMS || factor != (int32_t)factor)
        return false;
    form->symbol[form->count] = symbol;
    form->factor[form->count++] = (int32_t)factor;
    return true;
}

bool qprof_linear_add(struct qprof_linear *sum, const struct qprof_linear *addend, int64_t factor)
{
    struct qprof_linear result = {.constant = sum->constant + (uint64_t)factor * addend->constant,
                                  .narrow = sum->narrow || addend->narrow};
    bool fits = factor == (int32_t)factor;

    for (unsigned i = 0, j = 0; fits && (i < sum->count || j < addend->count);) {
        uint16_t left = i < sum->count ? sum->symbol[i] : UINT16_MAX;
        uint16_t right = j < addend->count ? addend->symbol[j] : UINT16_MAX;
        int64_t total = left <= right ? sum->factor[i++] : 0;
        total += right <= left ? factor * addend->factor[j++] : 0;
        fits = append(&result, left < right ? left : right, total);
    }
    *sum = result;
    return fits;
}

bool qprof_linear_parallel(const struct qprof_linear *one, const struct qprof_linear *other)
{
    bool same = one->count == other->count;

    for (unsigned i = 0; same && i < one->count; i++)
        same = one->symbol[i] == other->symbol[i] && one->factor[i] == other->factor[i];
    return same;
}

void qprof_values_start(struct qprof_values *values)
{
    for (unsigned i = 0; i < QPROF_FIRST_LOADED; i++)
        values->reg[i] = qprof_linear_symbol(i);
    values->loads[0] = (struct qprof_load){.base = -1, .thread_relative = true};
    values->load_count = 1;
    values->next_unknown = QPROF_FIRST_UNKNOWN;
}

static struct qprof_linear unknown(struct qprof_values *values)
{
    return qprof_linear_symbol(values->next_unknown++);
}

static struct qprof_linear sum_of(struct qprof_values *values, struct qprof_linear sum,
                                  struct qprof_linear addend, int64_t factor)
{
    return qprof_linear_add(&sum, &addend, factor) ? sum : unknown(values);
}

/* A register of 32 or 64 bits. A value that is known only in part gets a symbol when it is used whole. */
static struct qprof_linear register_value(struct qprof_values *values, ZydisRegister name)
{
    int number = qprof_register_number(name);

    if (number < 0)
        return unknown(values);
    if (name >= ZYDIS_REGISTER_RAX && values->reg[number].narrow)
        return unknown(values);
    return values->reg[number];
}

static struct qprof_linear effective_address(struct qprof_values *values,
                                             const ZydisDecodedOperandMem *memory, int64_t displacement)
{
    struct qprof_linear address = constant((uint64_t)displacement);
    const ZydisRegister parts[] = {memory->base, memory->index};

    for (int i = 0; i < 2; i++) {
        if (parts[i] == ZYDIS_REGISTER_NONE || parts[i] == ZYDIS_REGISTER_RIP)
            continue;
        int number = qprof_register_number(parts[i]);
        if (number < 0 || parts[i] < ZYDIS_REGISTER_RAX)
            return unknown(values);
        address = sum_of(values, address, values->reg[number], i == 0 ? 1 : memory->scale);
    }
    return address;
}

struct qprof_linear qprof_address_of(struct qprof_values *values, const struct qprof_access *access)
{
    const ZydisDecodedOperandMem *memory = &access->operand->mem;
    struct qprof_linear address = effective_address(values, memory, access->displacement);

    if (memory->segment == ZYDIS_REGISTER_FS)
        address = sum_of(values, address, qprof_linear_symbol(THREAD_POINTER), 1);
    return address.narrow ? unknown(values) : address;
}

static struct qprof_linear loaded_value(struct qprof_values *values,
                                        const struct qprof_instruction *instruction)
{
    struct qprof_access accesses[QPROF_MAX_ACCESSES];

    if (values->load_count == QPROF_MAX_LOADS || qprof_instruction_accesses(instruction, accesses) != 1)
        return unknown(values);
    struct qprof_linear address = qprof_address_of(values, &accesses[0]);
    bool from_register = address.count == 1 && address.factor[0] == 1 &&
                         address.symbol[0] < QPROF_FIRST_LOADED &&
                         address.constant == (uint64_t)(int32_t)address.constant;
    if (accesses[0].lane_bytes != 8 || (address.count > 0 && !from_register))
        return unknown(values);
    values->loads[values->load_count] = (struct qprof_load){
        .base = (int8_t)(from_register ? address.symbol[0] : -1), .offset = (int64_t)address.constant};
    return qprof_linear_symbol(QPROF_FIRST_LOADED + values->load_count++);
}

static struct qprof_linear operand_value(struct qprof_values *values,
                                         const struct qprof_instruction *instruction, unsigned index)
{
    const ZydisDecodedOperand *operand = &instruction->operands[index];

    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return constant(operand->imm.value.u);
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return register_value(values, operand->reg.value);
    if (operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
        return loaded_value(values, instruction);
    uint64_t next =
        operand->mem.base == ZYDIS_REGISTER_RIP ? instruction->address + instruction->decoded.length : 0;
    struct qprof_linear address =
        effective_address(values, &operand->mem, (int64_t)next + operand->mem.disp.value);
    return address.narrow && instruction->decoded.operand_width == 64 ? unknown(values) : address;
}

/* What an instruction leaves in its first operand, a register of 32 or 64 bits. */
static struct qprof_linear result_of(struct qprof_values *values, const struct qprof_instruction *instruction)
{
    const ZydisDecodedOperand *last = &instruction->operands[instruction->decoded.operand_count_visible - 1];
    bool by_constant = last->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    int sign = mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_DEC ? -1 : 1;

    if (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA)
        return operand_value(values, instruction, 1);
    if (mnemonic == ZYDIS_MNEMONIC_IMUL && by_constant)
        return sum_of(values, constant(0), operand_value(values, instruction, 1), last->imm.value.s);

    struct qprof_linear before = operand_value(values, instruction, 0);
    if (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB)
        return sum_of(values, before, operand_value(values, instruction, 1), sign);
    if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC)
        return sum_of(values, before, constant(1), sign);
    if (mnemonic == ZYDIS_MNEMONIC_NEG)
        return sum_of(values, constant(0), before, -1);
    if (mnemonic == ZYDIS_MNEMONIC_SHL && by_constant && last->imm.value.u < 31)
        return sum_of(values, constant(0), before, 1 << last->imm.value.u);
    return unknown(values);
}

static struct qprof_linear written_value(struct qprof_values *values,
                                         const struct qprof_instruction *instruction,
                                         const ZydisDecodedOperand *operand)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisMnemonic mnemonic = decoded->mnemonic;
    bool hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;

    if (hidden && (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP))
        return sum_of(values, values->reg[STACK_POINTER], constant(decoded->operand_width / 8),
                      mnemonic == ZYDIS_MNEMONIC_PUSH ? -1 : 1);
    if (hidden || operand->id != 0 || operand->reg.value < ZYDIS_REGISTER_EAX)
        return unknown(values);
    struct qprof_linear result = result_of(values, instruction);
    result.narrow |= operand->reg.value < ZYDIS_REGISTER_RAX;
    return result;
}

uint16_t qprof_values_step(struct qprof_values *values, const struct qprof_instruction *instruction)
{
    uint16_t written = 0;

    for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        bool writes = operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                      (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
        int number = writes ? qprof_register_number(operand->reg.value) : -1;
        if (number >= 0) {
            values->reg[number] = written_value(values, instruction, operand);
            written |= 1U << number;
        }
    }
    /* Zydis leaves out that some string instructions step their pointers. */
    if (instruction->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP) {
        written |= qprof_registers_used(instruction);
        for (unsigned number = 0; number < QPROF_FIRST_LOADED; number++)
            if (written & (1U << number))
                values->reg[number] = unknown(values);
    }
    return written;
}
