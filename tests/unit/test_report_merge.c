#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/rank.h"
#include "helpers/reports.h"
#include "helpers/testing.h"

#include "join/join.h"
#include "join/pass_file.h"
#include "qplot/import/load.h"
#include "report/columns.h"
#include "report/paths.h"
#define ENVIRONMENT(...) ((char *const[]){__VA_ARGS__, NULL})

static void assert_rank(char *const *environment, int rank, int size, int local_rank, int local_count)
{
    struct qprof_rank found;

    assert_true(qprof_rank_detect(environment, &found));
    assert_int_equal(found.rank, rank);
    assert_int_equal(found.size, size);
    assert_int_equal(found.local_rank, local_rank);
    assert_int_equal(found.local_count, local_count);
}

static void recognises_launchers(void **state)
{
    struct qprof_rank found;

    (void)state;
    assert_rank(ENVIRONMENT("SLURM_PROCID=1", "SLURM_NTASKS=2", "SLURM_STEP_ID=0", "OMPI_COMM_WORLD_RANK=5",
                            "OMPI_COMM_WORLD_SIZE=8", "OMPI_COMM_WORLD_LOCAL_RANK=1",
                            "OMPI_COMM_WORLD_LOCAL_SIZE=4"),
                5, 8, 1, 4);
    assert_rank(ENVIRONMENT("PMI_RANK=3", "PMI_SIZE=4", "MPI_LOCALRANKID=1", "MPI_LOCALNRANKS=2"), 3, 4, 1,
                2);
    assert_rank(ENVIRONMENT("SLURM_PROCID=9", "SLURM_STEP_NUM_TASKS=11", "SLURM_STEP_ID=2", "SLURM_LOCALID=1",
                            "SLURM_NODEID=2", "SLURM_STEP_TASKS_PER_NODE=4(x2),3"),
                9, 11, 1, 3);
    /* A batch script, an interactive shell, and nonsense. */
    assert_false(
        qprof_rank_detect(ENVIRONMENT("SLURM_PROCID=0", "SLURM_NTASKS=64", "SLURM_JOB_ID=7"), &found));
    assert_false(qprof_rank_detect(
        ENVIRONMENT("SLURM_PROCID=0", "SLURM_NTASKS=4", "SLURM_STEP_ID=4294967290"), &found));
    assert_false(qprof_rank_detect(ENVIRONMENT("PMI_RANK=4", "PMI_SIZE=4"), &found));
    assert_false(qprof_rank_detect(ENVIRONMENT("PMI_RANK=../x"), &found));
}

#define SLURM_SHELL "SLURM_PTY_PORT=45418", "SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=16", "SLURM_PROCID=0"

static bool is_rank_under_task_that_reads(int input)
{
    char task[64];
    struct qprof_rank found;
    int own = dup(STDIN_FILENO);

    dup2(input, STDIN_FILENO);
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    dup2(own, STDIN_FILENO);
    close(own);
    snprintf(task, sizeof task, "SLURM_TASK_PID=%d", child);
    bool is_rank = qprof_rank_detect(ENVIRONMENT(SLURM_SHELL, task), &found);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return is_rank;
}

static void what_is_typed_at_a_slurm_shell_is_no_rank_unless_it_launches_some(void **state)
{
    struct qprof_rank found;
    int ends[2], terminal = posix_openpt(O_RDWR | O_NOCTTY);

    (void)state;
    assert_false(qprof_rank_detect(ENVIRONMENT(SLURM_SHELL), &found));
    assert_false(qprof_rank_detect(ENVIRONMENT(SLURM_SHELL, "PMIX_RANK=0"), &found));
    assert_rank(
        ENVIRONMENT(SLURM_SHELL, "PMI_RANK=0", "PMI_SIZE=16", "MPI_LOCALRANKID=0", "MPI_LOCALNRANKS=16"), 0,
        16, 0, 16);
    assert_true(qprof_rank_detect(ENVIRONMENT("SLURM_PROCID=3", SLURM_SHELL), &found));
    assert_true(pipe(ends) == 0 && unlockpt(terminal) == 0);
    assert_true(is_rank_under_task_that_reads(ends[0]));
    assert_false(is_rank_under_task_that_reads(open(ptsname(terminal), O_RDWR | O_NOCTTY)));
}

static struct qprof_report process(const char *region, double started, double seconds, double flops)
{
    struct qprof_report report = {.started = started, .run_seconds = seconds};
    struct qprof_row *row = add_timed_row(&report, region, 1, seconds);

    row->figure[QPROF_FLOPS] = flops;
    row->flops_source = QPROF_SOURCE_COUNTERS;
    row->figure[QPROF_COVERAGE] = 1;
    row->whole_run = *region == '(';
    return report;
}

static void leave_file(struct qprof_report report, struct qprof_process_facts origin)
{
    static int serial;
    char path[PATH_MAX];

    qprof_format_path(path, "%d.pass", serial++);
    origin.marked = !report.rows[0].whole_run;
    assert_int_equal(qprof_pass_file_write(path, &report, &origin), 0);
    qprof_report_free(&report);
}

static void leave_plain_file(const char *region, double started, double seconds, double cpu_seconds,
                             double flops)
{
    leave_file(process(region, started, seconds, flops),
               (struct qprof_process_facts){.rank = -1, .cpu_seconds = cpu_seconds});
}

static void assert_gathered(int processes, const char *region, double seconds, double threads, double flops)
{
    struct qprof_report report;

    assert_int_equal(qprof_pass_gather(".", &report, NULL), processes);
    assert_int_equal(report.row_count, 1);
    assert_near(row_named(&report, region)->figure[QPROF_SECONDS], seconds, 1e-9);
    assert_near(report.rows[0].figure[QPROF_THREADS], threads, 0);
    assert_near(report.rows[0].figure[QPROF_FLOPS], flops, 0);
    assert_near(report.rows[0].figure[QPROF_COVERAGE], 1, 1e-9);
    qprof_report_free(&report);
}

static void wrappers_merge_into_one_row_or_give_way_to_markers(void **state)
{
    (void)state;
    leave_plain_file("(whole run)", 100, 10, 0.01, 1);
    leave_plain_file("(whole run)", 101, 4, 4, 20);
    leave_plain_file("(whole run)", 105, 4, 4, 300);
    write_text("profile.loops", "not a pass file");
    assert_gathered(3, "(whole run)", 10, 1, 321);

    leave_plain_file("solve", 102, 2, 2, 5);
    assert_gathered(4, "solve", 2, 1, 5);
}

static void times_add_up_only_where_processes_took_turns(void **state)
{
    (void)state;
    leave_plain_file("solve", 103, 2, 2, 1);
    leave_plain_file("solve", 100, 2, 2, 1);
    assert_gathered(2, "solve", 4, 1, 2);
    leave_plain_file("solve", 100, 2, 2, 1);
    leave_plain_file("solve", 103, 2, 2, 1);
    assert_gathered(4, "solve", 4, 2, 4);
}

/* Six ranks dealt in turn to two nodes. The memory controllers of node n moved 1000 (n + 1) bytes. */
static void ranks_add_up_but_a_nodes_memory_controllers_count_once(void **state)
{
    struct qprof_report report;

    (void)state;
    for (int rank = 0; rank < 6; rank++) {
        struct qprof_report seen = process("solve", 100, 1 + rank, 10);
        struct qprof_row *row = seen.rows;
        row->node_wide[QPROF_RAM] = rank != 4;
        row->figure[QPROF_RAM_BYTES] = rank == 4 ? 77 : 1000 * (rank % 2 + 1);
        row->bytes_source[QPROF_RAM] = rank == 4 ? QPROF_SOURCE_ESTIMATED : QPROF_SOURCE_COUNTERS;
        row->figure[QPROF_L2_BYTES] = rank == 3 ? NAN : 5;
        qprof_list_set(row, QPROF_CELL_BUCKETS, (double[]){rank % 3, 1, 2}, 3);
        int event = qprof_report_add_event(&seen, "faults");
        row->events[event] = rank;
        leave_file(seen, (struct qprof_process_facts){.job = 1, .node = rank % 2, .rank = rank, .size = 10});
    }
    assert_int_equal(qprof_pass_gather(".", &report, NULL), 6);
    const struct qprof_row *row = row_named(&report, "solve");
    const double expected[][2] = {
        {QPROF_RANKS, 6},         {QPROF_NODES, 2},          {QPROF_THREADS, 6},          {QPROF_SECONDS, 6},
        {QPROF_LEAST_SECONDS, 1}, {QPROF_MEAN_SECONDS, 3.5}, {QPROF_GREATEST_SECONDS, 6}, {QPROF_FLOPS, 60},
        {QPROF_RAM_BYTES, 3000},
    };
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        assert_near(row->figure[(int)expected[i][0]], expected[i][1], 1e-12);
    assert_int_equal(row->bytes_source[QPROF_RAM], QPROF_SOURCE_COUNTERS);
    assert_true(isnan(row->figure[QPROF_L2_BYTES]));
    assert_near(row->events[0], 15, 0);
    assert_true(row->bucket_count == 3 && row->buckets[2].exponent == 2 && row->buckets[2].calls == 2);
    assert_mentions(report.note, "ranks 6-9 of 10 are missing");
    qprof_report_free(&report);
}

/* With nothing to tell one job from the next. */
static void launch(int size, int absent, double started, double flops)
{
    char rank_variable[32], size_variable[32];

    snprintf(size_variable, sizeof size_variable, "PMI_SIZE=%d", size);
    for (int rank = 0; rank < size; rank++) {
        if (rank == absent)
            continue;
        struct qprof_report seen = process("solve", started + rank, 0.5, flops);
        snprintf(rank_variable, sizeof rank_variable, "PMI_RANK=%d", rank);
        deliver_with(&seen, rank_variable, size_variable, NULL);
    }
}

static void assert_loaded(const char *path, double flops, const char *note)
{
    struct qprof_report report = load_report(path);

    assert_near(row_named(&report, "solve")->figure[QPROF_FLOPS], flops, 0);
    if (note)
        assert_mentions(report.note, note);
    else
        assert_null(report.note);
    qprof_report_free(&report);
}

static void earlier_jobs_are_never_mixed_in(void **state)
{
    (void)state;
    launch(4, -1, 100, 1);
    launch(2, -1, 200, 10);
    assert_loaded("report.csv", 20, NULL);
    assert_loaded("report.old.csv", 4, NULL);

    launch(4, 3, 300, 100);
    assert_loaded("report.csv", 300, "rank 3 of 4 is missing");
    launch(4, -1, 400, 1000);
    assert_loaded("report.csv", 4000, NULL);
    assert_loaded("report.csv", 4000, NULL);
    assert_loaded("report.old.csv", 300, "rank 3 of 4");

    launch(4, -1, 440, 2);
    launch(4, -1, 460, 3);
    assert_loaded("report.csv", 12, NULL);
    assert_loaded("report.old.csv", 8, NULL);

    struct qprof_report serial = process("solve", 500, 1, 7);
    deliver_with(&serial, NULL);
    assert_loaded("report.csv", 7, NULL);
    assert_loaded("report.ranks/job-0000000000000000-2", 20, NULL);
}

static void a_partial_job_is_marked_until_its_ranks_finish(void **state)
{
    char *ranks[] = {"PMI_RANK=0", "PMI_RANK=1"};

    (void)state;
    for (int stage = 1; stage <= 2; stage++) {
        for (int rank = 0; rank < 2; rank++) {
            struct qprof_report seen = process("solve", 100, 60 * stage, stage);
            seen.partial = stage == 1 && rank == 1;
            deliver_with(&seen, ranks[rank], "PMI_SIZE=2", "PMI_JOBID=5", NULL);
        }
        struct qprof_report report = load_report("report.csv");
        assert_int_equal(report.partial, stage == 1);
        assert_near(report.rows[0].figure[QPROF_FLOPS], 2 * stage, 0);
        qprof_report_free(&report);
    }
    assert_int_equal(access("report.old.csv", F_OK), -1);
}

static void a_job_never_takes_the_place_of_a_typed_or_mistyped_report(void **state)
{
    struct qprof_report report;
    struct qprof_error error;
    const struct timespec long_ago[2] = {{1, 0}, {1, 0}},
                          later[2] = {{time(NULL) + 9, 0}, {time(NULL) + 9, 0}};

    (void)state;
    launch(2, -1, 100, 1);
    write_text("report.csv", "region,seconds,flops,qprof_format\nsolve,1,many,1\n");
    assert_int_equal(utimensat(AT_FDCWD, "report.csv", later, 0), 0);
    assert_int_equal(qprof_report_load("report.csv", &report, &error), -EINVAL);

    write_text("report.csv", "region,seconds,flops,ram_bytes\nsolve,1,5,1\n");
    assert_int_equal(utimensat(AT_FDCWD, "report.csv", long_ago, 0), 0);
    assert_loaded("report.csv", 5, NULL);
    char *beside = qprof_newer_report_beside("report.csv");
    assert_non_null(beside);
    assert_loaded(beside, 2, NULL);
    free(beside);
}

static void damaged_rank_files_are_named(void **state)
{
    const char *path = "report.ranks/job-0000000000000000-3/rank-1.pass";
    struct qprof_report report;
    struct qprof_error error;
    struct stat found;

    (void)state;
    launch(3, -1, 100, 1);
    assert_int_equal(stat(path, &found), 0);
    assert_int_equal(truncate(path, found.st_size - 4), 0);
    assert_int_equal(qprof_report_load("report.csv", &report, &error), -EINVAL);
    assert_mentions(error.text, "rank-1.pass is damaged");
    assert_int_equal(truncate(path, 0), 0);
    assert_loaded("report.csv", 2, "rank 1 of 3 is missing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recognises_launchers),
        cmocka_unit_test(what_is_typed_at_a_slurm_shell_is_no_rank_unless_it_launches_some),
        IN_SCRATCH(wrappers_merge_into_one_row_or_give_way_to_markers),
        IN_SCRATCH(times_add_up_only_where_processes_took_turns),
        IN_SCRATCH(ranks_add_up_but_a_nodes_memory_controllers_count_once),
        IN_SCRATCH(earlier_jobs_are_never_mixed_in),
        IN_SCRATCH(a_partial_job_is_marked_until_its_ranks_finish),
        IN_SCRATCH(a_job_never_takes_the_place_of_a_typed_or_mistyped_report),
        IN_SCRATCH(damaged_rank_files_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
