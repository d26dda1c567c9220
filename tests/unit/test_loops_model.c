/* The throughput model and the cured forms, on loops written in assembly, whose costs follow from Zen 2's
 * table.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "helpers/testing.h"
#include "qplot/loops/forms.h"

#define TRIPS 1000

/* Assembles `body` as data, closed by a branch to its start, and assesses it. */
#define ASSESS(name, body)                                                                                   \
    __asm__(".pushsection .rodata\n" #name "_start: " body "; jne " #name "_start\n" #name                   \
            "_end:\n.popsection");                                                                           \
    extern const uint8_t name##_start[] __attribute__((visibility("hidden")));                               \
    extern const uint8_t name##_end[] __attribute__((visibility("hidden")));                                 \
    struct verdict name = assess(name##_start, name##_end, NAN, 0)

#define NEXT "; add $1, %rax; cmp %rax, %rcx"

struct verdict {
    double cycles, gain[QPLOT_LOOP_GAIN_COUNT];
    enum qplot_limit bottleneck;
    struct qplot_dependency dependency;
    struct qplot_mix mix;
    struct qplot_spot spot;
};

/* `cycles` is what an iteration was measured to take, in which it brought `l2_lines` into L1. */
static struct verdict assess(const uint8_t *start, const uint8_t *end, double cycles, double l2_lines)
{
    struct qplot_block block = {.address = 0x1000,
                                .code = (uint8_t *)start,
                                .size = (uintptr_t)end - (uintptr_t)start,
                                .branch_taken = true,
                                .fell_through = true,
                                .executions = TRIPS};
    struct qplot_function function = {.start = block.address, .blocks = &block, .block_count = 1};
    struct qplot_graph graph;
    struct qplot_core core;
    struct qplot_quality quality;
    bool all[256];

    memset(all, true, sizeof all);
    assert_true(qplot_core_load("zen2", &core));
    qplot_function_decode(&function);
    qplot_graph_build(&graph, &function);
    struct qplot_tally *tallies = qplot_function_tally(&function, 0);
    struct qplot_tally total = {.counts[QPROF_TRACE_TRAFFIC] = l2_lines * TRIPS * QPROF_LINE_BYTES};
    double edge_counts[] = {TRIPS - 1};
    qplot_quality_assess(&quality, &(struct qplot_execution){&function, &graph, tallies, edge_counts}, all,
                         &core, &total, cycles * TRIPS);

    struct verdict verdict = {.cycles = quality.throughput.cycles,
                              .bottleneck = quality.throughput.bottleneck,
                              .dependency = quality.dependency,
                              .mix = quality.mix};
    memcpy(verdict.gain, quality.gain, sizeof verdict.gain);
    verdict.spot.changeable = true;
    qplot_describe_forms(&verdict.spot, &quality, NULL);
    qplot_quality_free(&quality);
    free(tallies);
    qplot_graph_free(&graph);
    free(function.instructions);
    return verdict;
}

#define GAIN(verdict, form) ((verdict).spot.cycles / (verdict).spot.form_cycles[QPLOT_FORM_##form])
#define assert_accesses(verdict, kind, count) assert_near((verdict).mix.pattern[kind], (count)*TRIPS, 0)

static void names_the_busiest_ports(void **state)
{
    (void)state;
    ASSESS(stores,
           "vmovapd %ymm0, (%rdi); vmovapd %ymm0, 32(%rdi); vmovapd %ymm0, 64(%rdi); add $96, %rdi" NEXT);
    assert_near(stores.cycles, 3, 0);
    assert_int_equal(stores.bottleneck, QPLOT_LIMIT_STORES);

    ASSESS(multiplies, ".irp r,1,2,3,4,5,6,7,8; vmulpd %ymm0, %ymm0, %ymm\\r; .endr" NEXT);
    assert_near(multiplies.cycles, 4, 0);
    assert_int_equal(multiplies.bottleneck, QPLOT_LIMIT_ARITHMETIC);
    assert_near(multiplies.gain[QPLOT_LOOP_GAIN_VECTORISED], 1, 0);
    assert_near(GAIN(multiplies, WIDEST), 1, 0);

    /* Logic can use all four ports, but shares them: 12 operations on 4. */
    ASSESS(shared, ".irp r,1,2,3,4; vmulpd %ymm0, %ymm0, %ymm\\r; vaddpd %ymm0, %ymm0, %ymm\\r;"
                   "vandpd %ymm0, %ymm9, %ymm\\r; .endr" NEXT);
    assert_near(shared.cycles, 3, 0);

    ASSESS(nops, ".rept 18; nop; .endr" NEXT);
    assert_near(nops.cycles, 20 / 5.0, 1e-9);
    assert_int_equal(nops.bottleneck, QPLOT_LIMIT_ISSUE);
}

static void the_divider_limits_divides(void **state)
{
    (void)state;
    ASSESS(divide, "vdivsd (%rsi,%rax,8), %xmm1, %xmm0; vmovsd %xmm0, (%rdi,%rax,8)" NEXT);
    assert_near(divide.cycles, 5, 0);
    assert_int_equal(divide.bottleneck, QPLOT_LIMIT_DIVIDER);
    assert_near(divide.mix.divides, TRIPS, 0);
    assert_near(divide.gain[QPLOT_LOOP_GAIN_VECTOR_ARITHMETIC], 4, 0);
    assert_near(GAIN(divide, FEWER_DIVIDES), 1, 0);
    assert_near(GAIN(divide, NO_DIVIDES), 5, 0);

    ASSESS(fixed,
           "vmovsd (%rsi,%rax,8), %xmm0; vdivsd %xmm1, %xmm0, %xmm0; vmovsd %xmm0, (%rdi,%rax,8)" NEXT);
    assert_near(fixed.spot.fixed_divides, TRIPS, 0);
    assert_near(GAIN(fixed, FEWER_DIVIDES), 5, 0);

    ASSESS(
        repeated,
        "vmovsd (%rsi,%rax,8), %xmm0; vdivsd %xmm0, %xmm1, %xmm3; vdivsd (%rsi,%rax,8), %xmm2, %xmm4" NEXT);
    assert_near(repeated.spot.repeated_divides, TRIPS, 0);
    assert_near(GAIN(repeated, FEWER_DIVIDES), 2, 0);
}

static void tells_reductions_from_recurrences(void **state)
{
    (void)state;
    ASSESS(dot, "vmovsd (%rsi,%rax,8), %xmm1; vfmadd231sd (%rdi,%rax,8), %xmm1, %xmm0" NEXT);
    assert_near(dot.cycles, 5, 0);
    assert_int_equal(dot.dependency.chain, QPLOT_CHAIN_REDUCTION);
    assert_near(dot.gain[QPLOT_LOOP_GAIN_VECTORISED], 4, 0);
    assert_near(GAIN(dot, INTERLEAVED), 4, 0);

    ASSESS(horner, "vfmadd213sd (%rdi,%rax,8), %xmm1, %xmm0" NEXT);
    assert_int_equal(horner.dependency.chain, QPLOT_CHAIN_RECURRENCE);
    assert_near(horner.gain[QPLOT_LOOP_GAIN_VECTORISED], 1, 0);

    ASSESS(prefix, "vaddsd (%rsi,%rax,8), %xmm0, %xmm0; vmovsd %xmm0, (%rdi,%rax,8)" NEXT);
    assert_near(prefix.cycles, 3, 0);
    assert_int_equal(prefix.dependency.chain, QPLOT_CHAIN_RECURRENCE);

    ASSESS(compensated,
           "vaddsd (%rsi,%rax,8), %xmm1, %xmm2; vaddsd %xmm2, %xmm0, %xmm3; vsubsd %xmm3, %xmm0, %xmm1;"
           "vaddsd %xmm2, %xmm1, %xmm1; vmovapd %xmm3, %xmm0" NEXT);
    assert_int_equal(compensated.dependency.chain, QPLOT_CHAIN_RECURRENCE);

    ASSESS(zeroed, "vxorpd %xmm0, %xmm0, %xmm0; vaddsd (%rsi,%rax,8), %xmm0, %xmm0" NEXT);
    assert_int_equal(zeroed.dependency.chain, QPLOT_CHAIN_NONE);

    ASSESS(list, "mov 8(%rax), %rax; test %rax, %rax");
    assert_near(list.cycles, 4, 0);
    assert_int_equal(list.dependency.chain, QPLOT_CHAIN_POINTER);
}

static void follows_dependencies_through_memory(void **state)
{
    (void)state;
    ASSESS(previous, "vaddsd -8(%rdi,%rax,8), %xmm1, %xmm0; vmovsd %xmm0, (%rdi,%rax,8)" NEXT);
    ASSESS(second, "vaddsd -16(%rdi,%rax,8), %xmm1, %xmm0; vmovsd %xmm0, (%rdi,%rax,8)" NEXT);
    ASSESS(ahead, "vaddsd 8(%rdi,%rax,8), %xmm1, %xmm0; vmovsd %xmm0, (%rdi,%rax,8)" NEXT);
    assert_true(previous.dependency.through_memory && previous.cycles > 3);
    assert_near(second.cycles, previous.cycles / 2, 0);
    assert_int_equal(ahead.dependency.chain, QPLOT_CHAIN_NONE);

    /* Unoptimised code takes the address of a global array anew for each use. */
    ASSESS(global, "1: lea 1b(%rip), %rsi; vaddsd -8(%rsi,%rax,8), %xmm1, %xmm0;"
                   "lea 1b(%rip), %rdi; vmovsd %xmm0, (%rdi,%rax,8)" NEXT);
    assert_true(global.dependency.through_memory);
}

static void long_chains_within_iterations_overlap_only_in_part(void **state)
{
    (void)state;
    ASSESS(chain,
           "vmovsd (%rsi,%rax,8), %xmm0; .rept 24; vmulsd %xmm1, %xmm0, %xmm0; vaddsd %xmm2, %xmm0, %xmm0;"
           ".endr; vmovsd %xmm0, (%rdi,%rax,8)" NEXT);
    assert_int_equal(chain.dependency.chain, QPLOT_CHAIN_NONE);
    assert_int_equal(chain.bottleneck, QPLOT_LIMIT_SCHEDULER);
    assert_true(chain.cycles > 2 * 12 && chain.cycles < 24 * 6); /* between its ports' time and its latency */
    assert_true(GAIN(chain, VECTORISED) > 4);
}

static void classifies_accesses(void **state)
{
    (void)state;
    ASSESS(mixed, "movslq (%rsi,%rax,4), %rdx; vmovsd (%rdi,%rdx,8), %xmm0; vmulsd (%r8), %xmm0, %xmm0;"
                  "add %r9, %r8; vmulsd (%r10), %xmm0, %xmm0; vmovsd %xmm0, (%r11); add $24, %r11;"
                  "mov %rax, %rbx; and $63, %rbx; mov (%r12,%rbx,8), %r13" NEXT);
    assert_accesses(mixed, QPLOT_PATTERN_UNIT, 1);
    assert_accesses(mixed, QPLOT_PATTERN_INDIRECT, 1);
    assert_accesses(mixed, QPLOT_PATTERN_STRIDED, 2);
    assert_accesses(mixed, QPLOT_PATTERN_FIXED, 1);
    assert_accesses(mixed, QPLOT_PATTERN_IRREGULAR, 1);
    assert_int_equal(mixed.spot.obstacle, QPLOT_OBSTACLE_ACCESSES);

    ASSESS(unrolled_backwards, "mov (%rdi), %rdx; sub $16, %rdi; mov 8(%rdi), %rsi" NEXT);
    assert_accesses(unrolled_backwards, QPLOT_PATTERN_UNIT, 2);

    ASSESS(spilled_pointer, "mov 8(%rsp), %rdx; mov (%rdx), %rsi; addq $8, 8(%rsp)" NEXT);
    assert_accesses(spilled_pointer, QPLOT_PATTERN_UNIT, 1);
    assert_near(spilled_pointer.mix.stack_loads, 2 * TRIPS, 0);
    assert_near(spilled_pointer.mix.stack_stores, TRIPS, 0);
}

static void gains_follow_from_what_is_left(void **state)
{
    (void)state;
    ASSESS(triad, "vmovsd (%rsi,%rax,8), %xmm0; vfmadd213sd (%rdx,%rax,8), %xmm1, %xmm0;"
                  "vmovsd %xmm0, (%rdi,%rax,8)" NEXT);
    assert_near(triad.gain[QPLOT_LOOP_GAIN_VECTOR_ARITHMETIC], 1,
                0); /* the store port is as busy as before */
    assert_near(triad.gain[QPLOT_LOOP_GAIN_VECTORISED], 4, 0);
    assert_true(isnan(triad.gain[QPLOT_LOOP_GAIN_IN_L1]));
    assert_true(GAIN(triad, VECTORISED) > 2 && GAIN(triad, VECTORISED) < 4);

    ASSESS(spills, ".irp r,1,2,3,4; mov 8*\\r(%rsp), %r15; vaddpd (%r15,%rax), %ymm0, %ymm\\r; .endr;"
                   "add $32, %rax; cmp %rax, %rcx");
    assert_int_equal(spills.bottleneck, QPLOT_LIMIT_LOADS);
    assert_near(spills.gain[QPLOT_LOOP_GAIN_CLEAN], 2, 0);
    assert_near(GAIN(spills, NO_SPILLS), 2, 0);
}

static void data_in_l1_gains_only_what_misses_can_explain(void **state)
{
    (void)state;
    ASSESS(sum, "vaddsd (%rsi,%rax,8), %xmm0, %xmm0" NEXT);
    assert_true(isnan(sum.gain[QPLOT_LOOP_GAIN_IN_L1]));
    assert_near(assess(sum_start, sum_end, 12, 1).gain[QPLOT_LOOP_GAIN_IN_L1], 12 / 3.0, 0);
    assert_near(assess(sum_start, sum_end, 12, 0.125).gain[QPLOT_LOOP_GAIN_IN_L1], 12 / 10.0, 1e-9);
    assert_near(assess(sum_start, sum_end, 12, 0).gain[QPLOT_LOOP_GAIN_IN_L1], 1, 0);
}

static void sees_the_instruction_set_and_conversions(void **state)
{
    (void)state;
    ASSESS(sse, "movupd (%rsi), %xmm0; mulpd %xmm1, %xmm0; addpd %xmm2, %xmm0; add $16, %rsi" NEXT);
    assert_true(!sse.spot.has_new_encoding && sse.spot.vector_bytes == 16);

    ASSESS(unfused, ".irp r,3,4,5,6; vmulpd %ymm0, %ymm1, %ymm\\r; vaddpd %ymm2, %ymm\\r, %ymm\\r;"
                    "vaddpd %ymm2, %ymm\\r, %ymm\\r; .endr" NEXT);
    assert_true(unfused.spot.has_new_encoding && GAIN(unfused, FUSED) > 1.5);

    ASSESS(promoted, "vcvtss2sd (%rsi,%rax,4), %xmm2, %xmm0; vmulsd %xmm1, %xmm0, %xmm0;"
                     "vcvtsd2ss %xmm0, %xmm0, %xmm0; vmovss %xmm0, (%rdi,%rax,4)" NEXT);
    assert_near(promoted.mix.conversions, 2 * TRIPS, 0);
}

static void every_core_costs_every_operation(void **state)
{
    (void)state;
    for (const struct qprof_embedded_file *file = qplot_core_files; file->name; file++) {
        char *name = strndup(file->name, strcspn(file->name, "."));
        struct qplot_core core;
        assert_true(qplot_core_load(name, &core));
        free(name);
        assert_true(core.issue_width >= 4 && core.datapath_bytes >= 16 &&
                    core.vector_bytes >= core.datapath_bytes);
        assert_true(core.forwarding_latency[0] > 0 && core.forwarding_latency[1] > 0);
        for (int operation = QPROF_OP_NONE + 1; operation < QPROF_OP_COUNT; operation++)
            assert_true(core.cost[operation].ports[0][0] && core.cost[operation].ports[1][0]);
    }
}

static void chooses_the_core_by_cpuid(void **state)
{
    (void)state;
    struct qplot_core core;
    qplot_core_for("GenuineIntel", 6, 63, &core);
    assert_string_equal(core.name, "Haswell");
    qplot_core_for("AuthenticAMD", 25, 17, &core);
    assert_string_equal(core.name, "Zen 4");
    assert_false(core.assumed);
    qplot_core_for("Arm", 0x41, 0xd40, &core);
    assert_string_equal(core.name, "Neoverse V1");
    qplot_core_for("Arm", 0x61, 0, &core);
    assert_true(core.assumed && core.late_addend_cycles > 0);
    qplot_core_for("GenuineIntel", 25, 17, &core);
    assert_true(core.assumed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_the_busiest_ports),
        cmocka_unit_test(the_divider_limits_divides),
        cmocka_unit_test(tells_reductions_from_recurrences),
        cmocka_unit_test(follows_dependencies_through_memory),
        cmocka_unit_test(long_chains_within_iterations_overlap_only_in_part),
        cmocka_unit_test(classifies_accesses),
        cmocka_unit_test(gains_follow_from_what_is_left),
        cmocka_unit_test(data_in_l1_gains_only_what_misses_can_explain),
        cmocka_unit_test(sees_the_instruction_set_and_conversions),
        cmocka_unit_test(every_core_costs_every_operation),
        cmocka_unit_test(chooses_the_core_by_cpuid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
