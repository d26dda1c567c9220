/* Loops of a traced pass that was stopped early. */
#include "helpers/testing.h"
#include "qplot/loops/first_calls.h"

/* The traced pass made 12 calls of 100, and the row is of the first 8, which took this share of the time. */
static void scale(double time_share, struct qplot_block *block, struct qplot_sample *sample)
{
    struct qprof_report report = {0}, counts = {0};
    struct qprof_row *row = qprof_report_add_row(&report, "step");
    row->figure[QPROF_CALLS] = 8;
    row->figure[QPROF_ALL_CALLS] = 100;
    row->figure[QPROF_INSTRUCTIONS] = 8000;
    row->figure[QPROF_TRACED_SHARE] = time_share;
    qprof_report_add_row(&counts, "step")->figure[QPROF_INSTRUCTIONS] = 12000;

    *block = (struct qplot_block){.region = 1, .executions = 1200, .counts[QPROF_TRACE_FLOPS] = 2400};
    *sample = (struct qplot_sample){.region = 1, .count = 500, .cpu_seconds = 50};
    struct qplot_object object = {.blocks = block, .block_count = 1, .samples = sample, .sample_count = 1};
    struct qplot_recording recording = {
        .objects = &object, .object_count = 1, .regions = (char *[]){NULL, "step"}, .region_count = 2};
    qplot_keep_first_calls(&recording, &report, &counts);
    qprof_report_free(&report);
    qprof_report_free(&counts);
}

static void counts_and_times_are_of_the_same_calls(void **state)
{
    struct qplot_block block;
    struct qplot_sample sample;

    (void)state;
    scale(0.08, &block, &sample);
    assert_float_equal(block.executions, 800, 1e-3);
    assert_float_equal(block.counts[QPROF_TRACE_FLOPS], 1600, 1e-3);
    assert_float_equal(sample.cpu_seconds, 4, 1e-6);
    assert_float_equal(sample.count, 500, 0);
}

static void first_calls_that_are_unlike_the_rest_say_nothing_of_loops(void **state)
{
    struct qplot_block block;
    struct qplot_sample sample;

    (void)state;
    scale(0.2, &block, &sample);
    assert_float_equal(sample.cpu_seconds, 50, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_and_times_are_of_the_same_calls),
        cmocka_unit_test(first_calls_that_are_unlike_the_rest_say_nothing_of_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
