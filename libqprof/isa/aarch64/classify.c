#include "isa/classify.h"

#include <stdio.h>
#include <string.h>

#include "isa/aarch64/encoding.h"

static uint32_t word_at(const uint8_t *code)
{
    uint32_t word;

    memcpy(&word, code, sizeof word);
    return word;
}

static bool matches(uint32_t word, uint32_t mask, uint32_t value)
{
    return (word & mask) == value;
}

static int vector_at(uint32_t word, unsigned low)
{
    return QPROF_REG_FIRST_VECTOR + (int)qprof_bits(word, low + 4, low);
}

/* A constant 0 or an exclusive or of a register with itself. */
static bool is_zeroing(const struct qprof_instruction *instruction, uint32_t word)
{
    const struct qprof_arithmetic *arithmetic = &instruction->arithmetic;
    bool names_one_twice = vector_at(word, 5) == vector_at(word, 16);

    return (arithmetic->operation == QPROF_ARITHMETIC_COPY &&
            arithmetic->left.kind == QPROF_OPERAND_CONSTANT && arithmetic->left.constant == 0) ||
           matches(word, 0xbfffffe0, 0x2f00e400) || matches(word, 0xbfff1fe0, 0x0f000400) || /* movi */
           matches(word, 0x7f3fffe0, 0x1e2703e0) ||                                          /* fmov */
           matches(word, 0xff3fffe0, 0x2538c000) ||                                          /* dup */
           (names_one_twice && matches(word, 0xbfe0fc00, 0x2e201c00));
}

/* An or of a vector with itself. */
static bool is_vector_move(uint32_t word)
{
    return vector_at(word, 5) == vector_at(word, 16) &&
           (matches(word, 0xbfe0fc00, 0x0ea01c00) || matches(word, 0xffe0fc00, 0x04603000));
}

static enum qprof_operation operation_of(const struct qprof_instruction *instruction,
                                         const struct qprof_encoding *encoding)
{
    enum qprof_operation operation = encoding->row->operation;
    bool is_double = instruction->flops.element_bytes == 8;

    if (instruction->locked)
        return QPROF_OP_SERIAL;
    if (instruction->access[0].shape == QPROF_SHAPE_GATHERED)
        return QPROF_OP_GATHER_LANE;
    if (encoding->row->form == QPROF_FORM_ONE_STRUCTURE && (instruction->reads & instruction->writes) >> 32)
        return QPROF_OP_SHUFFLE;
    if (operation == QPROF_OP_LOAD || operation == QPROF_OP_STORE || is_vector_move(encoding->word) ||
        is_zeroing(instruction, encoding->word))
        return QPROF_OP_NONE;
    if (is_double && operation == QPROF_OP_DIVIDE_SP)
        return QPROF_OP_DIVIDE_DP;
    return is_double && operation == QPROF_OP_SQRT_SP ? QPROF_OP_SQRT_DP : operation;
}

static qprof_register_set factors_of(const struct qprof_instruction *instruction, uint32_t word)
{
    qprof_register_set vectors = instruction->reads & (qprof_register_set)UINT32_MAX
                                                          << QPROF_REG_FIRST_VECTOR;
    qprof_register_set first = qprof_register_bit(vector_at(word, 5));
    qprof_register_set result = qprof_register_bit(vector_at(word, 0));

    if (matches(word, 0xff208000, 0x65208000)) /* fmad overwrites a factor */
        return first | result;
    if (matches(word, 0xff000000, 0x1f000000)) /* fmadd names four registers */
        return first | qprof_register_bit(vector_at(word, 16));
    return first | (vectors & ~result);
}

static int divisor_of(uint32_t word, bool is_integer)
{
    if (is_integer)
        return qprof_general_at(word, 16);
    return vector_at(word, !qprof_is_sve(word) ? 16 : qprof_bit(word, 16) ? 5 : 0);
}

/* fcvt, fcvtl and fcvtn. */
static bool changes_precision(uint32_t word)
{
    return matches(word, 0xff3e7c00, 0x1e224000) || matches(word, 0x9fbfec00, 0x0e216800) ||
           matches(word, 0xfebce000, 0x6488a000);
}

struct qprof_classification qprof_classify(const struct qprof_instruction *instruction, const uint8_t *code)
{
    struct qprof_instruction again;
    struct qprof_encoding encoding;
    uint32_t word = word_at(code);

    if (!qprof_decode_aarch64(word, instruction->address, &again, &encoding))
        return (struct qprof_classification){.repeats = 1, .divisor = QPROF_REG_NONE};
    enum qprof_operation operation = operation_of(instruction, &encoding);
    bool zeroes = is_zeroing(instruction, word);
    return (struct qprof_classification){
        .operation = operation,
        .repeats = operation == QPROF_OP_GATHER_LANE ? instruction->access[0].lanes : 1,
        .factors = operation == QPROF_OP_FMA ? factors_of(instruction, word) : 0,
        .divisor =
            instruction->divides ? divisor_of(word, operation == QPROF_OP_INTEGER_DIVIDE) : QPROF_REG_NONE,
        .zeroes = zeroes,
        .ignores_inputs = zeroes,
        .fuses_with_branch = operation == QPROF_OP_INTEGER && instruction->flags.computed &&
                             !instruction->flags.read && !instruction->writes,
        .changes_precision = changes_precision(word),
        .moves_scalars = matches(word, 0xbe000000, 0x2c000000), /* ldp and stp of s or d registers */
        .old_encoding = !qprof_is_sve(word),
    };
}

static void write_registers(FILE *out, const char *lead, qprof_register_set registers)
{
    for (int number = 0; number < QPROF_REG_COUNT; number++) {
        if (!(registers >> number & 1))
            continue;
        if (number == QPROF_STACK_REGISTER)
            fprintf(out, "%ssp", lead);
        else
            fprintf(out, "%s%c%d", lead, "xvp"[number / 32], number % 32);
        lead = ", ";
    }
}

static const char *class_name(const struct qprof_instruction *instruction, enum qprof_operation operation)
{
    static const char *const names[QPROF_OP_COUNT] = {
        [QPROF_OP_NONE] = "move",
        [QPROF_OP_INTEGER] = "integer",
        [QPROF_OP_SHIFT] = "shift",
        [QPROF_OP_MULTIPLY] = "multiply",
        [QPROF_OP_INTEGER_DIVIDE] = "divide",
        [QPROF_OP_BRANCH] = "branch",
        [QPROF_OP_SERIAL] = "serial",
        [QPROF_OP_ADD] = "add",
        [QPROF_OP_FP_MULTIPLY] = "multiply",
        [QPROF_OP_FMA] = "FMA",
        [QPROF_OP_DIVIDE_SP] = "divide",
        [QPROF_OP_DIVIDE_DP] = "divide",
        [QPROF_OP_SQRT_SP] = "root",
        [QPROF_OP_SQRT_DP] = "root",
        [QPROF_OP_COMPARE] = "compare",
        [QPROF_OP_SHUFFLE] = "shuffle",
        [QPROF_OP_CONVERT] = "convert",
    };

    if (instruction->access_count && !instruction->locked)
        return instruction->access[0].type == QPROF_ACCESS_LOAD ? "load" : "store";
    return names[operation] ? names[operation] : "vector";
}

/* The tables know classes of instructions and not their names, so a comment has the class and the registers.
 */
void qprof_disassemble(const struct qprof_instruction *instruction, const uint8_t *code, char *text,
                       size_t size)
{
    FILE *out = fmemopen(memset(text, 0, size), size - 1, "w");

    if (!out)
        return;
    fprintf(out, ".inst 0x%08x // %s", word_at(code),
            class_name(instruction, qprof_classify(instruction, code).operation));
    write_registers(out, " ", instruction->writes);
    write_registers(out, " from ", instruction->reads | instruction->address_reads);
    fclose(out);
}
