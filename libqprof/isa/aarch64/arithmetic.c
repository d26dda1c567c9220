/* The integer arithmetic that addresses are made with. */
#include "isa/aarch64/encoding.h"

enum {
    LARGEST_SCALE_SHIFT = 7,
    PAGE_SHIFT = 12, /* for adrp, whatever the system's pages are */
};

static struct qprof_operand constant(uint64_t value)
{
    return (struct qprof_operand){QPROF_OPERAND_CONSTANT, .constant = value};
}

static struct qprof_operand in_register(int reg)
{
    return reg == QPROF_REG_NONE ? constant(0) : (struct qprof_operand){QPROF_OPERAND_REGISTER, .reg = reg};
}

static void set(struct qprof_arithmetic *arithmetic, int operation, struct qprof_operand left,
                struct qprof_operand right)
{
    arithmetic->operation = (unsigned)operation;
    arithmetic->left = left;
    arithmetic->right = right;
}

static void copy(struct qprof_arithmetic *arithmetic, struct qprof_operand value)
{
    set(arithmetic, QPROF_ARITHMETIC_COPY, value, constant(0));
}

static void add(struct qprof_arithmetic *arithmetic, bool subtracts, int left, struct qprof_operand right)
{
    if (right.kind == QPROF_OPERAND_CONSTANT && right.constant == 0)
        copy(arithmetic, in_register(left));
    else
        set(arithmetic, subtracts ? QPROF_ARITHMETIC_SUBTRACT : QPROF_ARITHMETIC_ADD, in_register(left),
            right);
}

static void add_scaled(struct qprof_arithmetic *arithmetic, uint32_t word, int base, unsigned shift,
                       enum qprof_index_part part)
{
    int8_t index = qprof_general_at(word, 16);

    if (shift == 0 && part == QPROF_INDEX_WHOLE) {
        add(arithmetic, qprof_bit(word, 30), base, in_register(index));
    } else if (!qprof_bit(word, 30) && shift <= LARGEST_SCALE_SHIFT) {
        arithmetic->address = (struct qprof_address){
            .base = (int8_t)base, .index = index, .scale = 1U << shift, .index_part = part};
        copy(arithmetic, (struct qprof_operand){.kind = QPROF_OPERAND_ADDRESS});
    }
}

static void add_extended(struct qprof_arithmetic *arithmetic, uint32_t word)
{
    enum qprof_index_part part = qprof_bit(word, 13)   ? QPROF_INDEX_WHOLE
                                 : qprof_bit(word, 15) ? QPROF_INDEX_SIGNED_WORD
                                                       : QPROF_INDEX_UNSIGNED_WORD;

    if (qprof_bit(word, 14)) /* or it extends a byte or two */
        add_scaled(arithmetic, word, (int)qprof_bits(word, 9, 5), qprof_bits(word, 12, 10), part);
}

static void bit_field(struct qprof_arithmetic *arithmetic, uint32_t word)
{
    unsigned rotation = qprof_bits(word, 21, 16), top = qprof_bits(word, 15, 10);
    struct qprof_operand source = in_register(qprof_general_at(word, 5));

    if (qprof_bit(word, 30) && top + 1 == rotation)
        set(arithmetic, QPROF_ARITHMETIC_SHIFT_LEFT, source, constant(8U * arithmetic->bytes - rotation));
    else if (rotation == 0 && (top == 7 || top == 15 || top == 31))
        set(arithmetic, QPROF_ARITHMETIC_RESIZE, source, constant(0));
}

/* The lanes that one of SVE's patterns selects. */
static unsigned lanes_in_pattern(unsigned pattern, unsigned lanes)
{
    enum {
        POWER_OF_2,
        EIGHT = 8,
        TWO_HUNDRED_FIFTY_SIX = 13,
        MULTIPLE_OF_4 = 29,
        MULTIPLE_OF_3,
        ALL
    };
    unsigned fixed = pattern <= EIGHT ? pattern : 8U << (pattern - EIGHT) % 8;

    if (pattern == POWER_OF_2)
        return 1U << (31 - __builtin_clz(lanes));
    if (pattern <= TWO_HUNDRED_FIFTY_SIX)
        return fixed <= lanes ? fixed : 0;
    return pattern < MULTIPLE_OF_4 ? 0
           : pattern == ALL        ? lanes
                                   : lanes - lanes % (pattern == MULTIPLE_OF_3 ? 3 : 4);
}

static void count_lanes(struct qprof_arithmetic *arithmetic, uint32_t word)
{
    uint64_t count =
        (uint64_t)(qprof_bits(word, 19, 16) + 1) *
        lanes_in_pattern(qprof_bits(word, 9, 5), qprof_cpu_sizes()->vector_bytes >> qprof_bits(word, 23, 22));

    if (qprof_bit(word, 20))
        add(arithmetic, qprof_bit(word, 10), arithmetic->result, constant(count));
    else
        copy(arithmetic, constant(count));
}

static uint64_t vector_lengths(uint32_t word)
{
    return (uint64_t)qprof_signed_bits(word, 10, 5) *
           (qprof_cpu_sizes()->vector_bytes / (qprof_bit(word, 22) ? 8 : 1));
}

static uint64_t pc_address(uint32_t word, uint64_t pc)
{
    uint64_t offset = (uint64_t)(4 * qprof_signed_bits(word, 23, 5)) + qprof_bits(word, 30, 29);

    return qprof_bit(word, 31) ? ((pc >> PAGE_SHIFT) + offset) << PAGE_SHIFT : pc + offset;
}

static uint64_t wide_constant(uint32_t word)
{
    uint64_t value = (uint64_t)qprof_bits(word, 20, 5) << 16 * qprof_bits(word, 22, 21);

    return qprof_bit(word, 30) ? value : ~value;
}

static void load(struct qprof_instruction *instruction, uint32_t word)
{
    struct qprof_arithmetic *arithmetic = &instruction->arithmetic;
    unsigned bytes = instruction->access[0].lane_bytes;
    bool extends_sign =
        instruction->access[0].address.pc_relative ? qprof_bit(word, 31) : qprof_bit(word, 23);

    if (arithmetic->result == QPROF_REG_NONE || arithmetic->result >= QPROF_REG_FIRST_VECTOR)
        return;
    arithmetic->bytes = bytes == 8 || (extends_sign && (bytes == 4 || !qprof_bit(word, 22))) ? 8 : 4;
    set(arithmetic, bytes == arithmetic->bytes ? QPROF_ARITHMETIC_COPY : QPROF_ARITHMETIC_RESIZE,
        (struct qprof_operand){.kind = QPROF_OPERAND_LOADED}, constant(0));
}

/* Where bit 31 does not tell, the whole register is taken to be set. */
static unsigned result_bytes(const struct qprof_instruction *instruction,
                             const struct qprof_encoding *encoding)
{
    uint32_t word = encoding->word;
    bool has_width_bit = (qprof_bits(word, 27, 25) == 5 && qprof_bits(word, 28, 26) != 5) ||
                         (qprof_bits(word, 28, 26) == 4 && encoding->row->form != QPROF_FORM_PC_ADDRESS);

    if (instruction->arithmetic.result >= QPROF_REG_FIRST_VECTOR)
        return instruction->vector_bytes < UINT8_MAX ? instruction->vector_bytes : UINT8_MAX;
    return has_width_bit && !qprof_bit(word, 31) ? 4 : 8;
}

void qprof_describe_arithmetic(struct qprof_instruction *instruction, const struct qprof_encoding *encoding)
{
    struct qprof_arithmetic *arithmetic = &instruction->arithmetic;
    uint32_t word = encoding->word;
    int first = qprof_general_at(word, 5), second = qprof_general_at(word, 16);

    arithmetic->bytes = result_bytes(instruction, encoding);
    switch (encoding->row->form) {
    case QPROF_FORM_PC_ADDRESS:
        copy(arithmetic, constant(pc_address(word, instruction->address)));
        break;
    case QPROF_FORM_ADD_CONSTANT:
        add(arithmetic, qprof_bit(word, 30), (int)qprof_bits(word, 9, 5),
            constant(qprof_bits(word, 21, 10) << 12 * qprof_bit(word, 22)));
        break;
    case QPROF_FORM_ADD_SHIFTED:
        if (qprof_bits(word, 23, 22) == 0)
            add_scaled(arithmetic, word, first, qprof_bits(word, 15, 10), QPROF_INDEX_WHOLE);
        break;
    case QPROF_FORM_ADD_EXTENDED:
        add_extended(arithmetic, word);
        break;
    case QPROF_FORM_MOVE:
        copy(arithmetic, in_register(second));
        break;
    case QPROF_FORM_MOVE_CONSTANT:
        copy(arithmetic, constant(wide_constant(word)));
        break;
    case QPROF_FORM_MOVE_ACROSS:
        set(arithmetic, QPROF_ARITHMETIC_RESIZE,
            in_register(qprof_bit(word, 16) ? first : QPROF_REG_FIRST_VECTOR + (int)qprof_bits(word, 9, 5)),
            constant(0));
        break;
    case QPROF_FORM_BIT_FIELD:
        bit_field(arithmetic, word);
        break;
    case QPROF_FORM_MULTIPLY:
        set(arithmetic, QPROF_ARITHMETIC_MULTIPLY, in_register(first), in_register(second));
        break;
    case QPROF_FORM_ADD_VECTOR_LENGTHS:
        add(arithmetic, false, (int)qprof_bits(word, 20, 16), constant(vector_lengths(word)));
        break;
    case QPROF_FORM_READ_VECTOR_LENGTH:
        copy(arithmetic, constant(vector_lengths(word)));
        break;
    case QPROF_FORM_COUNT_LANES:
        count_lanes(arithmetic, word);
        break;
    case QPROF_FORM_ONE_REGISTER:
    case QPROF_FORM_LITERAL:
        load(instruction, word);
        break;
    default:
        break;
    }
}
