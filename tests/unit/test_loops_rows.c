/* Rows' names and times. */
#include <stdlib.h>

#include "base/array.h"
#include "helpers/testing.h"
#include "qplot/loops/symbols.h"
#include "qplot/loops/timing.h"

static void names_read_as_they_were_written(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"triad", "triad"},
        {"sweep._omp_fn.0", "sweep"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"__solver_MOD_relax", "solver::relax"},
        {"_ZN4mesh4Grid5relaxEid.isra.0", "mesh::Grid::relax"},
        {"_ZNK4Grid4normEv", "Grid::norm"},
        {"_Z4axpyIfEvPT_S0_", "axpy<float>"},
        {"_Z3getIiESt4pairIT_S1_Ev", "get<int>"},
        {"_ZN12_GLOBAL__N_14workEv", "work"},
        {"_ZN3VecclEi", "Vec::operator()"},
        {"_ZN3VeclsEi", "Vec::operator<<"},
        {"_ZNK3VecltERKS_", "Vec::operator<"},
        {"_Znwm", "operator new"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda}"},
        {"_ZZNK4Grid4normEvENKUliE_clEi", "Grid::norm::{lambda}"},
        {"_ZZ4mainENK3$_0clEi", "main::{lambda}"},
        {"_ZN3app3dot17h0123456789abcdefE.llvm.42", "dot"},
        {"_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE", "main::{lambda}"},
        {"_ZN44_$LT$app..Grid$LT$T$GT$$u20$as$u20$Relax$GT$5sweep17h0123456789abcdefE", "Grid::sweep"},
        {"_ZNSt6vectorIS_IdSaIdEESaIS1_EE17_M_default_appendEm", "std::vector<>::_M_default_append"},
        {"_Znot_mangled", "_Znot_mangled"},
    };
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        char *name = qplot_readable_name(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

struct thread {
    uint32_t process, lane;
    double cpu_seconds, wall_seconds;
};

/* Processes 0 and 1 ran at once, and process 2 after process 0. */
static void check_time(const struct thread *threads, size_t count, double seconds, size_t working)
{
    struct qplot_sampled_process processes[] = {{.lane = 0}, {.lane = 1}, {.lane = 0}};
    struct qplot_sampled_time timing = {0};
    for (size_t i = 0; i < 2 * count; i++) { /* each thread's time comes in two pieces */
        const struct thread *thread = &threads[i % count];
        qplot_timing_add(&timing, &(struct qplot_sample){.process = thread->process,
                                                         .lane = thread->lane,
                                                         .cpu_seconds = thread->cpu_seconds / 2,
                                                         .present_seconds = thread->cpu_seconds / 2,
                                                         .wall_seconds = thread->wall_seconds / 2});
    }
    qplot_timing_finish(&timing, &(struct qplot_recording){.processes = processes, .process_count = 3});
    assert_near(timing.seconds, seconds, 1e-9);
    assert_int_equal(timing.thread_count, working);
    qplot_timing_free(&timing);
}

static void a_row_lasts_while_any_thread_is_in_it(void **state)
{
    (void)state;
    const struct thread uneven[] = {{0, 0, 3, 1.5}, {0, 1, 1, 0.5}, {0, 2, 0.01, 0}};
    const struct thread on_two_cores[] = {{0, 0, 1, 0.5}, {0, 1, 1, 0.5}, {0, 2, 1, 0.5}, {0, 3, 1, 0.5}};
    const struct thread ranks[] = {{0, 0, 2, 2}, {1, 0, 3, 3}};
    const struct thread one_after_another[] = {{0, 0, 2, 2}, {2, 0, 3, 3}};
    check_time(uneven, 3, 3, 2);
    check_time(on_two_cores, 4, 2, 4);
    check_time(ranks, 2, 3, 2);
    check_time(one_after_another, 2, 5, 1);
}

static bool is_timed(double count, double span)
{
    struct qplot_sampled_time timing = {0};
    qplot_timing_add(&timing, &(struct qplot_sample){.count = count, .first = 100, .last = 99 + span});
    qplot_timing_finish(&timing, &(struct qplot_recording){.processes = &(struct qplot_sampled_process){0}});
    qplot_timing_free(&timing);
    return timing.known;
}

static void scattered_samples_must_be_more_than_unbroken_ones(void **state)
{
    (void)state;
    assert_false(is_timed(7, 7));
    assert_true(is_timed(8, 8));
    assert_false(is_timed(19, 40));
    assert_true(is_timed(20, 4000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_read_as_they_were_written),
        cmocka_unit_test(a_row_lasts_while_any_thread_is_in_it),
        cmocka_unit_test(scattered_samples_must_be_more_than_unbroken_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
