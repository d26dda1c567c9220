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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_memory_costs_planes_along_k),
        cmocka_unit_test(each_step_shows_its_change_from_the_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
