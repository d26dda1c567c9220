#include "qplot/loops/step.h"

#include <fnmatch.h>
#include <string.h>

struct rule {
    const char *mnemonics; /* a pattern for fnmatch, without AVX's leading "v" */
    enum qplot_operation operation;
};

/* The first rule that matches decides. */
static const struct rule vector_rules[] = {
    {"@(h@(add|sub)*|ph@(add|sub)*|dpp?)", QPLOT_OP_HORIZONTAL},
    {"f?(n)m@(add|sub)*", QPLOT_OP_FMA},
    {"div?s", QPLOT_OP_DIVIDE_SP},
    {"@(div*|f?(i)div*)", QPLOT_OP_DIVIDE_DP},
    {"sqrt?s", QPLOT_OP_SQRT_SP},
    {"?(f)sqrt*", QPLOT_OP_SQRT_DP},
    {"?(f|fi)@(add|sub)*", QPLOT_OP_ADD},
    {"@(?(f|fi)mul*|rcp*|rsqrt*|scalef*)", QPLOT_OP_FP_MULTIPLY},
    {"@(cvt*|round*|rndscale*|fi@(ld|st)*)", QPLOT_OP_CONVERT},
    {"@(cmp*|min*|max*|blendv*|f?(u)com*)", QPLOT_OP_COMPARE},
    {"@(mov[dq]|?(p)movmsk*|pextr*|extractps|?(u)comi*|?(p)test*|kmov*)", QPLOT_OP_TRANSFER},
    {"@(?(p)@(and|or|xor|blend|ternlog|maskmov)*)", QPLOT_OP_LOGIC},
    {"@(pmul*|pmadd*|psad*|pdp*|pclmul*|aes*|sha*)", QPLOT_OP_VECTOR_MULTIPLY},
    {"@(permil*|?(p)@(shuf|unpck)*|pack*|palignr|mov*dup|mov@(lh|hl|l|h)p?|pinsr*|insertps)",
     QPLOT_OP_SHUFFLE},
    {"@(pmov[sz]x*|ps@(ll|rl|ra)*)", QPLOT_OP_SHUFFLE},
    {"@(perm*|insert*|extract*|?(p)@(broadcast|compress|expand)*|align*|pmov*)", QPLOT_OP_PERMUTE},
    {"@(mov*|lddqu|zero*|f@(ld|st|xch)*)", QPLOT_OP_NONE},
    {"*", QPLOT_OP_VECTOR_INTEGER},
};

static const struct rule general_rules[] = {
    {"@(nop|endbr*|prefetch*|mov|movzx|movnti|push|pop|leave)", QPLOT_OP_NONE},
    {"@(j*|call|ret|loop*)", QPLOT_OP_BRANCH},
    {"@(?(i)mul*|crc32|pdep|pext|bs[fr])", QPLOT_OP_MULTIPLY},
    {"?(i)div", QPLOT_OP_INTEGER_DIVIDE},
    {"@(s[ah][lr]*|r[oc][lr]*|bt*)", QPLOT_OP_SHIFT},
    {"@(?fence|pause|syscall|cpuid|rdtsc*|rdrand|rdseed|x@(save|rstor)*|??mxcsr)", QPLOT_OP_SERIAL},
    {"*", QPLOT_OP_INTEGER},
};

/* With a memory operand, these are no more than the load or store. */
static const char plain_transfers[] = "@(mov[dq]|movsx*|movddup|?(p)broadcast@(s?|[dq]|?128)|extract?128)";

static bool matches(const char *pattern, const char *mnemonic)
{
    return fnmatch(pattern, mnemonic, FNM_EXTMATCH) == 0;
}

bool qplot_mnemonic_matches(const char *pattern, const struct qprof_instruction *instruction)
{
    return matches(pattern, ZydisMnemonicGetString(instruction->decoded.mnemonic));
}

int qplot_register_number(ZydisRegister reg)
{
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
        return QPLOT_FIRST_VECTOR_REGISTER + ZydisRegisterGetId(reg);
    case ZYDIS_REGCLASS_MASK:
        return reg == ZYDIS_REGISTER_K0 ? -1 : QPLOT_FIRST_MASK_REGISTER + ZydisRegisterGetId(reg);
    default:
        return qprof_register_number(reg);
    }
}

static uint64_t register_bit(ZydisRegister reg)
{
    int number = qplot_register_number(reg);
    return number < 0 ? 0 : UINT64_C(1) << number;
}

static uint64_t flag_bits(ZydisAccessedFlagsMask flags)
{
    const ZydisAccessedFlagsMask others =
        ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_PF;
    return (uint64_t)((flags & ZYDIS_CPUFLAG_CF) != 0) << QPLOT_CARRY_FLAG | (uint64_t)((flags & others) != 0)
                                                                                 << QPLOT_OTHER_FLAGS;
}

/* The last visible operand, or the one before it; and so on. */
static ZydisRegister register_from_end(const struct qprof_instruction *instruction, int back)
{
    int at = instruction->decoded.operand_count_visible - 1 - back;
    return at >= 0 && instruction->operands[at].type == ZYDIS_OPERAND_TYPE_REGISTER
               ? instruction->operands[at].reg.value
               : ZYDIS_REGISTER_NONE;
}

bool qplot_is_zeroing(const struct qprof_instruction *instruction)
{
    ZydisRegister last = register_from_end(instruction, 0);
    return last != ZYDIS_REGISTER_NONE && last == register_from_end(instruction, 1) &&
           qplot_mnemonic_matches("@(sub|?(v)?(p)xor*|?(v)psub?)", instruction);
}

static void describe_registers(struct qplot_step *step)
{
    const ZydisDecodedInstruction *decoded = &step->instruction.decoded;
    for (int i = 0; i < decoded->operand_count; i++) {
        const ZydisDecodedOperand *operand = &step->instruction.operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            *(operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? &step->reads : &step->address_reads) |=
                register_bit(operand->mem.base) | register_bit(operand->mem.index);
        /* The core keeps count of pushes and pops by itself, so they do not wait for each other. */
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            (operand->reg.value == ZYDIS_REGISTER_RSP && i >= decoded->operand_count_visible))
            continue;
        uint64_t bit = register_bit(operand->reg.value);
        if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
            step->reads |= bit;
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            step->writes |= bit;
        unsigned bytes = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) / 8;
        if (bytes >= 16 && bytes > step->register_bytes)
            step->register_bytes = bytes;
    }
    if (decoded->cpu_flags) {
        step->reads |= flag_bits(decoded->cpu_flags->tested);
        step->writes |= flag_bits(decoded->cpu_flags->modified | decoded->cpu_flags->set_0 |
                                  decoded->cpu_flags->set_1 | decoded->cpu_flags->undefined);
    }
}

static void describe_accesses(struct qplot_step *step)
{
    struct qprof_access accesses[QPROF_MAX_ACCESSES];
    for (unsigned i = qprof_instruction_accesses(&step->instruction, accesses); i-- > 0;) {
        const struct qprof_access *access = &accesses[i];
        step->loads |= access->type == QPROF_ACCESS_LOAD || access->type == QPROF_ACCESS_UPDATE;
        step->stores |= access->type != QPROF_ACCESS_LOAD;
        step->access_bytes = access->lanes * access->lane_bytes;
        step->base = access->operand->mem.base;
        step->index = access->operand->mem.index;
        step->scale = access->operand->mem.scale;
        step->displacement = access->displacement;
        step->gathers = access->shape == QPROF_SHAPE_GATHERED;

        bool masked_by_vector = access->shape == QPROF_SHAPE_MASKED && step->stores &&
                                ZydisRegisterGetClass(access->mask) != ZYDIS_REGCLASS_MASK;
        if (step->gathers || masked_by_vector) {
            step->operation = step->gathers ? QPLOT_OP_GATHER_LANE : QPLOT_OP_MASKED_STORE_LANE;
            step->repeats = access->lanes;
        }
    }
}

static enum qplot_operation operation_of(const struct qplot_step *step, const char *mnemonic)
{
    const ZydisDecodedInstruction *decoded = &step->instruction.decoded;
    bool memory = step->loads || step->stores;
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK || decoded->meta.category == ZYDIS_CATEGORY_STRINGOP ||
        (decoded->mnemonic == ZYDIS_MNEMONIC_XCHG && memory))
        return QPLOT_OP_SERIAL;
    if (qplot_is_zeroing(&step->instruction) || (memory && matches(plain_transfers, mnemonic)) ||
        (step->stores && matches("mov[lh]p?", mnemonic)) || decoded->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER)
        return QPLOT_OP_NONE;
    bool vector = step->register_bytes || decoded->meta.category == ZYDIS_CATEGORY_X87_ALU;
    const struct rule *rule = vector ? vector_rules : general_rules;
    while (!matches(rule->mnemonics, mnemonic))
        rule++;
    return rule->operation;
}

/* The three digits of vfmadd231pd number the operands: the first two are multiplied, the last is added. */
static uint64_t factors_of(const struct qplot_step *step, const char *mnemonic)
{
    const char *order = strpbrk(mnemonic, "123");
    if (!order || step->instruction.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
        return 0;
    const ZydisRegister operands[] = {step->instruction.operands[0].reg.value,
                                      register_from_end(&step->instruction, 1),
                                      register_from_end(&step->instruction, 0)};
    return register_bit(operands[order[0] - '1']) | register_bit(operands[order[1] - '1']);
}

void qplot_step_describe(struct qplot_step *step)
{
    const char *mnemonic = ZydisMnemonicGetString(step->instruction.decoded.mnemonic);
    mnemonic += *mnemonic == 'v';
    step->flops = qprof_instruction_flops(&step->instruction);
    step->repeats = 1;
    step->forwarder = -1;
    describe_registers(step);
    describe_accesses(step);
    if (step->operation == QPLOT_OP_NONE)
        step->operation = operation_of(step, mnemonic);
    if (step->operation == QPLOT_OP_FMA)
        step->factor_reads = factors_of(step, mnemonic);
    if (qplot_is_zeroing(&step->instruction) || step->instruction.decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
        step->reads = step->address_reads = 0;
}
