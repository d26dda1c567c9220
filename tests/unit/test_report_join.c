#include <math.h>
#include <stdlib.h>

#include "helpers/reports.h"
#include "helpers/testing.h"
#include "join/join.h"

struct passes {
    struct qprof_report timed, traced;
};

static int begin(void **state)
{
    *state = calloc(1, sizeof(struct passes));
    return *state ? 0 : -1;
}

static int end(void **state)
{
    struct passes *passes = *state;

    qprof_report_free(&passes->timed);
    qprof_report_free(&passes->traced);
    free(passes);
    return 0;
}

static void join(struct passes *passes, struct qprof_join_rules rules)
{
    assert_int_equal(qprof_report_join(&passes->timed, &passes->traced, &rules), 0);
}

static void set_bytes(struct qprof_row *row, enum qprof_level level, double bytes, enum qprof_source source)
{
    row->figure[QPROF_L1_BYTES + level] = bytes;
    row->bytes_source[level] = source;
}

static void assert_bytes(const struct qprof_row *row, enum qprof_level level, double bytes,
                         enum qprof_source source)
{
    assert_near(row->figure[QPROF_L1_BYTES + level], bytes, 0);
    assert_int_equal(row->bytes_source[level], source);
}

/* The checkpoints of one thread whose calls are all alike. */
static void add_checkpoints(struct qprof_row *row)
{
    const double *figure = row->figure;

    row->checkpoint_count = (size_t)log2(figure[QPROF_CALLS]) + 1;
    row->checkpoints = calloc(row->checkpoint_count, sizeof *row->checkpoints);
    for (size_t k = 0; k < row->checkpoint_count; k++) {
        double calls = exp2((double)k), share = calls / figure[QPROF_CALLS];
        row->checkpoints[k] = (struct qprof_checkpoint){
            .calls = calls,
            .iterations = round(share * figure[QPROF_ITERATION_COUNT]),
            .seconds = share * figure[QPROF_SECONDS],
            .ref_cycles = share * figure[QPROF_REF_CYCLES],
            .flops = share * figure[QPROF_FLOPS],
        };
        for (enum qprof_level level = 0; level < QPROF_LEVEL_COUNT; level++)
            row->checkpoints[k].bytes[level] = share * figure[QPROF_L1_BYTES + level];
    }
}

static void each_quantity_comes_from_its_best_source(void **state)
{
    struct passes *passes = *state;
    struct qprof_row *row = add_timed_row(&passes->timed, "a", 10, 2);

    row->figure[QPROF_FLOPS] = 1.1e9;
    row->flops_source = QPROF_SOURCE_COUNTERS;
    row->figure[QPROF_DECLARED_RAM_BYTES] = 1.2e9;
    set_bytes(row, QPROF_L1, 5e9, QPROF_SOURCE_ESTIMATED);
    set_bytes(row, QPROF_L2, 4.4e9, QPROF_SOURCE_COUNTERS);
    set_bytes(row, QPROF_L3, 9e9, QPROF_SOURCE_COUNTERS);
    set_bytes(row, QPROF_RAM, 3e8, QPROF_SOURCE_ESTIMATED);
    add_traced_row(&passes->traced, "a", 10, 1e9, 8e9);
    join(passes, (struct qprof_join_rules){0});

    assert_near(qprof_rate_seconds(&passes->timed, row), 2, 0);
    assert_near(row->figure[QPROF_FLOPS], 1e9, 0);
    assert_near(row->figure[QPROF_COUNTED_FLOPS], 1.1e9, 0);
    assert_bytes(row, QPROF_L1, 8e9, QPROF_SOURCE_TRACE);
    assert_bytes(row, QPROF_L2, 4.4e9, QPROF_SOURCE_COUNTERS);
    assert_bytes(row, QPROF_RAM, 1e9, QPROF_SOURCE_TRACE);
    assert_near(row->figure[QPROF_MODELLED_L1_BYTES + QPROF_L2], 4e9, 0);
    assert_string_equal(row->note,
                        "l3_bytes disagree: 9e+09 counted, 2e+09 modelled (the model has no prefetcher, and "
                        "counters see other programs too)");
}

static void declared_figures_stand_in_until_something_measures(void **state)
{
    struct passes *passes = *state;
    struct qprof_row *row = add_timed_row(&passes->timed, "a", 1, 2);

    row->figure[QPROF_DECLARED_FLOPS] = 3e9;
    row->figure[QPROF_DECLARED_RAM_BYTES] = 9e8;
    assert_int_equal(qprof_report_join(&passes->timed, NULL, NULL), 0);
    assert_int_equal(row->flops_source, QPROF_SOURCE_DECLARED);
    assert_bytes(row, QPROF_RAM, 9e8, QPROF_SOURCE_DECLARED);
    assert_true(isnan(row->figure[QPROF_L1_BYTES]));

    add_traced_row(&passes->traced, "a", 1, 1e9, 8e9);
    join(passes, (struct qprof_join_rules){.replay = true});
    assert_bytes(row, QPROF_RAM, 1e9, QPROF_SOURCE_TRACE);
    assert_mentions(row->note, "flops disagree: 1e+09 measured, 3e+09 declared");
    assert_false(row->seeded);
}

static void unequal_calls_use_those_that_match(void **state)
{
    struct passes *passes = *state;
    struct qprof_row *row = add_timed_row(&passes->timed, "a", 1000, 10);

    add_checkpoints(row);
    add_checkpoints(add_traced_row(&passes->traced, "a", 100, 100 * 2e7, 100 * 8e7));
    passes->traced.partial = true;
    join(passes, (struct qprof_join_rules){.cut_short = true});

    assert_near(row->figure[QPROF_CALLS], 64, 0);
    assert_near(row->figure[QPROF_FLOPS] / qprof_rate_seconds(&passes->timed, row), 2e7 / 0.01, 1e-12);
    assert_near(row->figure[QPROF_FLOPS_DP], 64 * 2e7, 1e-12);
    assert_near(row->figure[QPROF_RAM_BYTES] / qprof_rate_cycles(&passes->timed, row), 0.5, 1e-12);
    assert_near(row->figure[QPROF_TRACED_SHARE], 0.064, 1e-12);
    assert_near(row->figure[QPROF_ALL_SECONDS], 10, 0);
    assert_mentions(row->note, "first 64 of its 1000 calls");
    assert_false(passes->timed.partial);
}

static void unequal_iterations_withhold_the_rate_there_and_further_out(void **state)
{
    struct passes *passes = *state;
    const char *names[] = {"main", "solve", "inner", "other"}, *parents[] = {NULL, "main", "solve", "main"};

    for (int i = 0; i < 4; i++) {
        struct qprof_row *timed = add_timed_row(&passes->timed, names[i], 4, 1);
        struct qprof_row *traced = add_traced_row(&passes->traced, names[i], 4, 1e9, 8e9);
        qprof_set_text(&timed->parent, parents[i]);
        timed->figure[QPROF_ITERATION_COUNT] = 400;
        traced->figure[QPROF_ITERATION_COUNT] = i == 2 ? 40 : 400;
        add_checkpoints(timed);
        add_checkpoints(traced);
    }
    join(passes, (struct qprof_join_rules){0});
    for (int i = 0; i < 4; i++)
        assert_int_equal(isnan(qprof_rate_seconds(&passes->timed, &passes->timed.rows[i])), i < 3);
    assert_mentions(row_named(&passes->timed, "inner")->note,
                    "iterations differ between the passes (400 timed, 40 traced)");
    assert_mentions(row_named(&passes->timed, "main")->note, "a region within it");
}

static void a_replay_gives_all_of_a_regions_counts_or_none(void **state)
{
    struct passes *passes = *state;

    add_checkpoints(add_timed_row(&passes->timed, "differs", 8, 1));
    add_checkpoints(add_traced_row(&passes->traced, "differs", 7, 1e9, 8e9));
    add_timed_row(&passes->timed, "unreached", 1, 1);
    add_timed_row(&passes->timed, "same", 1, 1);
    add_traced_row(&passes->traced, "same", 1, 1e9, 8e9);
    join(passes, (struct qprof_join_rules){.replay = true});

    assert_true(isnan(passes->timed.rows[0].figure[QPROF_FLOPS]));
    assert_mentions(passes->timed.rows[0].note, "calls differ");
    assert_true(isnan(passes->timed.rows[1].figure[QPROF_FLOPS]));
    assert_near(passes->timed.rows[2].figure[QPROF_FLOPS], 1e9, 0);
}

static void only_what_a_recount_agrees_with_has_a_rate(void **state)
{
    static const struct {
        double flops, calls_again, flops_again, bytes_again;
        bool has_flop_rate, has_bytes, close;
    } cases[] = {
        {1e9, 4, 1e9, 8e9, true, true, false},
        {1e9, 4, 1.015e9, 8.1e9, true, true, true}, /* a Monte Carlo of steady cost */
        {1e9, 4, 1.025e9, 8e9, false, false, false},
        {1e9, 4, 0.975e9, 8e9, false, false, false},
        {1e9, 8, 2e9, 16e9, true, true, false},      /* more calls of the same work */
        {1e9, 0, 0, 0, false, false, false},         /* never reached */
        {1e9, 4, 1e9, 20e9, true, false, false},     /* a thread polls */
        {1e9, 4, 1.01e9, 20e9, false, false, false}, /* another algorithm */
        {1e3, 4, 1e3, 20e9, false, false, false},    /* integer work up to a deadline */
        {1e3, 4, 2e3, 8e9, false, true, false},      /* fixed integer work */
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct passes *passes = *state;
        struct qprof_report again = {0};
        struct qprof_recounts recounts = {.reports = &again, .count = 1};
        struct qprof_row *row = add_timed_row(&passes->timed, "a", 4, 1);
        add_traced_row(&passes->traced, "a", 4, cases[i].flops, 8e9);
        if (cases[i].calls_again)
            add_traced_row(&again, "a", cases[i].calls_again, cases[i].flops_again, cases[i].bytes_again);

        assert_int_equal(qprof_recounts_are_close(&recounts, &passes->traced), cases[i].close);
        join(passes, (struct qprof_join_rules){.recounts = recounts});
        double seconds = qprof_rate_seconds(&passes->timed, row);
        assert_int_equal(!isnan(row->figure[QPROF_FLOPS] / seconds), cases[i].has_flop_rate);
        assert_int_equal(!isnan(row->figure[QPROF_L1_BYTES] / seconds), cases[i].has_bytes);
        assert_int_equal(row->note == NULL, cases[i].has_flop_rate && cases[i].has_bytes);
        qprof_report_free(&again);
        qprof_report_free(&passes->timed);
        qprof_report_free(&passes->traced);
    }
}

static void first_calls_must_agree_with_the_recount_too(void **state)
{
    struct passes *passes = *state;
    struct qprof_report again = {0};

    for (int varies = 0; varies < 2; varies++) {
        const char *name = varies ? "varies" : "steady";
        add_checkpoints(add_timed_row(&passes->timed, name, 100, 1));
        add_checkpoints(add_traced_row(&passes->traced, name, 10, 1e9, 8e9));
        add_checkpoints(add_traced_row(&again, name, 40, varies ? 5e9 : 4e9, 32e9));
    }
    join(passes, (struct qprof_join_rules){.recounts = {.reports = &again, .count = 1}});
    assert_near(row_named(&passes->timed, "steady")->figure[QPROF_FLOPS], 8e8, 1e-12);
    assert_false(row_named(&passes->timed, "steady")->rate_withheld);
    assert_true(row_named(&passes->timed, "varies")->rate_withheld);
    qprof_report_free(&again);
}

static void a_call_that_never_ended_has_no_rate(void **state)
{
    struct passes *passes = *state;
    struct qprof_row *row = add_timed_row(&passes->timed, "a", 1, 1);

    row->figure[QPROF_THREADS] = NAN;
    passes->timed.partial = true;
    add_traced_row(&passes->traced, "a", 1, 1e9, 8e9);
    join(passes, (struct qprof_join_rules){0});
    assert_true(row->rate_withheld);
}

static void foreign_caches_leave_no_rate_and_no_counted_bytes(void **state)
{
    struct passes *passes = *state;
    struct qprof_row *row = add_timed_row(&passes->timed, "a", 1, 1);

    set_bytes(row, QPROF_L2, 1, QPROF_SOURCE_COUNTERS);
    add_traced_row(&passes->traced, "a", 1, 1e9, 8e9);
    passes->traced.foreign_caches = true;
    qprof_set_text(&passes->traced.machine, "haswell");
    join(passes, (struct qprof_join_rules){0});
    assert_bytes(row, QPROF_L2, 4e9, QPROF_SOURCE_TRACE);
    assert_true(isnan(qprof_rate_seconds(&passes->timed, row)));
    assert_string_equal(passes->timed.machine, "haswell");
}

static void a_failed_trace_gives_its_reason_and_no_counts(void **state)
{
    struct passes *passes = *state;
    struct qprof_row *row = add_timed_row(&passes->timed, "a", 1, 1);

    add_traced_row(&passes->traced, "a", 1, 1e9, 8e9);
    qprof_set_text(&passes->traced.trace_failure, "a thread was not followed");
    join(passes, (struct qprof_join_rules){0});
    assert_true(isnan(row->figure[QPROF_FLOPS]));
    assert_mentions(passes->timed.note, "a thread was not followed");
}

static void times_never_come_from_the_tracer(void **state)
{
    struct passes *passes = *state;

    add_traced_row(&passes->traced, "a", 3, 1e9, 8e9);
    assert_int_equal(qprof_report_join(&passes->traced, NULL, NULL), 0);
    const struct qprof_row *row = row_named(&passes->traced, "a");
    assert_true(isnan(row->figure[QPROF_SECONDS]) && isnan(row->figure[QPROF_REF_CYCLES]));
    assert_near(row->figure[QPROF_CALLS], 3, 0);
    assert_bytes(row, QPROF_L3, 2e9, QPROF_SOURCE_TRACE);
}

#define JOIN_TEST(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOIN_TEST(each_quantity_comes_from_its_best_source),
        JOIN_TEST(declared_figures_stand_in_until_something_measures),
        JOIN_TEST(unequal_calls_use_those_that_match),
        JOIN_TEST(unequal_iterations_withhold_the_rate_there_and_further_out),
        JOIN_TEST(a_replay_gives_all_of_a_regions_counts_or_none),
        JOIN_TEST(only_what_a_recount_agrees_with_has_a_rate),
        JOIN_TEST(first_calls_must_agree_with_the_recount_too),
        JOIN_TEST(a_call_that_never_ended_has_no_rate),
        JOIN_TEST(foreign_caches_leave_no_rate_and_no_counted_bytes),
        JOIN_TEST(a_failed_trace_gives_its_reason_and_no_counts),
        JOIN_TEST(times_never_come_from_the_tracer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
