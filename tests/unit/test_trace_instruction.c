/* Descriptions of single instructions, by decoding alone, so AVX-512 is covered on any CPU. */
#include "base/array.h"
#include "helpers/assembled.h"
#include "helpers/testing.h"
#include "isa/x86/encoding.h"
#include "trace/cost.h"

static struct qprof_instruction decode(const uint8_t *code)
{
    struct qprof_instruction instruction;
    assert_true(qprof_decode(code, ZYDIS_MAX_INSTRUCTION_LENGTH, 0x1000, &instruction));
    return instruction;
}

static void expect(size_t row, const char *what, int64_t actual, int64_t expected)
{
    if (actual != expected)
        fail_msg("row %zu: %s is %ld, not %ld", row, what, actual, expected);
}

static void counts_fixed_costs(void **state)
{
    (void)state;
    const struct {
        const uint8_t *code;
        int dp, sp, loaded, stored;
    } rows[] = {
        {ASSEMBLED("addsd (%%rax), %%xmm0"), 1, 0, 8, 0},
        {ASSEMBLED("mulps %%xmm1, %%xmm0"), 0, 4, 0, 0},
        {ASSEMBLED("vsqrtpd (%%rax), %%ymm0"), 4, 0, 32, 0},
        {ASSEMBLED("vhaddps %%ymm2, %%ymm1, %%ymm0"), 0, 8, 0, 0},
        {ASSEMBLED("vfnmsub132ss (%%rax), %%xmm1, %%xmm0"), 0, 2, 4, 0},
        {ASSEMBLED("vfmaddsub231pd %%zmm2, %%zmm1, %%zmm0"), 16, 0, 0, 0},
        {ASSEMBLED("vfmadd231ps (%%rax)%{1to16%}, %%zmm1, %%zmm30"), 0, 32, 4, 0},
        {ASSEMBLED("vfmaddpd %%ymm3, %%ymm2, %%ymm1, %%ymm0"), 8, 0, 0, 0},
        {ASSEMBLED("vdpps $0x71, %%ymm2, %%ymm1, %%ymm0"), 0, 10, 0, 0},
        {ASSEMBLED("fmull (%%rax)"), 1, 0, 8, 0},
        {ASSEMBLED("fstpt (%%rax)"), 0, 0, 0, 10},
        {ASSEMBLED("vmaxpd (%%rax), %%zmm1, %%zmm0"), 0, 0, 64, 0},
        {ASSEMBLED("cvtsi2sdl (%%rax), %%xmm0"), 0, 0, 4, 0},
        {ASSEMBLED("ucomisd %%xmm1, %%xmm0"), 0, 0, 0, 0},
        {ASSEMBLED("vpaddd %%ymm2, %%ymm1, %%ymm0"), 0, 0, 0, 0},
        {ASSEMBLED("rsqrtps %%xmm1, %%xmm0"), 0, 0, 0, 0},
        {ASSEMBLED("vbroadcastsd (%%rax), %%zmm0%{%%k1%}"), 0, 0, 8, 0},
        {ASSEMBLED("vpermpd (%%rax), %%zmm1, %%zmm0%{%%k1%}"), 0, 0, 64, 0},
        {ASSEMBLED("vaddpd (%%rax), %%zmm1, %%zmm0%{%%k1%}"), 0, 0, 0, 0},
        {ASSEMBLED("vmovntpd %%zmm0, (%%rax)"), 0, 0, 0, 64},
        {ASSEMBLED("movhps %%xmm0, (%%rax)"), 0, 0, 0, 8},
        {ASSEMBLED("addl $1, (%%rax)"), 0, 0, 4, 4},
        {ASSEMBLED("lock cmpxchg16b (%%rdi)"), 0, 0, 16, 16},
        {ASSEMBLED("pushq (%%rax)"), 0, 0, 8, 8},
        {ASSEMBLED("call *(%%rax)"), 0, 0, 8, 8},
        {ASSEMBLED("ret"), 0, 0, 8, 0},
        {ASSEMBLED("leave"), 0, 0, 8, 0},
        {ASSEMBLED("movsq"), 0, 0, 8, 8},
        {ASSEMBLED("rep ret"), 0, 0, 8, 0},
        {ASSEMBLED("lea (%%rax), %%rbx"), 0, 0, 0, 0},
        {ASSEMBLED("nopw 0(%%rax,%%rax)"), 0, 0, 0, 0},
        {ASSEMBLED("prefetcht0 (%%rax)"), 0, 0, 0, 0},
        {ASSEMBLED("prefetchw (%%rax)"), 0, 0, 0, 0},
        {ASSEMBLED("clflush (%%rax)"), 0, 0, 0, 0},
    };
    for (size_t i = 0; i < QPROF_COUNT_OF(rows); i++) {
        struct qprof_instruction instruction = decode(rows[i].code);
        struct qprof_trace_counts counts = {0};
        qprof_count_instruction(&counts, &instruction);
        expect(i, "flops", counts.value[QPROF_TRACE_FLOPS], rows[i].dp + rows[i].sp);
        expect(i, "flops_dp", counts.value[QPROF_TRACE_FLOPS_DP], rows[i].dp);
        expect(i, "flops_sp", counts.value[QPROF_TRACE_FLOPS_SP], rows[i].sp);
        expect(i, "L1 bytes", counts.value[QPROF_TRACE_L1_BYTES], rows[i].loaded + rows[i].stored);
        expect(i, "stored bytes", counts.value[QPROF_TRACE_STORE_BYTES], rows[i].stored);
    }
}

static void describes_lanes(void **state)
{
    (void)state;
    enum {
        LOAD = QPROF_ACCESS_LOAD,
        STORE = QPROF_ACCESS_STORE,
        STREAM = QPROF_ACCESS_STREAM
    };
    const struct {
        const uint8_t *code;
        enum qprof_access_shape shape;
        int type, lanes, lane_bytes;
        ZydisRegister mask;
    } rows[] = {
        {ASSEMBLED("vaddpd (%%rax), %%zmm1, %%zmm0%{%%k1%}"), QPROF_SHAPE_MASKED, LOAD, 8, 8,
         ZYDIS_REGISTER_K1},
        {ASSEMBLED("vaddss (%%rax), %%xmm1, %%xmm0%{%%k1%}"), QPROF_SHAPE_MASKED, LOAD, 1, 4,
         ZYDIS_REGISTER_K1},
        {ASSEMBLED("vmovups %%zmm0, (%%rax)%{%%k2%}"), QPROF_SHAPE_MASKED, STORE, 16, 4, ZYDIS_REGISTER_K2},
        {ASSEMBLED("vmovdqu8 (%%rax), %%zmm0%{%%k1%}%{z%}"), QPROF_SHAPE_MASKED, LOAD, 64, 1,
         ZYDIS_REGISTER_K1},
        {ASSEMBLED("vpcmpeqb (%%rax), %%ymm16, %%k1%{%%k2%}"), QPROF_SHAPE_MASKED, LOAD, 32, 1,
         ZYDIS_REGISTER_K2},
        {ASSEMBLED("vcvtps2pd (%%rax), %%zmm0%{%%k1%}"), QPROF_SHAPE_MASKED, LOAD, 8, 4, ZYDIS_REGISTER_K1},
        {ASSEMBLED("vpmovqd %%zmm0, (%%rax)%{%%k1%}"), QPROF_SHAPE_MASKED, STORE, 8, 4, ZYDIS_REGISTER_K1},
        {ASSEMBLED("vcompresspd %%zmm0, (%%rax)%{%%k1%}"), QPROF_SHAPE_PACKED, STORE, 8, 8,
         ZYDIS_REGISTER_K1},
        {ASSEMBLED("vpexpandw (%%rax), %%zmm0%{%%k1%}"), QPROF_SHAPE_PACKED, LOAD, 32, 2, ZYDIS_REGISTER_K1},
        {ASSEMBLED("vmaskmovpd %%ymm0, %%ymm1, (%%rax)"), QPROF_SHAPE_MASKED, STORE, 4, 8,
         ZYDIS_REGISTER_YMM1},
        {ASSEMBLED("vpmaskmovd (%%rax), %%xmm1, %%xmm0"), QPROF_SHAPE_MASKED, LOAD, 4, 4,
         ZYDIS_REGISTER_XMM1},
        {ASSEMBLED("maskmovdqu %%xmm1, %%xmm0"), QPROF_SHAPE_MASKED, STREAM, 16, 1, ZYDIS_REGISTER_XMM1},
        {ASSEMBLED("vgatherdpd %%ymm2, (%%rax,%%xmm1,8), %%ymm0"), QPROF_SHAPE_GATHERED, LOAD, 4, 8,
         ZYDIS_REGISTER_YMM2},
        {ASSEMBLED("vgatherdpd %%xmm2, (%%rax,%%xmm1,8), %%xmm0"), QPROF_SHAPE_GATHERED, LOAD, 2, 8,
         ZYDIS_REGISTER_XMM2},
        {ASSEMBLED("vpgatherqd %%xmm2, (%%rax,%%xmm1,4), %%xmm0"), QPROF_SHAPE_GATHERED, LOAD, 2, 4,
         ZYDIS_REGISTER_XMM2},
        {ASSEMBLED("vgatherdps (%%rax,%%zmm1,4), %%zmm0%{%%k1%}"), QPROF_SHAPE_GATHERED, LOAD, 16, 4,
         ZYDIS_REGISTER_K1},
        {ASSEMBLED("vscatterqps %%ymm0, (%%rax,%%zmm1,4)%{%%k3%}"), QPROF_SHAPE_GATHERED, STORE, 8, 4,
         ZYDIS_REGISTER_K3},
        {ASSEMBLED("rep stosl"), QPROF_SHAPE_REPEATED, STORE, 1, 4, ZYDIS_REGISTER_NONE},
        {ASSEMBLED("repne scasb"), QPROF_SHAPE_REPEATED, LOAD, 1, 1, ZYDIS_REGISTER_NONE},
    };
    for (size_t i = 0; i < QPROF_COUNT_OF(rows); i++) {
        struct qprof_instruction instruction;
        struct qprof_encoding encoding;
        const struct qprof_access *accesses = instruction.access;
        assert_true(qprof_decode_x86(rows[i].code, ZYDIS_MAX_INSTRUCTION_LENGTH, 0, &instruction, &encoding));
        expect(i, "accesses", instruction.access_count, 1);
        expect(i, "shape", accesses[0].shape, rows[i].shape);
        expect(i, "type", accesses[0].type, rows[i].type);
        expect(i, "lanes", accesses[0].lanes, rows[i].lanes);
        expect(i, "lane bytes", accesses[0].lane_bytes, rows[i].lane_bytes);
        expect(i, "mask", encoding.mask, rows[i].mask);
    }
}

static void gives_addresses_as_they_are_before_the_instruction(void **state)
{
    (void)state;
    struct qprof_instruction instruction = decode(ASSEMBLED("pushq 0x20(%%rip)"));

    assert_int_equal(instruction.access_count, 2);
    assert_int_equal(instruction.access[0].address.displacement, 0x1000 + 6 + 0x20);
    assert_int_equal(instruction.access[1].address.displacement, -8);
}

static void finds_implied_registers(void **state)
{
    (void)state;
    struct qprof_instruction multiply = decode(ASSEMBLED("mulq (%%r10,%%r11)"));
    struct qprof_instruction move = decode(ASSEMBLED("mov %%bh, %%cl"));
    struct qprof_instruction scan = decode(ASSEMBLED("repne scasb")), pop = decode(ASSEMBLED("pop %%rbx"));

    assert_true(multiply.reads == 1 << 0 && multiply.writes == (1 << 0 | 1 << 2));
    assert_true(multiply.address_reads == (1 << 10 | 1 << 11));
    assert_true(move.reads == 1 << 3 && move.writes == 1 << 1);
    assert_true(scan.writes == (1 << 1 | 1 << 7));
    assert_true(pop.writes == 1 << 3 && pop.moves_stack && pop.stack_step == 8 && pop.access[0].on_stack);
}

static void describes_flow_and_kind_of_work(void **state)
{
    (void)state;
    const struct {
        const uint8_t *code;
        enum qprof_flow flow;
        int target, locked, divides, vector_bytes;
    } rows[] = {
        {ASSEMBLED("nop; jnz 1b") + 1, QPROF_FLOW_BRANCH, 0xfff, 0, 0, 0},
        {ASSEMBLED("loop 1b"), QPROF_FLOW_BRANCH, 0x1000, 0, 0, 0},
        {ASSEMBLED("call 1b"), QPROF_FLOW_CALL, 0x1000, 0, 0, 0},
        {ASSEMBLED("jmp *%%rdx"), QPROF_FLOW_INDIRECT_JUMP, 0, 0, 0, 0},
        {ASSEMBLED("ret $8"), QPROF_FLOW_RETURN, 0, 0, 0, 0},
        {ASSEMBLED("lock incl (%%rax)"), QPROF_FLOW_NEXT, 0, 1, 0, 0},
        {ASSEMBLED("xchg %%rbx, (%%rax)"), QPROF_FLOW_NEXT, 0, 1, 0, 0},
        {ASSEMBLED("xchg %%rbx, %%rax"), QPROF_FLOW_NEXT, 0, 0, 0, 0},
        {ASSEMBLED("idiv %%rbx"), QPROF_FLOW_NEXT, 0, 0, 1, 0},
        {ASSEMBLED("vdivpd %%ymm2, %%ymm1, %%ymm0"), QPROF_FLOW_NEXT, 0, 0, 1, 32},
        {ASSEMBLED("vcvtpd2ps %%zmm1, %%ymm0"), QPROF_FLOW_NEXT, 0, 0, 0, 64},
    };
    for (size_t i = 0; i < QPROF_COUNT_OF(rows); i++) {
        struct qprof_instruction instruction = decode(rows[i].code);
        expect(i, "flow", instruction.flow, rows[i].flow);
        expect(i, "target", (int64_t)instruction.target, rows[i].target);
        expect(i, "locked", instruction.locked, rows[i].locked);
        expect(i, "divides", instruction.divides, rows[i].divides);
        expect(i, "vector bytes", instruction.vector_bytes, rows[i].vector_bytes);
    }
    assert_true(decode(ASSEMBLED("prefetcht0 (%%rax)")).prefetches);
    assert_false(decode(ASSEMBLED("nopl (%%rax)")).prefetches);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_fixed_costs),
        cmocka_unit_test(describes_lanes),
        cmocka_unit_test(gives_addresses_as_they_are_before_the_instruction),
        cmocka_unit_test(finds_implied_registers),
        cmocka_unit_test(describes_flow_and_kind_of_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
