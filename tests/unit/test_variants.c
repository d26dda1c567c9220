/* Measured variants: their samples' statistics, their place in the sidecar, and their sum over a row. */
#include <math.h>

#include "helpers/testing.h"
#include "qplot/loops/spot.h"
#include "what_if/agenda.h"

static void a_quantile_has_its_share_of_the_samples_below_it(void **state)
{
    (void)state;
    float samples[QPROF_MOST_BASELINES] = {0};
    uint64_t seed = 1;

    assert_true(isnan(qprof_quantile(samples, 0, 0.5)));
    for (uint32_t count = 1; count <= QPROF_MOST_BASELINES; count++) {
        double share = (double)random_below(&seed, 101) / 100, place = share * (count - 1);
        unsigned below = 0, above = 0;
        for (uint32_t i = 0; i < count; i++)
            samples[i] = (float)random_below(&seed, 50);
        double quantile = qprof_quantile(samples, count, share);
        for (uint32_t i = 0; i < count; i++) {
            below += samples[i] < quantile;
            above += samples[i] > quantile;
        }
        assert_true(below <= ceil(place) && above <= count - 1 - floor(place));
    }
}

static struct qplot_spot spot_with(double share, enum qplot_gap gap, double speedup)
{
    struct qplot_spot spot = {.variants = qplot_variants_from_json(NULL)};

    spot.variants.tried = true;
    spot.variants.cycles = 12;
    spot.variants.share = share;
    spot.variants.of[QPLOT_TRY_L1] =
        (struct qplot_variant_result){gap, NAN, speedup, speedup - 1, speedup + 1, 7};
    return spot;
}

static void the_sidecar_keeps_figures_or_else_the_reason(void **state)
{
    (void)state;
    for (enum qplot_gap gap = 0; gap < QPLOT_GAP_COUNT; gap++) {
        struct qplot_spot spot = spot_with(0.5, gap, 4);
        json_t *entry = qplot_variants_to_json(&spot.variants);
        struct qplot_variant_result read = qplot_variants_from_json(entry).of[QPLOT_TRY_L1];
        assert_int_equal(read.gap, gap);
        assert_true(read.samples == 7);
        if (gap)
            assert_true(isnan(read.speedup) && isnan(read.cycles) && *qplot_gap_text(gap));
        else
            assert_true(read.speedup == 4 && read.cycles == 3 && read.low == 3 && read.high == 5);
        json_decref(entry);
    }
}

static void a_row_gains_what_its_measured_loops_save(void **state)
{
    (void)state;
    const struct qplot_spot spots[] = {spot_with(0.25, QPLOT_GAP_NONE, 5),
                                       spot_with(0.25, QPLOT_GAP_CONTROL, NAN),
                                       spot_with(0.5, QPLOT_GAP_NOTHING_TO_CHANGE, NAN)};

    assert_near(qplot_row_speedup(spots, 3, QPLOT_TRY_L1), 1 / 0.8, 1e-9);
    assert_true(isnan(qplot_row_speedup(spots, 2, QPLOT_TRY_L1)));
    assert_true(qplot_row_speedup(spots + 2, 1, QPLOT_TRY_L1) == 1);
    assert_true(isnan(qplot_row_speedup(spots, 3, QPLOT_TRY_FP)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quantile_has_its_share_of_the_samples_below_it),
        cmocka_unit_test(the_sidecar_keeps_figures_or_else_the_reason),
        cmocka_unit_test(a_row_gains_what_its_measured_loops_save),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
