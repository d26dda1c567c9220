#include <math.h>

#include "helpers/testing.h"
#include "join/merge.h"
#include "join/same_work.h"
#include "report/contention.h"

/* A process of one thread that is in its one region for all of its 10 seconds. */
static struct qprof_sum process(double preempted, size_t first_cpu, size_t cpus)
{
    struct qprof_sum part = {.report.run_seconds = 10, .process_seconds = 10, .cpu_seconds = 10 - preempted};
    struct qprof_row *row = qprof_report_add_row(&part.report, "solve");

    row->figure[QPROF_THREADS] = row->figure[QPROF_RANKS] = row->figure[QPROF_NODES] = 1;
    row->figure[QPROF_SECONDS] = 10;
    row->figure[QPROF_PREEMPTED_SECONDS] = row->figure[QPROF_LONGEST_PREEMPTED] = preempted;
    for (size_t cpu = first_cpu; cpu < first_cpu + cpus; cpu++)
        assert_int_equal(qprof_allow_cpu(&part.report, cpu), 0);
    return part;
}

static void ranks_are_disturbed_by_others_but_not_by_their_own_number(void **state)
{
    static const struct {
        size_t ranks, cpus; /* with no CPUs given, each rank is bound to its own */
        double first, others, preempted;
        bool disturbed;
    } cases[] = {
        {1, 0, 7.5, 0, 7.5, false},   /* alone, its time on the core is exact */
        {4, 0, 0.2, 0.2, 0.2, false}, /* the kernel's housekeeping */
        {20, 0, 5, 0, 0.25, true},    /* the rest may have waited for the first */
        {4, 2, 5, 5, 0, false},       /* they take turns on their two CPUs */
        {3, 2, 0, 5, 0, false},       /* unevenly */
        {4, 2, 7.5, 7.5, 5, true},    /* and others take half of those */
    };
    (void)state;

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct qprof_merger merger = {.arrangement = QPROF_SHARING_A_NODE};
        for (size_t rank = 0; rank < cases[i].ranks; rank++) {
            struct qprof_sum part = process(rank ? cases[i].others : cases[i].first, cases[i].cpus ? 0 : rank,
                                            cases[i].cpus ? cases[i].cpus : 1);
            assert_int_equal(qprof_merger_add(&merger, &part), 0);
        }
        qprof_merger_finish(&merger);
        qprof_settle_contention(&merger.sum.report);
        qprof_settle_contention(&merger.sum.report);
        const struct qprof_row *row = merger.sum.report.rows;
        assert_near(qprof_running_seconds(row), 10 - cases[i].preempted, 1e-9);
        assert_int_equal(row->disturbed, cases[i].disturbed);
        qprof_report_free(&merger.sum.report);
    }
}

static void threads_lose_no_more_to_others_than_those_ran_for(void **state)
{
    (void)state;
    for (int busy = 0; busy < 2; busy++) {
        struct qprof_sum part = process(5, 0, 4);
        part.report.rows->figure[QPROF_THREADS] = 2;
        part.report.others_seconds = busy ? 20 : 0.1;
        qprof_settle_contention(&part.report);
        assert_near(qprof_running_seconds(part.report.rows), busy ? 5 : 9.9, 1e-9);
        assert_int_equal(part.report.rows->disturbed, busy);
        qprof_report_free(&part.report);
    }
}

static void first_calls_have_their_own_preempted_time(void **state)
{
    struct qprof_sum part = process(4, 0, 1);
    struct qprof_row *row = part.report.rows;
    (void)state;

    row->figure[QPROF_ALL_SECONDS] = 10;
    qprof_keep_first_calls(row->figure, &(struct qprof_checkpoint){.seconds = 4, .preempted_seconds = 3});
    assert_near(qprof_rate_seconds(&part.report, row), 1, 1e-9);
    assert_near(qprof_all_running_seconds(row), 6, 1e-9);
    qprof_report_free(&part.report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_disturbed_by_others_but_not_by_their_own_number),
        cmocka_unit_test(threads_lose_no_more_to_others_than_those_ran_for),
        cmocka_unit_test(first_calls_have_their_own_preempted_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
