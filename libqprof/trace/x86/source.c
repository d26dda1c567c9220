#include "trace/x86/source.h"

#include <string.h>

#include "trace/runtime/process.h"

enum {
    ARITHMETIC_FLAGS = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF |
                       ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF,
    REGISTERS_NEEDING_REX = 0xff00,
};

#define REMEDY "; use counters, or declare figures with QPROF_MODEL"

const ZydisDecodedOperand *qprof_relative_operand(const struct qprof_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->decoded.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP))
            return operand;
    }
    return NULL;
}

static bool names_register(const struct qprof_instruction *instruction, ZydisRegister first,
                           ZydisRegister last)
{
    for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value >= first &&
            operand->reg.value <= last)
            return true;
    }
    return false;
}

static const char *objection_to(const struct qprof_instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisMnemonic mnemonic = decoded->mnemonic;

    if (((decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) &&
         decoded->meta.category != ZYDIS_CATEGORY_WIDENOP) ||
        mnemonic == ZYDIS_MNEMONIC_WRGSBASE ||
        names_register(instruction, ZYDIS_REGISTER_GS, ZYDIS_REGISTER_GS))
        return "the program uses the gs segment, which the tracer needs" REMEDY;
    if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || mnemonic == ZYDIS_MNEMONIC_IRETQ ||
        mnemonic == ZYDIS_MNEMONIC_SYSENTER)
        return "the program makes a far jump, which the tracer cannot follow" REMEDY;
    if (names_register(instruction, ZYDIS_REGISTER_TMM0, ZYDIS_REGISTER_TMM7))
        return "the program uses AMX tiles, which the tracer cannot count" REMEDY;
    return NULL;
}

static bool traps(const ZydisDecodedInstruction *decoded)
{
    return decoded->meta.category == ZYDIS_CATEGORY_INTERRUPT || decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ||
           decoded->mnemonic == ZYDIS_MNEMONIC_HLT;
}

static enum qprof_ending ending_of(const struct qprof_instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    bool direct = decoded->raw.imm[0].is_relative;

    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return direct ? QPROF_ENDS_IN_JUMP : QPROF_ENDS_IN_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return direct ? QPROF_ENDS_IN_CALL : QPROF_ENDS_IN_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return QPROF_ENDS_IN_RETURN;
    case ZYDIS_MNEMONIC_XBEGIN:
        return QPROF_ENDS_IN_TRANSACTION;
    case ZYDIS_MNEMONIC_SYSCALL:
        return QPROF_ENDS_IN_SYSCALL;
    case ZYDIS_MNEMONIC_PAUSE:
        return QPROF_ENDS_IN_PAUSE;
    default:
        if (!direct)
            return QPROF_ENDS_PLAINLY;
        return decoded->opcode >= 0xe0 ? QPROF_ENDS_IN_COUNT_BRANCH : QPROF_ENDS_IN_BRANCH;
    }
}

/* The flags that are sure to be overwritten. Shifts and repeats by a count of zero leave them. */
static unsigned flags_written(const struct qprof_instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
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

static bool needs_flags(const struct qprof_decoded_block *source)
{
    unsigned original = ARITHMETIC_FLAGS;

    for (unsigned i = 0; i < source->step_count && original; i++) {
        const struct qprof_instruction *instruction = &source->steps[i].instruction;
        if (!instruction->decoded.cpu_flags)
            continue;
        if (instruction->decoded.cpu_flags->tested & original)
            return true;
        original &= ~flags_written(instruction);
    }
    return original != 0;
}

/* Accesses in a row that span at most a line's width touch the same lines as one access of that span. */
static bool absorb(struct qprof_probe *earlier, const struct qprof_probe *probe)
{
    int64_t distance = (int64_t)(probe->address.constant - earlier->address.constant);

    if (distance <= -QPROF_LINE_BYTES || distance >= QPROF_LINE_BYTES || probe->type == QPROF_ACCESS_STREAM ||
        !qprof_linear_parallel(&earlier->address, &probe->address))
        return false;
    if (distance == 0 && probe->bytes == earlier->bytes && earlier->type == QPROF_ACCESS_LOAD &&
        probe->type == QPROF_ACCESS_STORE) {
        earlier->type = QPROF_ACCESS_UPDATE;
        return true;
    }
    int64_t low = distance < 0 ? distance : 0;
    int64_t high = distance + probe->bytes > earlier->bytes ? distance + probe->bytes : earlier->bytes;
    if (probe->type != earlier->type || high - low > QPROF_LINE_BYTES)
        return false;
    earlier->address.constant += (uint64_t)low;
    earlier->offset += (int32_t)low;
    earlier->bytes = (uint16_t)(high - low);
    return true;
}

static void plan_probes(struct qprof_decoded_block *source, struct qprof_step *step,
                        struct qprof_probe **latest)
{
    step->access_count = qprof_instruction_accesses(&step->instruction, step->access);
    step->needs_record = qprof_write_mask(&step->instruction) != ZYDIS_REGISTER_NONE &&
                         qprof_instruction_flops(&step->instruction).lanes > 0;
    for (unsigned i = 0; i < step->access_count; i++) {
        const struct qprof_access *access = &step->access[i];
        struct qprof_probe *probe = &step->probe[i];
        *probe = (struct qprof_probe){qprof_address_of(&source->values, access), 0, access->lane_bytes,
                                      access->type};
        if (access->shape != QPROF_SHAPE_WHOLE) {
            step->needs_record = true;
            probe->bytes = 0;
            *latest = NULL;
        } else if (*latest && absorb(*latest, probe)) {
            probe->bytes = 0;
        } else {
            *latest = probe;
        }
    }
}

static bool reads_timestamp(const struct qprof_instruction *instruction)
{
    return instruction->decoded.mnemonic == ZYDIS_MNEMONIC_RDTSC ||
           instruction->decoded.mnemonic == ZYDIS_MNEMONIC_RDTSCP;
}

static bool reads_random_number(const struct qprof_instruction *instruction)
{
    return instruction->decoded.mnemonic == ZYDIS_MNEMONIC_RDRAND ||
           instruction->decoded.mnemonic == ZYDIS_MNEMONIC_RDSEED;
}

static void add_step(struct qprof_decoded_block *source, struct qprof_probe **latest)
{
    struct qprof_step *step = &source->steps[source->step_count++];
    const struct qprof_instruction *instruction = &step->instruction;

    plan_probes(source, step, latest);
    qprof_count_instruction(&source->cost, instruction);
    step->written = qprof_values_step(&source->values, instruction);
    step->used = qprof_registers_used(instruction);
    /* The scratch register takes the place of rip, and an instruction that names ah cannot name r8. */
    if (qprof_relative_operand(instruction) &&
        names_register(instruction, ZYDIS_REGISTER_AH, ZYDIS_REGISTER_BH))
        step->used |= REGISTERS_NEEDING_REX;
    source->varies |= reads_timestamp(instruction) || reads_random_number(instruction);
    source->ends_in_timestamp = qprof_process.recount && reads_timestamp(instruction);
    source->end += instruction->decoded.length;
    source->ending = ending_of(instruction);
    source->target = source->end + (uint64_t)instruction->decoded.raw.imm[0].value.s;
}

static const char *decode_next(struct qprof_decoded_block *source, const struct qprof_mapping *mapping)
{
    struct qprof_instruction *instruction = &source->steps[source->step_count].instruction;

    if (source->end >= mapping->readable_end)
        return "the program runs code that cannot be read" REMEDY;
    /* From a copy, as another thread may be rewriting the code. */
    uint8_t *bytes = source->bytes + (source->end - source->pc);
    uint64_t readable = mapping->readable_end - source->end;
    size_t size = readable < ZYDIS_MAX_INSTRUCTION_LENGTH ? readable : ZYDIS_MAX_INSTRUCTION_LENGTH;
    if (!qprof_decode(memcpy(bytes, (const void *)source->end, size), size, source->end, instruction))
        return "the program has an instruction that Zydis cannot decode; build it for an older CPU (-march)";
    return objection_to(instruction);
}

const char *qprof_read_source(uint64_t pc, const struct qprof_mapping *mapping,
                              struct qprof_decoded_block *source)
{
    struct qprof_probe *latest = NULL;
    const char *objection;

    memset(source, 0, offsetof(struct qprof_decoded_block, values));
    source->pc = source->end = pc;
    source->step_count = 0;
    qprof_values_start(&source->values);
    while (!(objection = decode_next(source, mapping))) {
        add_step(source, &latest);
        if (source->ending != QPROF_ENDS_PLAINLY || source->ends_in_timestamp ||
            source->step_count == QPROF_MAX_STEPS || source->end >= mapping->end ||
            source->end - pc > QPROF_LONGEST_BLOCK ||
            traps(&source->steps[source->step_count - 1].instruction.decoded))
            break;
    }
    source->needs_flags = needs_flags(source);
    return source->step_count == 0 ? objection : NULL;
}
