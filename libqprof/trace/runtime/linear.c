#include "trace/runtime/linear.h"

enum {
    THREAD_POINTER = QPROF_FIRST_LOADED, /* the thread-relative load at offset 0 stands for it */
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

static bool is_general(int reg)
{
    return reg != QPROF_REG_NONE && reg < QPROF_REG_FIRST_VECTOR;
}

static struct qprof_linear effective_address(struct qprof_values *values, const struct qprof_address *form)
{
    struct qprof_linear address = constant((uint64_t)form->displacement);

    if (form->narrow || form->index >= QPROF_REG_FIRST_VECTOR || form->index_part != QPROF_INDEX_WHOLE)
        return unknown(values);
    if (form->base != QPROF_REG_NONE)
        address = sum_of(values, address, values->reg[form->base], 1);
    if (form->index != QPROF_REG_NONE)
        address = sum_of(values, address, values->reg[form->index], form->scale);
    return address;
}

struct qprof_linear qprof_address_of(struct qprof_values *values, const struct qprof_access *access)
{
    struct qprof_linear address = effective_address(values, &access->address);

    if (access->address.thread_relative)
        address = sum_of(values, address, qprof_linear_symbol(THREAD_POINTER), 1);
    return address.narrow ? unknown(values) : address;
}

static struct qprof_linear loaded_value(struct qprof_values *values, const struct qprof_access *access)
{
    if (values->load_count == QPROF_MAX_LOADS)
        return unknown(values);
    struct qprof_linear address = qprof_address_of(values, access);
    bool from_register = address.count == 1 && address.factor[0] == 1 &&
                         address.symbol[0] < QPROF_FIRST_LOADED &&
                         address.constant == (uint64_t)(int32_t)address.constant;
    if (access->lane_bytes != 8 || (address.count > 0 && !from_register))
        return unknown(values);
    values->loads[values->load_count] = (struct qprof_load){
        .base = (int8_t)(from_register ? address.symbol[0] : -1), .offset = (int64_t)address.constant};
    return qprof_linear_symbol(QPROF_FIRST_LOADED + values->load_count++);
}

/* A value that is known only in part gets a symbol when it is used whole. */
static struct qprof_linear operand_value(struct qprof_values *values,
                                         const struct qprof_instruction *instruction,
                                         const struct qprof_operand *operand)
{
    if (operand->kind == QPROF_OPERAND_CONSTANT)
        return constant(operand->constant);
    if (operand->kind == QPROF_OPERAND_LOADED)
        return loaded_value(values, &instruction->access[0]);
    if (operand->kind == QPROF_OPERAND_REGISTER && !is_general(operand->reg))
        return unknown(values);
    struct qprof_linear value = operand->kind == QPROF_OPERAND_REGISTER
                                    ? values->reg[operand->reg]
                                    : effective_address(values, &instruction->arithmetic.address);
    return value.narrow && instruction->arithmetic.bytes == 8 ? unknown(values) : value;
}

/* What an instruction leaves in a register of 32 or 64 bits. */
static struct qprof_linear result_of(struct qprof_values *values, const struct qprof_instruction *instruction)
{
    const struct qprof_arithmetic *arithmetic = &instruction->arithmetic;
    const struct qprof_operand *left = &arithmetic->left, *right = &arithmetic->right;
    bool by_constant = right->kind == QPROF_OPERAND_CONSTANT;

    if (arithmetic->operation == QPROF_ARITHMETIC_COPY)
        return operand_value(values, instruction, left);
    if (arithmetic->operation == QPROF_ARITHMETIC_ADD || arithmetic->operation == QPROF_ARITHMETIC_SUBTRACT)
        return sum_of(values, operand_value(values, instruction, left),
                      operand_value(values, instruction, right),
                      arithmetic->operation == QPROF_ARITHMETIC_ADD ? 1 : -1);
    if (arithmetic->operation == QPROF_ARITHMETIC_MULTIPLY && by_constant)
        return sum_of(values, constant(0), operand_value(values, instruction, left),
                      (int64_t)right->constant);
    if (arithmetic->operation == QPROF_ARITHMETIC_SHIFT_LEFT && by_constant && right->constant < 31)
        return sum_of(values, constant(0), operand_value(values, instruction, left), 1 << right->constant);
    return unknown(values);
}

static struct qprof_linear stepped_base(struct qprof_values *values, const struct qprof_base_step *step)
{
    struct qprof_linear base = values->reg[step->base];

    base = step->by_register == QPROF_REG_NONE ? sum_of(values, base, constant(1), step->by_constant)
                                               : sum_of(values, base, values->reg[step->by_register], 1);
    return base.narrow ? unknown(values) : base;
}

uint32_t qprof_values_step(struct qprof_values *values, const struct qprof_instruction *instruction)
{
    const struct qprof_arithmetic *arithmetic = &instruction->arithmetic;
    struct qprof_linear *stack = &values->reg[qprof_architecture.stack_pointer];
    uint32_t written = (uint32_t)instruction->writes, others = written;
    const struct qprof_base_step *step = &instruction->base_step;
    struct qprof_linear base = step->moves ? stepped_base(values, step) : (struct qprof_linear){0};

    if (is_general(arithmetic->result) && arithmetic->bytes >= 4) {
        values->reg[arithmetic->result] = result_of(values, instruction);
        values->reg[arithmetic->result].narrow |= arithmetic->bytes == 4;
        others &= ~(1U << arithmetic->result);
    }
    if (step->moves) {
        values->reg[step->base] = base;
        others &= ~(1U << step->base);
    }
    for (; others; others &= others - 1)
        values->reg[__builtin_ctz(others)] = unknown(values);
    if (!instruction->moves_stack)
        return written;
    *stack = instruction->stack_step ? sum_of(values, *stack, constant(1), instruction->stack_step)
                                     : unknown(values);
    return written | 1U << qprof_architecture.stack_pointer;
}
