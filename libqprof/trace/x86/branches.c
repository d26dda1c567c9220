/* The ends of blocks. The program's stack holds its own return addresses, so unwinders, longjmp and
 * garbage collectors find what they expect. */
#include "trace/runtime/dispatch.h"
#include "trace/x86/parts.h"

enum {
    LAST_JCC = 0x8f, /* of the opcodes of conditional branches; xbegin, loop and jrcxz come later */
    JRCXZ = 0xe3,
    LOOP_ALIGNMENT = 32,
    ADDRESS_SIZE_PREFIX = 0x67,
    TARGET = QPROF_HOME_SCRATCH, /* of an indirect branch */
};

void qprof_emit_leave(uint8_t **at, const struct qprof_exit *exit)
{
    qprof_emit_constant(at, QPROF_HOME_SCRATCH, (uint64_t)exit);
    qprof_emit_jump_through(at, qprof_field(QPROF_AT(cpu.leave)));
}

uint8_t *qprof_emit_exit_jump(struct qprof_translation *translation, const uint8_t *stub)
{
    return qprof_emit_patchable_jump(&translation->hot, QPROF_ALWAYS, stub);
}

/* That of a block that ends in jcc; otherwise QPROF_ALWAYS. */
static enum qprof_condition branch_condition(const struct qprof_decoded_block *source)
{
    uint8_t opcode = qprof_last_step(source)->encoding->decoded.opcode;

    return source->ending == QPROF_FLOW_BRANCH && opcode <= LAST_JCC ? opcode & 0xf : QPROF_ALWAYS;
}

bool qprof_can_loop(const struct qprof_decoded_block *source)
{
    return branch_condition(source) != QPROF_ALWAYS;
}

/* Indirect jumps that keep the flags are mostly the PLT's. */
bool qprof_may_be_stub(const struct qprof_decoded_block *source)
{
    return source->needs_flags;
}

void qprof_align_loop(struct qprof_translation *translation)
{
    size_t padding = -(uintptr_t)translation->hot % LOOP_ALIGNMENT;

    ZydisEncoderNopFill(translation->hot, padding);
    translation->hot += padding;
}

void qprof_emit_loop_branch(struct qprof_translation *translation, const uint8_t *head)
{
    qprof_emit_jump(&translation->hot, branch_condition(translation->source), head);
}

/* Compilers keep AVX-512's masks for conditions and last trips. */
bool qprof_emit_masked_loop(struct qprof_translation *translation)
{
    (void)translation;
    return false;
}

/* This check cannot be interrupted, which is fine where the buffer is sure to fill. */
bool qprof_lookup_checks_limit(const struct qprof_translation *translation)
{
    const struct qprof_decoded_block *source = translation->source;

    return !translation->block->quiet && source->needs_flags && qprof_is_indirect(source->ending) &&
           (translation->block->counts_only || source->cost.value[QPROF_TRACE_L1_BYTES] > 0);
}

static void push_return_address(struct qprof_translation *translation)
{
    translation->cold += -(uintptr_t)translation->cold % sizeof(uint64_t);
    qprof_add_site(translation, false);
    qprof_emit_push_from(&translation->hot, translation->cold);
    qprof_emit_bytes(&translation->cold, &translation->source->end, sizeof(uint64_t));
}

/* Leave the branch's target in TARGET, with the home registers borrowed. */
static void load_target(struct qprof_translation *translation)
{
    const struct qprof_step *step = qprof_last_step(translation->source);
    int holder = step->instruction.target_register;

    if (holder == QPROF_REG_NONE) {
        holder = qprof_scratch(translation);
        struct qprof_memory memory = qprof_operand_of(translation, &step->instruction.access[0], 0);
        qprof_add_site(translation, false);
        qprof_emit(&translation->hot, QPROF_LOAD, holder, memory);
    }
    if (translation->borrowed.cursor == qprof_home.cursor &&
        translation->borrowed.scratch == qprof_home.scratch) {
        if (holder != TARGET)
            qprof_emit_registers(&translation->hot, QPROF_LOAD, TARGET, holder);
        return;
    }
    qprof_emit(&translation->hot, QPROF_STORE, holder, qprof_field(THREAD_PC));
    qprof_borrow(translation, qprof_home);
    qprof_emit(&translation->hot, QPROF_LOAD, TARGET, qprof_field(THREAD_PC));
}

static void pop_target(struct qprof_translation *translation)
{
    const ZydisDecodedInstruction *decoded = &qprof_last_step(translation->source)->encoding->decoded;

    qprof_borrow(translation, qprof_home);
    qprof_add_site(translation, false);
    QPROF_EMIT(&translation->hot, 0x41, 0x5a); /* pop r10 */
    if (decoded->raw.imm[0].size)
        qprof_emit(&translation->hot, QPROF_LEA, QPROF_RSP,
                   qprof_at(QPROF_RSP, (uint16_t)decoded->raw.imm[0].value.u));
}

/* `reg` = twice the target's slot in a lookup table. */
static void emit_slot_index(uint8_t **at, int reg)
{
    qprof_emit(at, QPROF_LEA32, reg, (struct qprof_memory){.base = TARGET, .index = TARGET, .scale = 1});
    qprof_emit_registers(at, QPROF_LOAD16, reg, reg);
}

/* Jump to TARGET's translation. Flags may be live across any branch, so this compares by adding. */
static void emit_lookup(struct qprof_translation *translation, bool checks_limit)
{
    bool quiet = translation->block->quiet, counts_only = translation->block->counts_only;
    int32_t table = THREAD_LOOKUP + quiet * LOOKUP_BYTES;
    uint8_t **hot = &translation->hot, *full = NULL;

    qprof_emit(hot, QPROF_STORE, QPROF_RCX, qprof_field(THREAD_SPILL));
    if (checks_limit) {
        qprof_emit(hot, QPROF_LEA32, QPROF_RCX,
                   qprof_at(QPROF_HOME_CURSOR, counts_only ? -COUNTDOWN_LIMIT : -BUFFER_LIMIT));
        QPROF_EMIT(hot, 0x0f, 0xc9); /* bswap ecx */
        qprof_emit_registers(hot, QPROF_LOAD8, QPROF_RCX, QPROF_RCX);
        full = qprof_emit_skip(hot, JRCXZ);
    }
    emit_slot_index(hot, QPROF_RCX);
    qprof_emit(hot, QPROF_LOAD, QPROF_RCX, qprof_element(table, QPROF_RCX, 8));
    qprof_emit(hot, QPROF_LEA, QPROF_RCX,
               (struct qprof_memory){.base = QPROF_RCX, .index = TARGET, .scale = 1, .displacement = 1});
    uint8_t *hit = qprof_emit_skip(hot, JRCXZ);
    if (full)
        qprof_land(full, *hot);
    qprof_emit_jump_through(hot, qprof_field(QPROF_AT(cpu.miss) + 8 * (quiet ? 1 : 2 * counts_only)));
    qprof_land(hit, *hot);
    qprof_emit(hot, QPROF_LOAD, QPROF_RCX, qprof_field(THREAD_SPILL));
    emit_slot_index(hot, TARGET);
    qprof_emit_jump_through(hot, qprof_element(table + 8, TARGET, 8));
}

/* The tables hold no watched blocks. */
static void emit_miss(struct qprof_translation *translation)
{
    qprof_emit(&translation->hot, QPROF_STORE, TARGET, qprof_field(THREAD_PC));
    qprof_emit_leave(&translation->hot, &qprof_counted_miss_exit);
}

static void emit_indirect(struct qprof_translation *translation, bool checks_limit)
{
    enum qprof_flow ending = translation->source->ending;

    if (ending == QPROF_FLOW_RETURN)
        pop_target(translation);
    else
        load_target(translation);
    if (ending == QPROF_FLOW_INDIRECT_CALL)
        push_return_address(translation);
    if (translation->block->watched)
        emit_miss(translation);
    else
        emit_lookup(translation, checks_limit);
}

/* loop and jrcxz have only a short form. */
static void emit_count_branch(struct qprof_translation *translation)
{
    const struct qprof_decoded_block *source = translation->source;
    const ZydisDecodedInstruction *decoded = &qprof_last_step(source)->encoding->decoded;

    if (decoded->address_width == 32)
        QPROF_EMIT(&translation->hot, ADDRESS_SIZE_PREFIX);
    uint8_t *taken = qprof_emit_skip(&translation->hot, decoded->opcode);
    translation->block->fall_through = qprof_emit_exit(translation, QPROF_EXIT_BRANCH, source->end);
    qprof_land(taken, translation->hot);
}

static void emit_direct(struct qprof_translation *translation)
{
    const struct qprof_decoded_block *source = translation->source;
    struct qprof_block *block = translation->block;
    enum qprof_condition condition = branch_condition(source);

    if (source->ending == QPROF_FLOW_CALL)
        push_return_address(translation);
    else if (qprof_last_step(source)->encoding->decoded.mnemonic == ZYDIS_MNEMONIC_XBEGIN)
        qprof_emit_constant(&translation->hot, QPROF_RAX, 0); /* abort it, as a CPU may at any time */
    else if (source->ending == QPROF_FLOW_BRANCH && condition == QPROF_ALWAYS)
        emit_count_branch(translation);
    block->taken = qprof_new_exit(translation, QPROF_EXIT_BRANCH, source->target);
    block->taken->jump = qprof_emit_patchable_jump(&translation->hot, condition, block->taken->stub);
    if (condition != QPROF_ALWAYS)
        block->fall_through = qprof_emit_exit(translation, QPROF_EXIT_BRANCH, source->end);
}

void qprof_emit_ending(struct qprof_translation *translation, bool checks_limit)
{
    const struct qprof_decoded_block *source = translation->source;

    qprof_follow_call_or_return(translation);
    if (qprof_is_indirect(source->ending)) {
        emit_indirect(translation, checks_limit);
        return;
    }
    qprof_borrow(translation, qprof_home);
    if (source->ending != QPROF_FLOW_NEXT)
        emit_direct(translation);
    else
        translation->block->fall_through =
            qprof_emit_exit(translation, qprof_exit_after(source), source->end);
}

/* Instruction fetch follows stores by itself. */
void qprof_publish_code(struct qprof_code_space from, struct qprof_code_space to)
{
    (void)from, (void)to;
}
