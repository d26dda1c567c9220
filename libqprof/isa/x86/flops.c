/* Flops of an instruction. SSE to AVX-512 name their arithmetic as [v]STEM[order]FORMAT, so two small
 * tables cover some three hundred mnemonics. */
#include <string.h>

#include "base/array.h"
#include "isa/x86/encoding.h"

static const struct {
    const char *stem;
    uint8_t per_lane;
    bool fused;
} operations[] = {
    {"add", 1, false},     {"sub", 1, false},     {"mul", 1, false},   {"div", 1, false},
    {"sqrt", 1, false},    {"addsub", 1, false},  {"hadd", 1, false},  {"hsub", 1, false},
    {"fmadd", 2, true},    {"fmsub", 2, true},    {"fnmadd", 2, true}, {"fnmsub", 2, true},
    {"fmaddsub", 2, true}, {"fmsubadd", 2, true},
};

static const struct {
    char suffix[3];
    uint8_t element_bytes;
    bool packed;
} formats[] = {
    {"pd", 8, true}, {"sd", 8, false}, {"ps", 4, true}, {"ss", 4, false}, {"ph", 2, true}, {"sh", 2, false},
};

/* These work on pairs of 16-bit numbers, so a lane, as a mask sees it, is four bytes. */
static const struct {
    ZydisMnemonic mnemonic;
    struct qprof_flops flops;
} paired[] = {
    {ZYDIS_MNEMONIC_VDPBF16PS, {.per_lane = 4, .element_bytes = 4, .vector = true, .fused = true}},
    {ZYDIS_MNEMONIC_VFMADDCPH, {.per_lane = 8, .element_bytes = 2, .vector = true, .fused = true}},
    {ZYDIS_MNEMONIC_VFCMADDCPH, {.per_lane = 8, .element_bytes = 2, .vector = true, .fused = true}},
    {ZYDIS_MNEMONIC_VFMADDCSH, {.per_lane = 8, .element_bytes = 2, .fused = true}},
    {ZYDIS_MNEMONIC_VFCMADDCSH, {.per_lane = 8, .element_bytes = 2, .fused = true}},
    {ZYDIS_MNEMONIC_VFMULCPH, {.per_lane = 6, .element_bytes = 2, .vector = true}},
    {ZYDIS_MNEMONIC_VFCMULCPH, {.per_lane = 6, .element_bytes = 2, .vector = true}},
    {ZYDIS_MNEMONIC_VFMULCSH, {.per_lane = 6, .element_bytes = 2}},
    {ZYDIS_MNEMONIC_VFCMULCSH, {.per_lane = 6, .element_bytes = 2}},
};

static const ZydisMnemonic x87_arithmetic[] = {
    ZYDIS_MNEMONIC_FADD,   ZYDIS_MNEMONIC_FADDP,  ZYDIS_MNEMONIC_FIADD,  ZYDIS_MNEMONIC_FSUB,
    ZYDIS_MNEMONIC_FSUBP,  ZYDIS_MNEMONIC_FSUBR,  ZYDIS_MNEMONIC_FSUBRP, ZYDIS_MNEMONIC_FISUB,
    ZYDIS_MNEMONIC_FISUBR, ZYDIS_MNEMONIC_FMUL,   ZYDIS_MNEMONIC_FMULP,  ZYDIS_MNEMONIC_FIMUL,
    ZYDIS_MNEMONIC_FDIV,   ZYDIS_MNEMONIC_FDIVP,  ZYDIS_MNEMONIC_FDIVR,  ZYDIS_MNEMONIC_FDIVRP,
    ZYDIS_MNEMONIC_FIDIV,  ZYDIS_MNEMONIC_FIDIVR, ZYDIS_MNEMONIC_FSQRT,
};

static const struct qprof_flops no_flops;

static struct qprof_flops x87_flops(ZydisMnemonic mnemonic)
{
    for (size_t i = 0; i < QPROF_COUNT_OF(x87_arithmetic); i++)
        if (x87_arithmetic[i] == mnemonic)
            return (struct qprof_flops){.lanes = 1, .per_lane = 1, .element_bytes = 8};
    return no_flops;
}

/* The products that the immediate selects in each 128 bits, and the adds that join them. */
static struct qprof_flops dot_product_flops(const struct qprof_encoding *encoding, unsigned element_bytes,
                                            unsigned vector_bytes)
{
    unsigned selector = (encoding->decoded.raw.imm[0].value.u >> 4) & ((1U << (16 / element_bytes)) - 1);
    int products = __builtin_popcount(selector);

    if (products == 0)
        return no_flops;
    return (struct qprof_flops){vector_bytes / 16, 2 * products - 1, element_bytes, .vector = true};
}

static bool has_stem(const char *name, const char *stem)
{
    size_t length = strlen(stem);
    return strncmp(name, stem, length) == 0 && strlen(name + length + strspn(name + length, "123")) == 2;
}

static struct qprof_flops named_flops(const struct qprof_encoding *encoding, unsigned vector_bytes)
{
    const char *name = ZydisMnemonicGetString(encoding->decoded.mnemonic);
    const char *suffix = name + strlen(name) - 2;
    size_t format = 0;

    while (format < QPROF_COUNT_OF(formats) && memcmp(formats[format].suffix, suffix, 2) != 0)
        format++;
    if (format == QPROF_COUNT_OF(formats))
        return no_flops;

    unsigned element_bytes = formats[format].element_bytes;
    bool packed = formats[format].packed;
    name += name[0] == 'v';
    for (size_t i = 0; i < QPROF_COUNT_OF(operations); i++)
        if (has_stem(name, operations[i].stem))
            return (struct qprof_flops){packed ? vector_bytes / element_bytes : 1, operations[i].per_lane,
                                        element_bytes, packed, operations[i].fused};
    return has_stem(name, "dp") ? dot_product_flops(encoding, element_bytes, vector_bytes) : no_flops;
}

struct qprof_flops qprof_describe_flops(const struct qprof_encoding *encoding)
{
    const ZydisDecodedInstruction *decoded = &encoding->decoded;
    const ZydisDecodedOperand *result = &encoding->operands[0];

    if (decoded->meta.category == ZYDIS_CATEGORY_X87_ALU)
        return x87_flops(decoded->mnemonic);
    if (decoded->operand_count == 0 || result->type != ZYDIS_OPERAND_TYPE_REGISTER ||
        result->reg.value < ZYDIS_REGISTER_XMM0 || result->reg.value > ZYDIS_REGISTER_ZMM31)
        return no_flops;

    unsigned vector_bytes = qprof_register_bytes(result->reg.value);
    for (size_t i = 0; i < QPROF_COUNT_OF(paired); i++) {
        if (paired[i].mnemonic == decoded->mnemonic) {
            struct qprof_flops flops = paired[i].flops;
            flops.lanes = flops.vector ? vector_bytes / 4 : 1;
            return flops;
        }
    }
    return named_flops(encoding, vector_bytes);
}
