/* Classes and advice, on figures worked out from each kernel's formula for 10^9 iterations. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "helpers/analysing.h"
#include "helpers/reports.h"
#include "helpers/testing.h"
#include "qplot/support/memory.h"

#define TOTALS "region,seconds,flops,l1_bytes,l2_bytes,l3_bytes,ram_bytes"
#define DETAIL TOTALS ",vector_flops,store_bytes,ram_write_bytes,allocate_bytes,footprint_bytes"

struct expectation {
    const char *row;
    enum qplot_class class;
    const char *says, *does_not_say;
};

static void check(const char *heading, const struct expectation *cases, size_t count)
{
    int wrong = 0;

    for (const struct expectation *expected = cases; expected < cases + count; expected++) {
        char *report = qplot_format("%s\n%s\n", heading, expected->row);
        struct analysed *analysed = analyse(report, ROUND_MACHINE);
        const struct qplot_codelet *codelet = analysed->analysis.codelets;
        char *advice = qplot_advice(codelet);

        if (codelet->class != expected->class || !strstr(advice, expected->says) ||
            strstr(advice, expected->does_not_say)) {
            print_error("%s is \"%s\": %s", codelet->row->region, qplot_class_name(codelet->class), advice);
            wrong++;
        }
        free(advice);
        analysed_free(analysed);
        free(report);
    }
    assert_int_equal(wrong, 0);
}

static void threads_that_share_data_each_fetch_it_into_their_own_caches(void **state)
{
    static const struct expectation cases[] = {
        {"read once,,8e9,64e9,64e9,64e9,16e9,8e9,0,0,0,16e9,64e9,4,4,", QPLOT_CLASS_STREAMING, "fuse loops",
         "lost"},
        {"marked inside,,8e10,64e10,64e10,64e10,16e10,8e10,0,0,0,16e9,64e9,8,4,", QPLOT_CLASS_LOST_REUSE,
         "its 8.00 GB", "unused"},
        {"marked outside,,8e10,64e10,64e10,64e10,16e10,8e10,0,0,0,16e9,64e9,2,4,yes", QPLOT_CLASS_LOST_REUSE,
         "its 8.00 GB", "unused"},
    };

    (void)state;
    check(DETAIL ",thread_footprint_bytes,calls,threads,process_wide", cases, QPROF_COUNT_OF(cases));
}

static void classifies_traced_counts_with_no_time(void **state)
{
    static const struct expectation cases[] = {
        {"dot,,2e9,16e9,16e9,16e9,16e9,2e9,0,0,0,16e9", QPLOT_CLASS_STREAMING, "fuse loops", "non-temporal"},
        {"dot after a writer,,2e6,16e6,16e6,16e6,32e6,2e6,0,16e6,0,16e6", QPLOT_CLASS_STREAMING, "no reuse",
         "unused"},
        {"scalar dot,,2e9,16e9,16e9,16e9,16e9,0,0,0,0,16e9", QPLOT_CLASS_STREAMING, "fuse loops", "Tile"},
        {"daxpy,,2e9,24e9,24e9,24e9,24e9,2e9,8e9,8e9,0,16e9", QPLOT_CLASS_STREAMING, "narrower types",
         "non-temporal"},
        {"five daxpys,,1e10,120e9,120e9,120e9,120e9,1e10,40e9,40e9,0,16e9", QPLOT_CLASS_STREAMING, "tile",
         "non-temporal"},
        {"triad,,2e9,24e9,32e9,32e9,32e9,2e9,8e9,8e9,8e9,24e9", QPLOT_CLASS_WRITE_ALLOCATE,
         "25% of the RAM traffic (8.00 GB)", "Tile"},
        {"stencil,,7e9,64e9,40e9,40e9,40e9,7e9,8e9,8e9,8e9,16e9", QPLOT_CLASS_LOST_REUSE, "Tile", "unused"},
        {"tiled stencil,,7e9,64e9,42e9,28e9,24e9,7e9,8e9,8e9,8e9,16e9", QPLOT_CLASS_WRITE_ALLOCATE,
         "non-temporal", "Tile"},
        {"one field,,1e9,8e9,64e9,64e9,64e9,0,0,0,0,64e9", QPLOT_CLASS_UNUSED_LINES, "structure of arrays",
         "tile"},
        {"scattered stores,,1e9,8e9,128e9,128e9,128e9,0,8e9,64e9,64e9,64e9", QPLOT_CLASS_UNUSED_LINES, "16x",
         "non-temporal"},
        {"column walk,,1e9,8e9,64e9,64e9,8e9,0,0,0,0,8e9", QPLOT_CLASS_UNUSED_LINES, "Interchange", "fuse"},
        {"accumulate in L1,,2e9,24e9,1e5,0,0,2e9,8e9,0,0,16e3", QPLOT_CLASS_L1_TRAFFIC, "Unroll",
         "Vectorise"},
        {"polynomial,,24e9,16e9,1e5,0,0,0,8e9,0,0,16e3", QPLOT_CLASS_SCALAR, "Vectorise", "Unroll"},
        {"vector polynomial,,24e9,16e9,1e5,0,0,24e9,8e9,0,0,16e3", QPLOT_CLASS_COMPUTE,
         "Arithmetic limits it", "Vectorise"},
        {"timed copy,,2,16e9,24e9,24e9,24e9,0,8e9,8e9,8e9,16e9", QPLOT_CLASS_NO_FLOPS, "non-temporal",
         "scalar"},
        {"transpose,,0,16e9,136e9,136e9,24e9,0,8e9,8e9,8e9,16e9", QPLOT_CLASS_NO_FLOPS, "tile (block)",
         "scalar"},
    };
    (void)state;
    check(DETAIL, cases, QPROF_COUNT_OF(cases));
}

static void gives_no_advice_that_cannot_help(void **state)
{
    static const struct expectation cases[] = {
        {"horner,16,100e9,16e9,24e9,24e9,24e9,100e9,8e9,8e9,8e9,16e9", QPLOT_CLASS_LATENCY,
         "cause is unknown", "non-temporal"},
        {"horner,16,100e9,16e9,24e9,24e9,24e9,100e9,8e9,8e9,8e9,16e9", QPLOT_CLASS_LATENCY, "explains 64%",
         "fuse"},
        {"fast horner,4,100e9,16e9,24e9,24e9,24e9,100e9,8e9,8e9,8e9,16e9", QPLOT_CLASS_COMPUTE,
         "62% of the peak", "non-temporal"},
        {"sum in L1,3,1e9,8e9,1e5,0,0,0,0,0,0,8e3", QPLOT_CLASS_LATENCY, "cause is unknown", "Unroll"},
        {"slow product,4,2e9,24e9,8e9,8e9,8e9,2e9,8e9,1e7,0,1e8", QPLOT_CLASS_LOST_REUSE, "Tile", "latency"},
        {"slow stride,40,1e9,8e9,64e9,64e9,64e9,0,0,0,0,64e9", QPLOT_CLASS_UNUSED_LINES, "unit stride",
         "vectoris"},
    };
    (void)state;
    check(DETAIL, cases, QPROF_COUNT_OF(cases));
}

static void sees_a_stride_through_vector_loads(void **state)
{
    static const struct expectation cases[] = {
        {"every other,,1e9,16e9,16e9,16e9,16e9,0,0,0,0,16e9,3e9", QPLOT_CLASS_UNUSED_LINES, "loads 2.0x",
         "fuse"},
        {"those above zero,,1e9,16e9,16e9,16e9,16e9,0,0,0,0,16e9,11e9", QPLOT_CLASS_STREAMING, "fuse",
         "unused"},
    };
    (void)state;
    check(DETAIL ",instructions", cases, QPROF_COUNT_OF(cases));
}

static void classifies_typed_totals(void **state)
{
    static const struct expectation cases[] = {
        {"dot,1.8,2e9,16e9,16e9,16e9,16e9", QPLOT_CLASS_STREAMING, "several vectors", "far below"},
        {"RAM alone,3,2e9,,,,16e9", QPLOT_CLASS_STREAMING, "0.125 flop/byte", "no reuse"},
        {"triad,3.5,2e9,24e9,32e9,32e9,32e9", QPLOT_CLASS_WRITE_ALLOCATE, "may be 25%", "unused"},
        {"beyond L2,0.5,2e9,24e9,16e9,16e9,1e8", QPLOT_CLASS_LOST_REUSE, "still in L2", "unused"},
        {"strided,8,1e9,8e9,64e9,64e9,64e9", QPLOT_CLASS_UNUSED_LINES, "Interchange", "non-temporal"},
        {"in L1,0.15,2e9,24e9,1e8,1e7,1e6", QPLOT_CLASS_L1_TRAFFIC, "12.0 bytes per flop", "Tile"},
        {"scalar,1,4.5e9,1e9,1e7,1e6,1e5", QPLOT_CLASS_SCALAR, "Vectorise", "at the roof"},
        {"chase,10,1e9,8e9,4e9,2e9,1e9", QPLOT_CLASS_LATENCY, "cause is unknown", "Tile"},
        {"dgemm,1,38e9,40e9,5e9,1e9,1e8", QPLOT_CLASS_AT_ROOF, "95% of the peak", "far below"},
        {"integers,1,0,100e9,1e8,0,0", QPLOT_CLASS_NO_FLOPS, "no flops", "Unroll"},
    };
    (void)state;
    check(TOTALS, cases, QPROF_COUNT_OF(cases));
}

static void bounds_the_gain_of_the_advice(void **state)
{
    struct analysed *analysed =
        analyse(DETAIL "\nstencil,8,7e9,64e9,40e9,40e9,40e9,7e9,8e9,8e9,8e9,16e9\n", ROUND_MACHINE);
    const struct qplot_codelet *stencil = analysed->analysis.codelets;
    (void)state;

    assert_near(stencil->gain[QPLOT_IF_AT_ROOF], 2, 1e-9);
    assert_near(stencil->gain[QPLOT_IF_ADVISED], 2 * 40.0 / 16, 1e-9); /* tiled, with streamed stores */
    assert_near(stencil->best_gain, 5, 1e-9);
    analysed_free(analysed);
}

static void is_tentative_only_where_an_estimate_matters(void **state)
{
    struct analysed *analysed = analyse(TOTALS ",l2_source,ram_source\n"
                                               "bounding,2,2e9,16e9,16e9,16e9,16e9,counters,estimated\n"
                                               "idle,2,2e9,16e9,16e9,16e9,16e9,estimated,counters\n",
                                        ROUND_MACHINE);
    (void)state;

    qprof_set_text(&analysed->report.command, "./app 'a b'");
    char *advice = qplot_advice(codelet_named(analysed, "bounding"));
    assert_mentions(advice, "tentative");
    assert_mentions(advice, "qplot run -- ./app 'a b'");
    assert_false(codelet_named(analysed, "idle")->tentative);
    free(advice);
    analysed_free(analysed);
}

static void names_the_cause_its_cure_and_the_gain(void **state)
{
    struct analysed *analysed =
        analyse(DETAIL "\nstencil,9.6,7e9,160e9,96e9,96e9,96e9,7e9,8e9,8e9,0,16e9\n", ROUND_MACHINE);
    const struct qplot_diagnosis *diagnosis = &analysed->analysis.codelets->diagnosis;
    (void)state;

    /* One pass reads 16 GB and writes 8 GB back, a quarter of the traffic. */
    assert_int_equal(diagnosis->cause, QPLOT_CAUSE_CACHE_CAPACITY);
    assert_int_equal(diagnosis->cured->suggestion.cure, QPLOT_CURE_TILE);
    assert_near(diagnosis->cured->suggestion.finding.share, 0.75, 0.01);
    assert_near(diagnosis->expected_gain, 4, 0.02);
    analysed_free(analysed);
}

static void stored_advice_is_kept_but_for_claims_of_independence(void **state)
{
    struct analysed *analysed = analyse(TOTALS ",is_loop\nsum,1,1e9,8e9,0,0,0,yes\n", ROUND_MACHINE);
    (void)state;

    qprof_report_set_part(&analysed->report, QPLOT_LOOPS_PART,
                          json_pack("{s{s[{ss ss} {ss ss}]}}", "sum", "advice", "title", "Old", "text",
                                    "Use a[i] | {b}.", "title", "Vectorise", "text",
                                    "It is scalar, though no iteration needs another."));
    analyse_again(analysed);
    char *advice = qplot_advice(analysed->analysis.codelets);
    assert_mentions(advice, "Old: Use a[i] | {b}.");
    assert_null(strstr(advice, "no iteration"));
    free(advice);
    analysed_free(analysed);
}

static void words_suit_the_language(void **state)
{
    static const char *const cases[][2] = {{"fortran", "!$omp at a.f:3"},
                                           {"c++", "#pragma at a.f:3"},
                                           {NULL, "#pragma at a.f:3"},
                                           {"rust", " at a.f:3"}};
    (void)state;

    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        struct qprof_buffer words;
        qplot_write_template(
            qplot_string_begin(&words),
            &(struct qplot_suggestion){.language = cases[i][0], .file = "src/a.f", .line = 3},
            "[fortran?!$omp|c?#pragma] at {place}");
        char *written = qplot_string_end(&words);
        assert_string_equal(written, cases[i][1]);
        free(written);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_the_cause_its_cure_and_the_gain),
        cmocka_unit_test(stored_advice_is_kept_but_for_claims_of_independence),
        cmocka_unit_test(words_suit_the_language),
        cmocka_unit_test(classifies_traced_counts_with_no_time),
        cmocka_unit_test(threads_that_share_data_each_fetch_it_into_their_own_caches),
        cmocka_unit_test(gives_no_advice_that_cannot_help),
        cmocka_unit_test(sees_a_stride_through_vector_loads),
        cmocka_unit_test(classifies_typed_totals),
        cmocka_unit_test(bounds_the_gain_of_the_advice),
        cmocka_unit_test(is_tentative_only_where_an_estimate_matters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
