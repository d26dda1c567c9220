/* Translations, checked by decoding them. Nothing is run, so AVX-512 is covered on any CPU. */
#include <string.h>

#include "base/array.h"
#include "helpers/assembled.h"
#include "helpers/testing.h"
#include "isa/x86/encoding.h"
#include "trace/runtime/block.h"
#include "trace/runtime/process.h"
#include "trace/runtime/progress.h"
#include "trace/runtime/record.h"
#include "trace/runtime/tally.h"
#include "trace/x86/emit.h"

static struct qprof_thread *thread;

static int set_up(void **state)
{
    static struct qprof_geometry geometry = {.core_count = 1,
                                             .cache = {{{32 << 10, 8, 0}, {256 << 10, 8, 0}}}};

    (void)state;
    return !qprof_arena_start() || !qprof_tallies_start() ||
           qprof_model_new(&geometry, &(struct qprof_model_options){.node_ranks = 1}, &qprof_process.model) ||
           !(thread = qprof_thread_new());
}

static const struct qprof_block *translate(const uint8_t *code)
{
    struct qprof_mapping mapping = {.start = (uint64_t)code, .end = UINT64_MAX, .readable_end = UINT64_MAX};
    struct qprof_block *block = qprof_arena_take(sizeof *block);

    block->pc = mapping.start;
    assert_true(qprof_translate(block, &mapping));
    return block;
}

static struct qprof_encoding decode(const uint8_t *code)
{
    struct qprof_instruction instruction;
    struct qprof_encoding encoding;
    assert_true(
        qprof_decode_x86(code, ZYDIS_MAX_INSTRUCTION_LENGTH, (uint64_t)code, &instruction, &encoding));
    return encoding;
}

static uint32_t registers_used(const uint8_t *code)
{
    struct qprof_instruction instruction;
    assert_true(qprof_decode(code, ZYDIS_MAX_INSTRUCTION_LENGTH, (uint64_t)code, &instruction));
    return (uint32_t)(instruction.reads | instruction.writes | instruction.address_reads);
}

/* The first instruction with that mnemonic in the latest translation. */
static const uint8_t *find(const struct qprof_block *block, ZydisMnemonic mnemonic)
{
    for (const uint8_t *at = block->code;; at += decode(at).decoded.length) {
        assert_true(at < qprof_code_space.hot);
        assert_int_not_equal(decode(at).decoded.mnemonic, ZYDIS_MNEMONIC_UD2);
        if (decode(at).decoded.mnemonic == mnemonic)
            return at;
    }
}

static void encodes_any_address(void **state)
{
    (void)state;
    uint64_t seed = 1;

    for (int round = 0; round < 5000; round++) {
        uint8_t code[32] = {0}, *end = code;
        int reg = (int)random_below(&seed, 16), base = (int)random_below(&seed, 17) - 1;
        int index = (int)random_below(&seed, 17) - 1;
        struct qprof_memory memory = qprof_at(base, (int32_t)random_next(&seed) >> random_below(&seed, 32));
        memory.index = (index == QPROF_RSP ? QPROF_REG_NONE : index);
        memory.scale = (uint8_t)(base < 0 ? 2 << random_below(&seed, 3) : 1 << random_below(&seed, 4));
        qprof_emit(&end, QPROF_STORE, reg, memory);

        struct qprof_encoding made = decode(code);
        assert_int_equal(made.decoded.length, end - code);
        assert_int_equal(made.operands[1].reg.value, ZYDIS_REGISTER_RAX + reg);
        assert_int_equal(qprof_register_number(made.operands[0].mem.base), base);
        assert_int_equal(qprof_register_number(made.operands[0].mem.index), memory.index);
        assert_int_equal(made.operands[0].mem.scale, memory.index < 0 ? 0 : memory.scale);
        assert_int_equal(made.operands[0].mem.disp.value, memory.displacement);
    }
}

static void rebases_every_encoding(void **state)
{
    (void)state;
    const uint8_t *const blocks[] = {
        ASSEMBLED("vfmadd231pd 64(%%rip)%{1to8%}, %%zmm17, %%zmm9%{%%k3%}; ret"),
        ASSEMBLED("vpternlogd $7, 64(%%rip), %%zmm1, %%zmm30; ret"),
        ASSEMBLED("vfmaddpd %%ymm3, 64(%%rip), %%ymm1, %%ymm12; ret"),
        ASSEMBLED("vpcmov %%xmm3, 64(%%rip), %%xmm1, %%xmm0; ret"),
        ASSEMBLED("vaddsd 64(%%rip), %%xmm11, %%xmm9; ret"),
        ASSEMBLED("roundpd $1, 64(%%rip), %%xmm2; ret"),
        ASSEMBLED("lock cmpxchg %%bh, 64(%%rip); ret"),
        ASSEMBLED("crc32w 64(%%rip), %%r10d; ret"),
    };
    for (size_t i = 0; i < QPROF_COUNT_OF(blocks); i++) {
        struct qprof_encoding original = decode(blocks[i]);
        struct qprof_encoding copy = decode(find(translate(blocks[i]), original.decoded.mnemonic));
        for (unsigned j = 0; j < original.decoded.operand_count_visible; j++) {
            const ZydisDecodedOperand *was = &original.operands[j], *is = &copy.operands[j];
            assert_int_equal(is->size, was->size);
            if (was->type == ZYDIS_OPERAND_TYPE_MEMORY) {
                assert_false(registers_used(blocks[i]) & (1U << qprof_register_number(is->mem.base)));
                assert_int_equal(is->mem.disp.value, 0);
            } else if (was->type == ZYDIS_OPERAND_TYPE_REGISTER) {
                assert_int_equal(is->reg.value, was->reg.value);
            } else {
                assert_int_equal(is->imm.value.u, was->imm.value.u);
            }
        }
    }
}

static void tells_affine_loops_from_others(void **state)
{
    (void)state;
    const struct {
        const uint8_t *code;
        unsigned streams;
    } loops[] = {
        {ASSEMBLED(
             "vmovupd (%%rsi,%%rax,8), %%zmm0; vmovntpd %%zmm0, (%%rdi,%%rax,8); add $8, %%rax; jnz 1b"),
         2},
        {ASSEMBLED("addsd (%%r10), %%xmm0; addsd 8(%%r10), %%xmm0; add %%r11, %%r10; dec %%ecx; jnz 1b"), 1},
        {ASSEMBLED("mov 8(%%rsp), %%rdx; addsd (%%rdx,%%rax), %%xmm0; add $8, %%rax; jnz 1b"), 2},
        {ASSEMBLED("mov 8(%%rsp), %%rdx; addsd (%%rdx,%%rax), %%xmm0; incq 8(%%rsp); add $8, %%rax; jnz 1b"),
         0},
        {ASSEMBLED("mov (%%rsi,%%rax), %%rdx; addsd (%%rdx), %%xmm0; add $8, %%rax; jnz 1b"), 0},
        {ASSEMBLED("addsd (%%rdx), %%xmm0; add %%rax, %%rdx; add $8, %%rax; jnz 1b"), 0},
        {ASSEMBLED("addsd (%%rsi,%%rax), %%xmm0; add $8, %%eax; jnz 1b"), 0},
        {ASSEMBLED("vaddpd (%%rax), %%zmm0, %%zmm0%{%%k1%}; add $64, %%rax; jnz 1b"), 0},
        {ASSEMBLED("inc %%rax; cmpl $0, (%%rdi); jz 1b"), 0},
    };
    for (size_t i = 0; i < QPROF_COUNT_OF(loops); i++) {
        const struct qprof_block *block = translate(loops[i].code);
        assert_int_equal(block->affine ? block->affine->stream_count : 0, loops[i].streams);
    }
}

/* The record whose address the translation loads just before it reads the mask. */
static const struct qprof_record *record_before(const struct qprof_block *block, uint64_t mask_read)
{
    uint64_t constant = 0;

    for (const uint8_t *at = block->code; (uint64_t)at < mask_read; at += decode(at).decoded.length)
        if (decode(at).decoded.raw.imm[0].size == 64)
            constant = decode(at).decoded.raw.imm[0].value.u;
    return (const struct qprof_record *)constant;
}

/* What the record counts if the translated code saves these values. */
static struct qprof_trace_counts drain(const struct qprof_record *record, const uint64_t *values)
{
    struct qprof_trace_counts counts = {0};
    int64_t before[QPROF_TRAFFIC_COUNT], after[QPROF_TRAFFIC_COUNT];

    thread->buffer.kind[0] = QPROF_KIND_RECORD;
    thread->buffer.address[0] = (uint64_t)record;
    memcpy(thread->buffer.address + 1, values, (record->entries - 1) * sizeof *values);
    thread->buffer.cursor = record->entries;
    qprof_core_read(thread->core, before);
    qprof_drain(thread);
    qprof_core_read(thread->core, after);
    counts.value[QPROF_TRACE_TRAFFIC] = after[QPROF_TRAFFIC_L2] - before[QPROF_TRAFFIC_L2];
    for (uint32_t i = 1; i < qprof_tally_count(); i++) {
        qprof_add_cost(&counts, qprof_tally(i), thread->counter[i]);
        thread->counter[i] = 0;
    }
    return counts;
}

struct lanes_case {
    const uint8_t *code;
    ZydisMnemonic mask_read;
    int flops, bytes, lines;
};

/* `values` are the mask, the address and any indices. */
static void check_lanes(struct lanes_case expected, const uint64_t *values)
{
    const struct qprof_block *block = translate(expected.code);
    const struct qprof_record *record = record_before(block, (uint64_t)find(block, expected.mask_read));
    struct qprof_trace_counts counts = drain(record, values);

    assert_int_equal(counts.value[QPROF_TRACE_FLOPS], expected.flops);
    assert_int_equal(counts.value[QPROF_TRACE_L1_BYTES], expected.bytes);
    assert_int_equal(counts.value[QPROF_TRACE_TRAFFIC], QPROF_LINE_BYTES * expected.lines);
    if (record->entries > 3) {
        struct qprof_encoding store = decode(find(block, ZYDIS_MNEMONIC_VMOVDQU64));
        assert_int_equal(store.operands[0].mem.segment, ZYDIS_REGISTER_GS);
        assert_int_equal(store.operands[0].mem.disp.value, QPROF_AT(buffer.address) + 3 * 8);
        assert_int_equal(store.operands[0].size / 64, record->entries - 3);
    }
}

#define CHECK_LANES(text, mask_read, flops, bytes, lines, ...)                                               \
    check_lanes(                                                                                             \
        (struct lanes_case){ASSEMBLED(text "; ret"), ZYDIS_MNEMONIC_##mask_read, flops, bytes, lines},       \
        (const uint64_t[10]){__VA_ARGS__})

static void counts_only_active_lanes(void **state)
{
    (void)state;
    CHECK_LANES("vfmadd231pd %%zmm2, %%zmm1, %%zmm0%{%%k1%}", KMOVW, 6, 0, 0, 0xff07);
    CHECK_LANES("vmulph %%zmm2, %%zmm1, %%zmm0%{%%k1%}", KMOVQ, 5, 0, 0, 0x1f0000001);
    CHECK_LANES("vaddps (%%rax), %%zmm1, %%zmm0%{%%k2%}", KMOVW, 3, 12, 2, 0x8003, 0x1020);
    CHECK_LANES("vmovdqu8 %%zmm0, (%%r11)%{%%k1%}", KMOVQ, 0, 64, 1, UINT64_MAX, 0x2000);
    CHECK_LANES("vmovupd (%%rax), %%zmm0%{%%k1%}", KMOVW, 0, 0, 0, 0, 0x3000);
    CHECK_LANES("vcompresspd %%zmm0, (%%rax)%{%%k1%}", KMOVW, 0, 16, 1, 0x81, 0x4020);
    CHECK_LANES("maskmovdqu %%xmm9, %%xmm0", PMOVMSKB, 0, 8, 0, 0x0f0f, 0x5000);
    CHECK_LANES("vgatherdps (%%rax,%%zmm21,4), %%zmm0%{%%k1%}", KMOVW, 0, 16, 3, 0x8007, 0x6000, 1UL << 32,
                (uint32_t)-16, [9] = 160UL << 32);
    CHECK_LANES("vscatterqpd %%xmm0, (%%rax,%%xmm17,8)%{%%k1%}", KMOVW, 0, 16, 2, 0xff, 0x8000, 0, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodes_any_address),
        cmocka_unit_test(rebases_every_encoding),
        cmocka_unit_test(tells_affine_loops_from_others),
        cmocka_unit_test(counts_only_active_lanes),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
