/* The memory that an instruction loads and stores. */
#include "base/array.h"
#include "isa/x86/encoding.h"

#define IS_LISTED(value, list) is_listed(value, list, QPROF_COUNT_OF(list))

/* Zydis gives these a memory operand, but they move no data. */
static const unsigned hint_categories[] = {
    ZYDIS_CATEGORY_NOP,        ZYDIS_CATEGORY_WIDENOP, ZYDIS_CATEGORY_PREFETCH, ZYDIS_CATEGORY_PREFETCHWT1,
    ZYDIS_CATEGORY_CLFLUSHOPT, ZYDIS_CATEGORY_CLWB,    ZYDIS_CATEGORY_CLDEMOTE,
};

static const unsigned non_temporal_stores[] = {
    ZYDIS_MNEMONIC_MOVNTI,      ZYDIS_MNEMONIC_MOVNTQ,   ZYDIS_MNEMONIC_MOVNTDQ,   ZYDIS_MNEMONIC_MOVNTPD,
    ZYDIS_MNEMONIC_MOVNTPS,     ZYDIS_MNEMONIC_MOVNTSD,  ZYDIS_MNEMONIC_MOVNTSS,   ZYDIS_MNEMONIC_VMOVNTDQ,
    ZYDIS_MNEMONIC_VMOVNTPD,    ZYDIS_MNEMONIC_VMOVNTPS, ZYDIS_MNEMONIC_MASKMOVQ,  ZYDIS_MNEMONIC_MASKMOVDQU,
    ZYDIS_MNEMONIC_VMASKMOVDQU, ZYDIS_MNEMONIC_MOVDIRI,  ZYDIS_MNEMONIC_MOVDIR64B,
};

/* Masked moves from before AVX-512; the mask is their second operand. */
static const struct {
    ZydisMnemonic mnemonic;
    uint8_t lane_bytes;
} vector_masked[] = {
    {ZYDIS_MNEMONIC_VMASKMOVPS, 4},  {ZYDIS_MNEMONIC_VMASKMOVPD, 8}, {ZYDIS_MNEMONIC_VPMASKMOVD, 4},
    {ZYDIS_MNEMONIC_VPMASKMOVQ, 8},  {ZYDIS_MNEMONIC_MASKMOVQ, 1},   {ZYDIS_MNEMONIC_MASKMOVDQU, 1},
    {ZYDIS_MNEMONIC_VMASKMOVDQU, 1},
};

/* The classes of AVX-512 instruction that do not touch memory under a masked-off lane. The others, such
 * as permutes, read their whole operand. */
static const unsigned lane_by_lane_classes[] = {
    ZYDIS_EXCEPTION_CLASS_E1, ZYDIS_EXCEPTION_CLASS_E2, ZYDIS_EXCEPTION_CLASS_E3,  ZYDIS_EXCEPTION_CLASS_E4,
    ZYDIS_EXCEPTION_CLASS_E5, ZYDIS_EXCEPTION_CLASS_E6, ZYDIS_EXCEPTION_CLASS_E10, ZYDIS_EXCEPTION_CLASS_E11,
};

static bool is_listed(unsigned value, const unsigned *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (list[i] == value)
            return true;
    return false;
}

static bool moves_data(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
           (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM || operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) &&
           operand->actions != 0 && operand->size >= 8 &&
           !IS_LISTED(decoded->meta.category, hint_categories) &&
           decoded->mnemonic != ZYDIS_MNEMONIC_CLFLUSH &&
           decoded->meta.exception_class != ZYDIS_EXCEPTION_CLASS_E12NP; /* gather prefetches */
}

static uint8_t access_type(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand)
{
    if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        return QPROF_ACCESS_LOAD;
    if (IS_LISTED(decoded->mnemonic, non_temporal_stores))
        return QPROF_ACCESS_STREAM;
    /* Zydis says that a masked store reads too, as it keeps the other lanes. No vector store does. */
    bool reads = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) &&
                 decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    return reads ? QPROF_ACCESS_UPDATE : QPROF_ACCESS_STORE;
}

static bool is_narrow(ZydisRegister reg)
{
    return (reg >= ZYDIS_REGISTER_EAX && reg <= ZYDIS_REGISTER_R15D) || reg == ZYDIS_REGISTER_EIP;
}

struct qprof_address qprof_describe_address(const struct qprof_instruction *instruction,
                                            const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    struct qprof_address address = {
        .displacement = memory->disp.value,
        .base = (int8_t)qprof_register_number(memory->base),
        .index = (int8_t)qprof_register_number(memory->index),
        .scale = memory->scale ? memory->scale : 1,
        .narrow = is_narrow(memory->base) || is_narrow(memory->index),
        .pc_relative = memory->base == ZYDIS_REGISTER_RIP,
        .thread_relative = memory->segment == ZYDIS_REGISTER_FS,
    };

    if (address.pc_relative)
        address.displacement += (int64_t)(instruction->address + instruction->length);
    else if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && memory->base == ZYDIS_REGISTER_RSP &&
             (operand->actions & ZYDIS_OPERAND_ACTION_WRITE))
        address.displacement = -(operand->size / 8);
    return address;
}

static unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static void describe_gather(struct qprof_encoding *encoding, const ZydisDecodedOperand *operand,
                            struct qprof_access *access)
{
    ZydisRegister data = encoding->operands[access->type == QPROF_ACCESS_LOAD ? 0 : 2].reg.value;

    if (encoding->decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX)
        encoding->mask = encoding->operands[2].reg.value;
    encoding->indices = operand->mem.index;
    access->shape = QPROF_SHAPE_GATHERED;
    access->index_bytes = encoding->decoded.opcode & 1 ? 8 : 4;
    access->lanes = least(qprof_register_bytes(data) / access->lane_bytes,
                          qprof_register_bytes(encoding->indices) / access->index_bytes);
}

static void split_into_lanes(struct qprof_access *access, unsigned lanes)
{
    access->shape = QPROF_SHAPE_MASKED;
    access->lanes = lanes;
    access->lane_bytes /= lanes;
}

static void describe_write_mask(const struct qprof_encoding *encoding, unsigned lanes,
                                struct qprof_access *access)
{
    const ZydisDecodedInstruction *decoded = &encoding->decoded;
    const ZydisDecodedOperand *result = &encoding->operands[0];

    if (decoded->avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID || lanes == 0 ||
        !IS_LISTED(decoded->meta.exception_class, lane_by_lane_classes))
        return;
    /* A mask bit stands for a lane of the result, which may be made from several of the source. */
    if (result->type == ZYDIS_OPERAND_TYPE_REGISTER && result->element_count > 0 &&
        ZydisRegisterGetClass(result->reg.value) != ZYDIS_REGCLASS_MASK)
        lanes = least(lanes, result->element_count);
    split_into_lanes(access, lanes);
    if (decoded->meta.category == ZYDIS_CATEGORY_COMPRESS || decoded->meta.category == ZYDIS_CATEGORY_EXPAND)
        access->shape = QPROF_SHAPE_PACKED;
}

static void describe_shape(struct qprof_encoding *encoding, const ZydisDecodedOperand *operand,
                           struct qprof_access *access)
{
    const ZydisDecodedInstruction *decoded = &encoding->decoded;

    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
        describe_gather(encoding, operand, access);
    else if (encoding->mask != ZYDIS_REGISTER_NONE)
        describe_write_mask(encoding, operand->element_count, access);
    else if (decoded->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
        access->shape = QPROF_SHAPE_REPEATED;
    for (size_t i = 0; i < QPROF_COUNT_OF(vector_masked); i++) {
        if (vector_masked[i].mnemonic == decoded->mnemonic) {
            split_into_lanes(access, access->lane_bytes / vector_masked[i].lane_bytes);
            encoding->mask = encoding->operands[1].reg.value;
        }
    }
}

void qprof_describe_accesses(struct qprof_instruction *instruction, struct qprof_encoding *encoding)
{
    const ZydisDecodedInstruction *decoded = &encoding->decoded;
    struct qprof_access *out = instruction->access;
    unsigned count = 0;

    for (unsigned i = 0; i < decoded->operand_count && count < QPROF_MAX_ACCESSES; i++) {
        const ZydisDecodedOperand *operand = &encoding->operands[i];
        if (!moves_data(decoded, operand))
            continue;
        out[count] = (struct qprof_access){
            .address = qprof_describe_address(instruction, operand),
            .lanes = 1,
            .lane_bytes = operand->size / 8,
            .type = access_type(decoded, operand),
            .on_stack = operand->mem.base == ZYDIS_REGISTER_RSP,
        };
        describe_shape(encoding, operand, &out[count++]);
    }
    if (count == 2 && out[0].type != QPROF_ACCESS_LOAD) {
        struct qprof_access store = out[0];
        out[0] = out[1];
        out[1] = store;
    }
    instruction->access_count = count;
}
