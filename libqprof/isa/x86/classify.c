#include "isa/classify.h"

#include <fnmatch.h>
#include <string.h>

#include "base/array.h"
#include "isa/x86/encoding.h"

struct rule {
    const char *mnemonics; /* a pattern for fnmatch, without AVX's leading "v" */
    enum qprof_operation operation;
};

/* The first rule that matches decides. */
static const struct rule vector_rules[] = {
    {"@(h@(add|sub)*|ph@(add|sub)*|dpp?)", QPROF_OP_HORIZONTAL},
    {"f?(n)m@(add|sub)*", QPROF_OP_FMA},
    {"div?s", QPROF_OP_DIVIDE_SP},
    {"@(div*|f?(i)div*)", QPROF_OP_DIVIDE_DP},
    {"sqrt?s", QPROF_OP_SQRT_SP},
    {"?(f)sqrt*", QPROF_OP_SQRT_DP},
    {"?(f|fi)@(add|sub)*", QPROF_OP_ADD},
    {"@(?(f|fi)mul*|rcp*|rsqrt*|scalef*)", QPROF_OP_FP_MULTIPLY},
    {"@(cvt*|round*|rndscale*|fi@(ld|st)*)", QPROF_OP_CONVERT},
    {"@(cmp*|min*|max*|blendv*|f?(u)com*)", QPROF_OP_COMPARE},
    {"@(mov[dq]|?(p)movmsk*|pextr*|extractps|?(u)comi*|?(p)test*|kmov*)", QPROF_OP_TRANSFER},
    {"@(?(p)@(and|or|xor|blend|ternlog|maskmov)*)", QPROF_OP_LOGIC},
    {"@(pmul*|pmadd*|psad*|pdp*|pclmul*|aes*|sha*)", QPROF_OP_VECTOR_MULTIPLY},
    {"@(permil*|?(p)@(shuf|unpck)*|pack*|palignr|mov*dup|mov@(lh|hl|l|h)p?|pinsr*|insertps)",
     QPROF_OP_SHUFFLE},
    {"@(pmov[sz]x*|ps@(ll|rl|ra)*)", QPROF_OP_SHUFFLE},
    {"@(perm*|insert*|extract*|?(p)@(broadcast|compress|expand)*|align*|pmov*)", QPROF_OP_PERMUTE},
    {"@(mov*|lddqu|zero*|f@(ld|st|xch)*)", QPROF_OP_NONE},
    {"*", QPROF_OP_VECTOR_INTEGER},
};

static const struct rule general_rules[] = {
    {"@(nop|endbr*|prefetch*|mov|movzx|movnti|push|pop|leave)", QPROF_OP_NONE},
    {"@(j*|call|ret|loop*)", QPROF_OP_BRANCH},
    {"@(?(i)mul*|crc32|pdep|pext|bs[fr])", QPROF_OP_MULTIPLY},
    {"?(i)div", QPROF_OP_INTEGER_DIVIDE},
    {"@(s[ah][lr]*|r[oc][lr]*|bt*)", QPROF_OP_SHIFT},
    {"@(?fence|pause|syscall|cpuid|rdtsc*|rdrand|rdseed|x@(save|rstor)*|??mxcsr)", QPROF_OP_SERIAL},
    {"*", QPROF_OP_INTEGER},
};

/* With a memory operand, these are no more than the load or store. */
static const char plain_transfers[] = "@(mov[dq]|movsx*|movddup|?(p)broadcast@(s?|[dq]|?128)|extract?128)";

static bool matches(const char *pattern, const char *mnemonic)
{
    return fnmatch(pattern, mnemonic, FNM_EXTMATCH) == 0;
}

/* The last visible operand, or the one before it; and so on. */
static ZydisRegister register_from_end(const struct qprof_encoding *encoding, int back)
{
    int at = encoding->decoded.operand_count_visible - 1 - back;
    return at >= 0 && encoding->operands[at].type == ZYDIS_OPERAND_TYPE_REGISTER
               ? encoding->operands[at].reg.value
               : ZYDIS_REGISTER_NONE;
}

static bool is_zeroing(const struct qprof_encoding *encoding, const char *mnemonic)
{
    ZydisRegister last = register_from_end(encoding, 0);
    return last != ZYDIS_REGISTER_NONE && last == register_from_end(encoding, 1) &&
           matches("@(sub|?(p)xor*|psub?)", mnemonic);
}

static enum qprof_operation operation_of(const struct qprof_instruction *instruction,
                                         const struct qprof_encoding *encoding, const char *mnemonic)
{
    const ZydisDecodedInstruction *decoded = &encoding->decoded;
    const struct qprof_access *access = instruction->access;
    bool stores = access->type != QPROF_ACCESS_LOAD;
    if (access->shape == QPROF_SHAPE_GATHERED)
        return QPROF_OP_GATHER_LANE;
    if (access->shape == QPROF_SHAPE_MASKED && stores && !instruction->masked)
        return QPROF_OP_MASKED_STORE_LANE;
    if (instruction->locked || decoded->meta.category == ZYDIS_CATEGORY_STRINGOP)
        return QPROF_OP_SERIAL;
    if (is_zeroing(encoding, mnemonic) || (instruction->access_count && matches(plain_transfers, mnemonic)) ||
        (stores && matches("mov[lh]p?", mnemonic)) || decoded->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER)
        return QPROF_OP_NONE;
    bool vector = instruction->vector_bytes || decoded->meta.category == ZYDIS_CATEGORY_X87_ALU;
    const struct rule *rule = vector ? vector_rules : general_rules;
    while (!matches(rule->mnemonics, mnemonic))
        rule++;
    return rule->operation;
}

/* The three digits of vfmadd231pd number the operands: the first two are multiplied, the last is added. */
static qprof_register_set factors_of(const struct qprof_encoding *encoding, const char *mnemonic)
{
    const char *order = strpbrk(mnemonic, "123");
    if (!order || encoding->operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
        return 0;
    const ZydisRegister operands[] = {encoding->operands[0].reg.value, register_from_end(encoding, 1),
                                      register_from_end(encoding, 0)};
    return qprof_register_bit(qprof_register_number(operands[order[0] - '1'])) |
           qprof_register_bit(qprof_register_number(operands[order[1] - '1']));
}

static struct qprof_encoding encoding_of(const struct qprof_instruction *instruction, const uint8_t *code)
{
    struct qprof_instruction again;
    struct qprof_encoding encoding = {0};
    qprof_decode_x86(code, instruction->length, instruction->address, &again, &encoding);
    return encoding;
}

struct qprof_classification qprof_classify(const struct qprof_instruction *instruction, const uint8_t *code)
{
    struct qprof_encoding encoding = encoding_of(instruction, code);
    const ZydisDecodedInstruction *decoded = &encoding.decoded;
    const char *mnemonic = ZydisMnemonicGetString(decoded->mnemonic);
    mnemonic += *mnemonic == 'v';
    enum qprof_operation operation = operation_of(instruction, &encoding, mnemonic);
    bool by_lane = operation == QPROF_OP_GATHER_LANE || operation == QPROF_OP_MASKED_STORE_LANE;
    bool zeroes = is_zeroing(&encoding, mnemonic);
    return (struct qprof_classification){
        .operation = operation,
        .repeats = by_lane ? instruction->access[0].lanes : 1,
        .factors = operation == QPROF_OP_FMA ? factors_of(&encoding, mnemonic) : 0,
        .divisor =
            instruction->divides ? qprof_register_number(register_from_end(&encoding, 0)) : QPROF_REG_NONE,
        .zeroes = zeroes,
        .ignores_inputs = zeroes || decoded->mnemonic == ZYDIS_MNEMONIC_NOP,
        .fuses_with_branch =
            decoded->mnemonic == ZYDIS_MNEMONIC_CMP || decoded->mnemonic == ZYDIS_MNEMONIC_TEST,
        .changes_precision = matches("cvt?@(s2?d|d2?s)", mnemonic),
        .extended_precision = decoded->meta.category == ZYDIS_CATEGORY_X87_ALU,
        .old_encoding = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY,
    };
}

void qprof_disassemble(const struct qprof_instruction *instruction, const uint8_t *code, char *text,
                       size_t size)
{
    static const ZydisFormatterProperty paddings[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                                      ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                                      ZYDIS_FORMATTER_PROP_IMM_PADDING};
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    for (size_t i = 0; i < QPROF_COUNT_OF(paddings); i++)
        ZydisFormatterSetProperty(&formatter, paddings[i], ZYDIS_PADDING_DISABLED);

    struct qprof_encoding encoding = encoding_of(instruction, code);
    *text = '\0';
    ZydisFormatterFormatInstruction(&formatter, &encoding.decoded, encoding.operands,
                                    encoding.decoded.operand_count_visible, text, size, instruction->address,
                                    NULL);
}
