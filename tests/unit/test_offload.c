#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "helpers/analysing.h"
#include "helpers/reports.h"
#include "helpers/testing.h"
#include "machine/gpu_name.h"

#define HEADER                                                                                               \
    "region,parent,calls,threads,seconds,flops,on_device,launches,to_device_bytes,from_device_bytes,"        \
    "transfer_seconds,offload_device,qprof_format\n"
#define H100 ",NVIDIA H100 80GB HBM3,1\n"

static struct analysed *analyse_on_own_device(const char *text)
{
    struct analysed *analysed = calloc(1, sizeof *analysed);

    analysed->report = parse_report(text);
    assert_int_equal(qplot_ceilings_for(&analysed->report, NULL, &analysed->ceilings, NULL), 0);
    qplot_analyse(&analysed->report, &analysed->ceilings, &analysed->analysis);
    return analysed;
}

static void queued_copies_take_the_links_time(void **state)
{
    struct analysed *analysed =
        analyse_on_own_device(HEADER "outer,,1,1,2,2e9,1,10,64e9,1e9,0.001" H100
                                     "inner,outer,10,1,1.25,2e9,1,10,64e9,1e9,0.001" H100);
    const struct qplot_codelet *inner = codelet_named(analysed, "inner");

    (void)state;
    assert_int_equal(inner->bound, QPLOT_BOUND_LINK);
    assert_near(inner->roof_seconds, 1, 1e-9);
    assert_int_equal(inner->diagnosis.cause, QPLOT_CAUSE_TRANSFERS);
    assert_near(inner->diagnosis.expected_gain, 1.25 / (0.25 + 0.1), 1e-9);
    assert_int_equal(codelet_named(analysed, "outer")->diagnosis.cause, QPLOT_CAUSE_NONE);
    analysed_free(analysed);
}

static double up_to(uint64_t *seed, int decades)
{
    return floor(pow(10, (double)random_below(seed, 100 * decades) / 100));
}

static void any_row_gets_a_finite_gain_or_none_and_no_other_cause(void **state)
{
    uint64_t seed = 22;
    int cured = 0;

    (void)state;
    for (int round = 0; round < 200; round++) {
        char text[512];
        double seconds = 1e-5 * up_to(&seed, 7), calls = up_to(&seed, 4), flops = up_to(&seed, 12) - 1;
        double launches = up_to(&seed, 6) - 1, in = up_to(&seed, 12) - 1, out = up_to(&seed, 12) - 1;
        snprintf(text, sizeof text, HEADER "r,,%g,1,%g,%g,1,%g,%g,%g,%g" H100, calls, seconds, flops,
                 launches, in, out, seconds * (double)random_below(&seed, 100) / 99);
        struct analysed *analysed = analyse_on_own_device(text);
        const struct qplot_diagnosis *diagnosis = &codelet_named(analysed, "r")->diagnosis;
        assert_true(diagnosis->cause == QPLOT_CAUSE_NONE || diagnosis->cause == QPLOT_CAUSE_TRANSFERS);
        assert_true(diagnosis->cured ? diagnosis->expected_gain >= 1.1 &&
                                           seconds / diagnosis->expected_gain >= 0.999 * flops / 33454e9
                                     : isnan(diagnosis->expected_gain));
        cured += diagnosis->cured != NULL;
        analysed_free(analysed);
    }
    assert_in_range(cured, 50, 199);
}

static void the_model_is_named_only_if_all_agree(void **state)
{
    char name[QPROF_GPU_NAME_SIZE];

    (void)state;
    assert_false(qprof_gpu_name(".", name));
    qprof_make_directories("proc/driver/nvidia/gpus/0");
    write_text("proc/driver/nvidia/gpus/0/information",
               "Model: \t\t NVIDIA A100-SXM4-40GB\nIRQ:   \t\t 58\n");
    assert_true(qprof_gpu_name(".", name));
    assert_string_equal(name, "NVIDIA A100-SXM4-40GB");
    qprof_make_directories("sys/class/drm/card1/device");
    write_text("sys/class/drm/card1/device/product_name", "AMD Instinct MI250X\n");
    assert_false(qprof_gpu_name(".", name));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queued_copies_take_the_links_time),
        cmocka_unit_test(any_row_gets_a_finite_gain_or_none_and_no_other_cause),
        IN_SCRATCH(the_model_is_named_only_if_all_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
