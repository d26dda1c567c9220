#include <math.h>
#include <stdlib.h>

#include "helpers/reports.h"
#include "helpers/testing.h"
#include "qplot/walkthrough/lesson.h"

static void short_memory_costs_planes_along_k(void **state)
{
    (void)state;
    assert_int_equal(qplot_depth_that_fits(512, 512, INFINITY), 512);
    assert_int_equal(qplot_depth_that_fits(512, 512, 4e9), 512);
    assert_int_equal(qplot_depth_that_fits(512, 512, 1e9), 128); /* 130 planes of both grids take 556 MB */
    assert_int_equal(qplot_depth_that_fits(512, 5, 1e8), 5);
    assert_int_equal(qplot_depth_that_fits(512, 512, 1e8), 0);
}

static void each_step_shows_its_change_from_the_source(void **state)
{
    static const char *const expected[QPLOT_VERSIONS] = {
        "  #define STENCIL",
        "+ #pragma omp simd\n",
        "+ #pragma omp for collapse(2) schedule(static, 1)",
        "-     g->row = g->size + 2;",
        "+     finish_streams();",
    };

    (void)state;
    for (int version = 0; version < QPLOT_VERSIONS; version++) {
        char *change = qplot_lesson_change(version);
        assert_mentions(change, expected[version]);
        free(change);
    }
}

static void a_rate_above_its_roof_is_put_down_to_its_likely_causes(void **state)
{
    const struct qprof_row row = {.region = "ver0", .bytes_source[QPROF_RAM] = QPROF_SOURCE_DECLARED};
    const struct qplot_codelet codelet = {
        .row = &row,
        .gflops = 30,
        .seconds = 1,
        .bound = (enum qplot_bound)QPROF_RAM,
        .roof_fraction = 1.5,
        .roofs.origin = QPROF_ORIGIN_PROVISIONAL,
        .timing = QPLOT_TIMING_SOUND,
    };
    struct qplot_lesson lesson = {.own.version = {&codelet}, .counted = &lesson.own};
    char *result = qplot_lesson_result(&lesson, 0);

    (void)state;
    assert_mentions(result, "the declared figure is too high");
    assert_mentions(result, "measured under load");
    free(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_memory_costs_planes_along_k),
        cmocka_unit_test(each_step_shows_its_change_from_the_source),
        cmocka_unit_test(a_rate_above_its_roof_is_put_down_to_its_likely_causes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
