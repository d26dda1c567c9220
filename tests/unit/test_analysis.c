/* Roofs, bounds, timing, gains and ranks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "helpers/analysing.h"
#include "helpers/reports.h"
#include "helpers/testing.h"
#include "qplot/support/memory.h"

/* Cook et al. (2016): sparse matrix times m vectors on Knights Landing. */
static void reproduces_the_mfdn_roofs(void **state)
{
    static const struct {
        double ddr_intensity, mcdram_intensity, roof, measured;
    } cases[] = {{0.20, 0.33, 15.4, 17.1}, {0.80, 0.36, 61.6, 62.4}, {1.57, 0.37, 120.9, 109.1}};
    (void)state;

    for (size_t i = 0; i < 3; i++) {
        double flops = cases[i].measured * 1e9;
        char *report = qplot_format("region,seconds,flops,ram_bytes,l4_bytes\nspmm,1,%.0f,%.0f,%.0f\n", flops,
                                    flops / cases[i].ddr_intensity, flops / cases[i].mcdram_intensity);
        struct analysed *analysed = analyse(report, "ceiling,value\nram,77\nl4,372\nflops_dp,2000\n");
        const struct qplot_codelet *spmm = codelet_named(analysed, "spmm");
        char *cautions = qplot_cautions(spmm);

        assert_near(spmm->roof_gflops, cases[i].roof, 1e-3);
        assert_int_equal(spmm->bound, QPROF_RAM);
        assert_int_equal(spmm->traffic_level, i == 0 ? QPROF_RAM : QPROF_L4);
        assert_int_equal(strstr(cautions, "above its RAM roof") != NULL, i == 0);
        free(cautions);
        free(report);
        analysed_free(analysed);
    }
}

/* Valensi et al.: traffic that grows with the distance from the core. */
static void reproduces_the_qmcpack_loop(void **state)
{
    struct analysed *analysed = analyse(
        "region,seconds,iterations,core_cycles,ref_cycles,flops,l1_bytes,l2_bytes,l3_bytes,ram_bytes\n"
        "loop,0.056,1e6,108.64e6,117.6e6,1e8,768.085e6,1047.29e6,1195.04e6,2121.74e6\n",
        ROUND_MACHINE);
    const struct qplot_codelet *loop = codelet_named(analysed, "loop");
    (void)state;

    assert_near(loop->level[QPROF_L1].bytes_per_cycle, 7.07, 1e-4);
    assert_near(loop->level[QPROF_L2].bytes_per_cycle, 9.64, 1e-4);
    assert_near(loop->level[QPROF_L3].bytes_per_cycle, 11.00, 1e-4);
    assert_near(loop->level[QPROF_RAM].bytes_per_cycle, 19.53, 1e-4);
    assert_near(loop->bucket, 6, 0);
    assert_int_equal(loop->bound, QPROF_RAM);
    assert_int_equal(loop->traffic_level, QPROF_RAM);
    analysed_free(analysed);
}

static void a_whole_run_saves_no_more_than_its_own_time(void **state)
{
    struct analysed *analysed = analyse("region,seconds,coverage,run_seconds,whole_run,flops,ram_bytes\n"
                                        "all,1,1,2,yes,4e9,1\n",
                                        ROUND_MACHINE);
    (void)state;

    assert_near(codelet_named(analysed, "all")->saved_seconds, 0.9, 1e-6);
    analysed_free(analysed);
}

static void judges_each_precision_by_its_own_peak(void **state)
{
    struct analysed *analysed = analyse("region,seconds,flops,flops_sp,ram_bytes\n"
                                        "double,1,2e10,0,1\nsingle,1,2e10,2e10,1\nmixed,1,2e10,1e10,0\n",
                                        ROUND_MACHINE);
    (void)state;

    assert_near(codelet_named(analysed, "double")->roof_gflops, 40, 1e-9);
    assert_near(codelet_named(analysed, "single")->roof_gflops, 80, 1e-9);
    assert_near(codelet_named(analysed, "mixed")->roof_gflops, 1 / (0.5 / 40 + 0.5 / 80), 1e-9);
    assert_int_equal(codelet_named(analysed, "mixed")->bound, QPLOT_BOUND_COMPUTE);
    analysed_free(analysed);
}

static void leaves_unknown_what_the_figures_do_not_decide(void **state)
{
    struct analysed *analysed = analyse("region,seconds,flops,l2_bytes,ram_bytes\n"
                                        "tie,1,1e9,4e9,4e9\nuncounted,1,,,5e9\ncopy,1,0,,5e9\n",
                                        ROUND_MACHINE);
    const struct qplot_codelet *tie = codelet_named(analysed, "tie");
    (void)state;

    assert_int_equal(tie->traffic_level, QPROF_RAM);
    assert_true(isnan(tie->level[QPROF_L1].intensity) && isnan(tie->level[QPROF_RAM].bytes_per_cycle));
    assert_int_equal(codelet_named(analysed, "uncounted")->bound, QPLOT_BOUND_UNKNOWN);
    assert_near(codelet_named(analysed, "uncounted")->level[QPROF_RAM].saturation, 0.5, 1e-9);
    assert_near(codelet_named(analysed, "copy")->roof_fraction, 0.5, 1e-9);

    analysed->ceilings.foreign = true;
    analyse_again(analysed);
    tie = codelet_named(analysed, "tie");
    assert_near(tie->roof_gflops, 2.5, 1e-9);
    assert_true(isnan(tie->gflops) && isnan(tie->roof_fraction) && isnan(tie->saved_seconds));
    analysed_free(analysed);
}

static void ranks_by_time_saved(void **state)
{
    struct analysed *analysed =
        analyse("region,seconds,coverage,flops,l1_bytes,ram_bytes\n"
                "large,4,0.4,1e9,4e10,36e9\nhalvable,2,0.2,1e9,2e10,10e9\ndone,1,0.1,1e9,1e10,10e9\n",
                ROUND_MACHINE);
    const struct qplot_analysis *analysis = &analysed->analysis;
    (void)state;

    assert_string_equal(analysis->ranked[0]->row->region, "halvable");
    assert_near(analysis->ranked[0]->saved_seconds, 1, 1e-9);
    assert_near(analysis->ranked[0]->gain[QPLOT_IF_IN_L1], 2 / (2e10 / 200e9), 1e-9);
    assert_near(analysis->ranked[1]->saved_seconds, 0.4, 1e-9);
    assert_near(analysis->program_gain[QPLOT_IF_AT_ROOF], 10 / 8.6, 1e-9);
    assert_int_equal(analysis->regions_for_most_gain, 2);
    analysed_free(analysed);
}

static void counts_no_time_twice(void **state)
{
    struct analysed *analysed = analyse("region,parent,seconds,flops,ram_bytes\n"
                                        "outer,,10,1,50e9\ninner,outer,8,1,40e9\n",
                                        ROUND_MACHINE);
    (void)state;

    assert_near(codelet_named(analysed, "outer")->saved_seconds, 1, 1e-9);
    assert_near(analysed->analysis.program_best_gain, 2, 1e-9);

    row_named(&analysed->report, "inner")->loop = true;
    analyse_again(analysed);
    assert_true(isnan(codelet_named(analysed, "outer")->saved_seconds));
    assert_near(codelet_named(analysed, "inner")->saved_seconds, 4, 1e-9);
    analysed_free(analysed);
}

static void caps_vectorising_by_the_lanes_and_the_roof(void **state)
{
    struct analysed *analysed = analyse("region,seconds,flops,vector_flops,ram_bytes\n"
                                        "free,1,1e9,0,0\ncapped,1,1e9,0,5e9\nalready,1,1e9,1e9,0\n",
                                        ROUND_MACHINE);
    (void)state;

    assert_near(codelet_named(analysed, "free")->gain[QPLOT_IF_VECTORISED], 8, 1e-9);
    assert_near(codelet_named(analysed, "capped")->gain[QPLOT_IF_VECTORISED], 2, 1e-9);
    assert_near(codelet_named(analysed, "already")->gain[QPLOT_IF_VECTORISED], 1, 1e-9);
    analysed_free(analysed);
}

static void doubts_short_calls(void **state)
{
    struct analysed *analysed = analyse(
        "region,calls,seconds,ref_cycles,flops,ram_bytes\na,10,1,2490,,\nb,10,1,4990,,\nc,10,1,5000,,\n",
        NULL);
    (void)state;

    assert_int_equal(codelet_named(analysed, "a")->timing, QPLOT_TIMING_NOISE);
    assert_int_equal(codelet_named(analysed, "b")->timing, QPLOT_TIMING_DOUBTFUL);
    assert_int_equal(codelet_named(analysed, "c")->timing, QPLOT_TIMING_SOUND);
    analysed->report.marker_cycles = 26;
    analyse_again(analysed);
    assert_int_equal(codelet_named(analysed, "c")->timing, QPLOT_TIMING_DOUBTFUL);
    analysed_free(analysed);
}

static void reads_buckets_and_threads(void **state)
{
    static const struct qprof_bucket buckets[] = {{5, 90, 0.32}, {6, 10, 0.68}};
    static const double threads[] = {1, 0.5, 0.25, 0.25};
    struct analysed *analysed = analyse("region,seconds,threads,flops,ram_bytes\nloop,1,4,,\n", NULL);
    struct qprof_row *row = row_named(&analysed->report, "loop");
    (void)state;

    row->buckets = memcpy(qplot_allocate(1, sizeof buckets), buckets, sizeof buckets);
    row->bucket_count = 2;
    row->thread_seconds = memcpy(qplot_allocate(1, sizeof threads), threads, sizeof threads);
    row->thread_count = 4;
    row->least_cycles_per_iteration = 40;
    row->median_cycles_per_iteration = 50;
    analyse_again(analysed);

    const struct qplot_codelet *loop = codelet_named(analysed, "loop");
    char *advice = qplot_advice(loop);
    assert_near(loop->bucket, 6, 0);
    assert_near(loop->bucket_share, 0.68, 1e-9);
    assert_near(loop->stability, 0.25, 1e-9);
    assert_near(loop->imbalance, 2, 1e-9);
    assert_int_equal(loop->diagnosis.cause, QPLOT_CAUSE_IMBALANCE);
    assert_mentions(advice, "busiest thread has 2.0x");
    free(advice);
    analysed_free(analysed);
}

static char *random_report(uint64_t *seed)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    fputs("region,seconds,flops,l1_bytes,l2_bytes,l3_bytes,l4_bytes,ram_bytes,vector_flops,store_bytes,"
          "streamed_bytes,ram_write_bytes,allocate_bytes,footprint_bytes,declared_ram_bytes\n",
          out);
    for (int row = 0; row < 3000; row++) {
        fprintf(out, "r%d,%g", row, exp2((double)random_below(seed, 12) - 8));
        for (int column = 0; column < 13; column++) {
            uint64_t kind = random_below(seed, 8);
            fputc(',', out);
            if (kind > 0)
                fprintf(out, "%.0f", kind == 1 ? 0 : exp2(20 + (double)random_below(seed, 1400) / 100));
        }
        fputc('\n', out);
    }
    return qplot_string_end(&text);
}

static void assert_consistent(const struct qplot_codelet *codelet)
{
    char *advice = qplot_advice(codelet);

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        assert_false(codelet->roof_gflops >
                     1.000001 * codelet->level[level].intensity * codelet->roofs.value[level]);
    for (int what_if = 0; what_if < QPLOT_WHAT_IF_COUNT; what_if++)
        assert_false(codelet->gain[what_if] < 1);
    assert_false(codelet->roof_gflops > 1.000001 * codelet->peak);
    assert_false(codelet->advised_seconds > 1.000001 * codelet->roof_seconds);
    assert_false(codelet->gain[QPLOT_IF_VECTORISED] > codelet->gain[QPLOT_IF_AT_ROOF]);
    assert_false(codelet->diagnosis.expected_gain < 1 ||
                 codelet->diagnosis.expected_gain > codelet->best_gain);
    assert_false(codelet->saved_seconds > codelet->own_seconds);
    assert_true(codelet->bound == QPLOT_BOUND_UNKNOWN ||
                (codelet->class == QPLOT_CLASS_UNKNOWN) == codelet->above_roof);
    assert_true(codelet->class == QPLOT_CLASS_UNKNOWN || *advice);
    if (strstr(advice, " - ") || strstr(advice, " inf") || strstr(advice, "nan ") || strstr(advice, "(null)"))
        fail_msg("advice cites an unknown figure: %s", advice);
    free(advice);
}

static void any_figures_give_a_consistent_analysis(void **state)
{
    uint64_t seed = 4;
    (void)state;

    for (int with_roofs = 0; with_roofs <= 1; with_roofs++) {
        char *report = random_report(&seed);
        struct analysed *analysed = analyse(report, with_roofs ? ROUND_MACHINE : NULL);
        double least_expected = INFINITY;
        for (size_t i = 0; i < analysed->analysis.count; i++) {
            const struct qplot_codelet *codelet = analysed->analysis.ranked[i];
            assert_consistent(codelet);
            assert_false(codelet->expected_seconds > least_expected);
            least_expected = codelet->expected_seconds > 0 ? codelet->expected_seconds : least_expected;
        }
        analysed_free(analysed);
        free(report);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reproduces_the_mfdn_roofs),
        cmocka_unit_test(reproduces_the_qmcpack_loop),
        cmocka_unit_test(judges_each_precision_by_its_own_peak),
        cmocka_unit_test(leaves_unknown_what_the_figures_do_not_decide),
        cmocka_unit_test(ranks_by_time_saved),
        cmocka_unit_test(counts_no_time_twice),
        cmocka_unit_test(a_whole_run_saves_no_more_than_its_own_time),
        cmocka_unit_test(caps_vectorising_by_the_lanes_and_the_roof),
        cmocka_unit_test(doubts_short_calls),
        cmocka_unit_test(reads_buckets_and_threads),
        cmocka_unit_test(any_figures_give_a_consistent_analysis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
