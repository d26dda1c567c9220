/* Copies the program's instructions. Only an operand relative to rip has to change, as translated code
 * may be further from its target than a displacement reaches. */
#include "trace/x86/parts.h"

enum {
    REX_B = 0x41,
    VEX2 = 0xc5,
    VEX3 = 0xc4,
    INVERTED_B = 0x20, /* in the second byte of VEX3, XOP and EVEX */
    BASE_PLUS_32_BITS = 0x80,
    REG_FIELD = 0x38,
};

/* Copy what comes before the ModRM byte, with the bit set that extends its base to r8 and above. */
static void copy_head(uint8_t **at, const uint8_t *bytes, const ZydisDecodedInstruction *decoded, bool high)
{
    unsigned done = decoded->raw.prefix_count;
    bool is_legacy = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
                     decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW;

    qprof_emit_bytes(at, bytes, done);
    if (is_legacy && (decoded->attributes & ZYDIS_ATTRIB_HAS_REX)) {
        (*at)[-1] = (uint8_t)(((*at)[-1] & ~1) | high);
    } else if (is_legacy && high) {
        QPROF_EMIT(at, REX_B);
    } else if (!is_legacy && bytes[done] == VEX2) {
        QPROF_EMIT(at, VEX3, (bytes[done + 1] & 0x80) | 0x41 | (high ? 0 : INVERTED_B),
                   bytes[done + 1] & 0x7f);
        done += 2;
    } else if (!is_legacy) {
        QPROF_EMIT(at, bytes[done], (bytes[done + 1] & ~INVERTED_B) | (high ? 0 : INVERTED_B));
        done += 2;
    }
    qprof_emit_bytes(at, bytes + done, decoded->raw.modrm.offset - done);
}

/* Copy the instruction with [base + 0] in place of [rip + displacement]. */
static void copy_rebased(uint8_t **at, const uint8_t *bytes, const ZydisDecodedInstruction *decoded, int base)
{
    unsigned tail = decoded->raw.disp.offset + sizeof(int32_t);

    copy_head(at, bytes, decoded, base > 7);
    QPROF_EMIT(at, BASE_PLUS_32_BITS | (bytes[decoded->raw.modrm.offset] & REG_FIELD) | (base & 7), 0, 0, 0,
               0);
    qprof_emit_bytes(at, bytes + tail, decoded->length - tail);
}

void qprof_copy_instruction(struct qprof_translation *translation, bool scratch_is_target)
{
    const struct qprof_step *step = &translation->source->steps[translation->step];
    const ZydisDecodedInstruction *decoded = &step->encoding->decoded;
    const ZydisDecodedOperand *relative = qprof_relative_operand(step->encoding);
    const uint8_t *bytes = translation->block->bytes + (step->instruction.address - translation->block->pc);

    if (decoded->meta.category == ZYDIS_CATEGORY_NOP || decoded->meta.category == ZYDIS_CATEGORY_WIDENOP)
        return;
    if (relative && !scratch_is_target) {
        int scratch = qprof_scratch(translation);
        qprof_emit_constant(&translation->hot, scratch,
                            step->instruction.address + decoded->length + (uint64_t)relative->mem.disp.value);
    }
    qprof_add_site(translation, false);
    if (relative)
        copy_rebased(&translation->hot, bytes, decoded, translation->borrowed.scratch);
    else
        qprof_emit_bytes(&translation->hot, bytes, decoded->length);
}

struct qprof_memory qprof_operand_of(struct qprof_translation *translation, const struct qprof_access *access,
                                     int32_t offset)
{
    const struct qprof_address *address = &access->address;
    int64_t displacement = address->displacement + offset;
    struct qprof_memory memory = {
        .base = address->base,
        .index = access->shape == QPROF_SHAPE_GATHERED ? QPROF_REG_NONE : address->index,
        .scale = address->scale,
        .segment = address->thread_relative ? QPROF_FS : 0,
        .narrow = address->narrow,
        .displacement = (int32_t)displacement,
    };

    if (memory.base == QPROF_REG_NONE && memory.index == QPROF_REG_NONE &&
        memory.displacement != displacement) {
        memory.base = qprof_scratch(translation);
        memory.displacement = 0;
        qprof_emit_constant(&translation->hot, memory.base, (uint64_t)displacement);
    }
    return memory;
}
