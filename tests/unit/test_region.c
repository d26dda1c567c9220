/* The arithmetic behind a region's buckets and its threads. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/message.h"
#include "helpers/testing.h"
#include "region/histogram.h"
#include "region/workers.h"

static struct qprof_row row_of(struct qprof_histogram *histograms, size_t count)
{
    const struct qprof_histogram *pointers[] = {&histograms[0], &histograms[count - 1]};
    struct qprof_row row = {0};

    assert_int_equal(qprof_histograms_fill_row(pointers, count, 1, 1, &row), 0);
    return row;
}

static void a_few_calls_are_exact(void **state)
{
    struct qprof_histogram histogram = {0};

    (void)state;
    qprof_histogram_add(&histogram, 12700, 100);
    qprof_histogram_add(&histogram, 128, 0);
    qprof_histogram_add(&histogram, 64, 1);
    qprof_histogram_add(&histogram, 1000, 4000);
    struct qprof_row row = row_of(&histogram, 1);

    const struct qprof_bucket expected[] = {{-2, 1, 1000}, {6, 2, 12764}, {7, 1, 128}};
    assert_int_equal(row.bucket_count, QPROF_COUNT_OF(expected));
    for (size_t i = 0; i < QPROF_COUNT_OF(expected); i++) {
        assert_int_equal(row.buckets[i].exponent, expected[i].exponent);
        assert_near(row.buckets[i].calls, expected[i].calls, 0);
        assert_near(row.buckets[i].seconds, expected[i].seconds, 0);
    }
    assert_near(row.least_cycles_per_iteration, 0.25, 0);
    assert_near(row.median_cycles_per_iteration, (64 + 127) / 2.0, 0);
    free(row.buckets);
}

static int by_value(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static void check_random_calls(uint64_t seed)
{
    static double paces[2000];
    struct qprof_histogram histograms[2] = {0};
    double calls[QPROF_OCTAVES] = {0}, ticks[QPROF_OCTAVES] = {0}, calls_in_buckets = 0;
    size_t count = 1 + random_below(&seed, QPROF_COUNT_OF(paces));

    for (size_t i = 0; i < count; i++) {
        uint64_t taken = 1024 + random_below(&seed, UINT64_C(1) << random_below(&seed, 40));
        uint64_t iterations = 1 + random_below(&seed, 1000);
        paces[i] = (double)taken / (double)iterations;
        calls[ilogb(paces[i])]++;
        ticks[ilogb(paces[i])] += (double)taken;
        qprof_histogram_add(&histograms[random_below(&seed, 2)], taken, iterations);
    }
    struct qprof_row row = row_of(histograms, 2);

    qsort(paces, count, sizeof *paces, by_value);
    assert_near(row.least_cycles_per_iteration, paces[0], 0.001);
    assert_near(row.median_cycles_per_iteration, (paces[(count - 1) / 2] + paces[count / 2]) / 2, 1.0 / 64);
    for (size_t i = 0; i < row.bucket_count; i++) {
        assert_near(row.buckets[i].calls, calls[row.buckets[i].exponent], 0);
        assert_near(row.buckets[i].seconds, ticks[row.buckets[i].exponent], 1e-9);
        calls_in_buckets += row.buckets[i].calls;
    }
    assert_near(calls_in_buckets, (double)count, 0);
    free(row.buckets);
}

static void many_calls_agree_with_sorting_them(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 50; seed++)
        check_random_calls(seed);
}

enum {
    POOL = 4,
    CALL = 100000000, /* nanoseconds */
};

/* A call in which a pool's threads, and others that have since ended, used this much CPU time. */
static void add_call(struct qprof_workers *workers, int64_t elapsed, const int64_t work[POOL], int64_t ended)
{
    struct qprof_census before = {.process_work = 9 * (int64_t)CALL};
    struct qprof_census after = {.process_work = before.process_work + ended, .nanoseconds = elapsed};

    for (int i = 0; i < POOL; i++) {
        assert_int_equal(qprof_census_add(&before, (struct qprof_census_entry){.id = 100 + i, .work = CALL}),
                         0);
        assert_int_equal(
            qprof_census_add(&after, (struct qprof_census_entry){.id = 100 + i, .work = CALL + work[i]}), 0);
        after.process_work += work[i];
    }
    qprof_workers_add_call(workers, &before, &after);
}

static void only_threads_that_worked_count(void **state)
{
    static const struct {
        int64_t work[POOL], ended;
        size_t threads;
    } cases[] = {
        {{CALL, CALL, CALL / 2, CALL}, 0, 4},
        {{CALL, CALL / 20, CALL / 20, 0}, 0, 1}, /* a pool that spun and then slept */
        {{1000, CALL, CALL, 0}, 0, 2},           /* the main thread only waited */
        {{1000, 1000, 1000, 0}, 0, 1},           /* so did all */
        {{1000, 0, 0, 0}, 3 * (int64_t)CALL - 5000, 3},
        {{CALL, 0, 0, 0}, 5000, 1},
    };

    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        struct qprof_workers workers = {0};
        add_call(&workers, CALL, cases[i].work, cases[i].ended);
        assert_int_equal(qprof_worker_count(&workers), cases[i].threads);
    }
}

static void traced_threads_without_flops_need_more_work(void **state)
{
    static const struct {
        struct qprof_census_entry done[2];
        size_t threads;
    } cases[] = {
        {{{0, 9000, 0, 0}, {1, 60000, 100000, 0}}, 1}, /* one only started the other */
        {{{0, 9000, 5000, 0}, {1, 60000, 100000, 0}}, 2},
        {{{0, 9000, 0, 0}, {1, 60000, 0, 0}}, 2}, /* the work is on integers */
        {{{0, 20, 0, 0}, {1, 15, 0, 0}}, 1},      /* a pool began to wait */
    };

    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        struct qprof_census start = {0}, end = {.exact = true};
        struct qprof_workers workers = {0};
        for (size_t thread = 0; thread < QPROF_COUNT_OF(cases[i].done); thread++)
            assert_int_equal(qprof_census_add(&end, cases[i].done[thread]), 0);
        qprof_workers_add_call(&workers, &start, &end);
        assert_int_equal(qprof_worker_count(&workers), cases[i].threads);
    }
}

static void calls_weigh_by_their_length(void **state)
{
    struct qprof_workers workers = {0};

    (void)state;
    add_call(&workers, CALL, (int64_t[]){CALL, 0, 0, 0}, 0);
    add_call(&workers, 1000, (int64_t[]){1000, 1000, 1000, 1000}, 0);
    assert_int_equal(qprof_worker_count(&workers), 1);
    add_call(&workers, CALL, (int64_t[]){CALL, CALL, CALL, 0}, 0);
    assert_int_equal(qprof_worker_count(&workers), 3);
    assert_near(qprof_workers_mean(&workers, 8), 2, 0.001);
    assert_near(qprof_workers_mean(&workers, 2), 1.5, 0.001);
}

static void commands_are_quoted_and_cut_between_words(void **state)
{
    char *words[] = {"./app", "-n=3", "", "it's $HOME", NULL};
    char line[64];

    (void)state;
    qprof_quote_command(words, line, sizeof line);
    assert_string_equal(line, "./app -n=3 '' 'it'\\''s $HOME'");
    qprof_quote_command(words, line, 24);
    assert_string_equal(line, "./app -n=3 '' ...");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_few_calls_are_exact),
        cmocka_unit_test(many_calls_agree_with_sorting_them),
        cmocka_unit_test(only_threads_that_worked_count),
        cmocka_unit_test(traced_threads_without_flops_need_more_work),
        cmocka_unit_test(calls_weigh_by_their_length),
        cmocka_unit_test(commands_are_quoted_and_cut_between_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
