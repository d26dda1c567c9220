#include "qplot/passes/recount.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "join/join.h"
#include "machine/allowance.h"
#include "qplot/passes/input.h"
#include "qplot/support/memory.h"
#include "trace/tracer.h"

enum {
    /* Work that runs until a deadline takes up to five times as long under a recount's clock. */
    LIMIT_FACTOR = 8,
    LIMIT_BASE_SECONDS = 10,
    LONGEST_LOOK_MILLISECONDS = 100,
};

/* In memory that the helper shares. */
struct qplot_recount_state {
    _Atomic double time_limit; /* 0 while the traced pass runs */
    double started, least_memory;
    struct qplot_progress progress;
    struct qplot_watch watch; /* of that, if it is shown */
    bool ran;
    struct qplot_outcome outcome;
    struct qplot_seal_verdict verdict;
};

static volatile sig_atomic_t awaited, passed_on;

static bool traced_pass_varies(const struct qplot_recount *recount)
{
    char *mark = qplot_format("%s/" QPROF_VARIES_MARK, recount->traced->folder);
    bool varies = access(mark, F_OK) == 0;

    free(mark);
    return varies;
}

/* Beside the traced pass, a second copy of the program must not take the memory that the first needs. */
static bool within_limits(void *data, pid_t child, short events)
{
    struct qplot_recount_state *state = data;

    if (state->time_limit == 0)
        return qprof_memory_available("") > state->least_memory;
    if (state->watch.act)
        state->watch.act(state->watch.data, child, events);
    state->outcome.timed_out = qplot_now() - state->started > state->time_limit;
    return !state->outcome.timed_out;
}

static char *folder_of(const struct qplot_recount *recount, size_t number, bool beside)
{
    return qplot_format("%s/recount-%zu%s", recount->traced->scratch, number, beside ? "-beside" : "");
}

static void run_pass(const struct qplot_recount *recount, size_t number, bool beside)
{
    struct qplot_recount_state *state = recount->state;
    int input = recount->input < 0 ? -1 : qplot_input_reopen(recount->input, recount->input_offset);
    struct qplot_pass pass;
    struct qprof_error error;

    int code = qplot_pass_init_like(&pass, recount->traced, folder_of(recount, number, beside), &error);
    qplot_pass_set(&pass, "QPROF_RECOUNT=%zu", number);
    qplot_pass_watch(&pass, (struct qplot_watch){.act = within_limits, .data = state});
    pass.process.input =
        (struct qplot_stream){input < 0 ? QPLOT_STREAM_NULL : QPLOT_STREAM_DESCRIPTOR, input};
    pass.process.errors.kind = QPLOT_STREAM_NULL;
    pass.process.time_limit = 0;
    pass.rules.guess_otherwise = true;
    pass.rules.input_is_lost = recount->input_is_lost;
    state->started = qplot_now();
    state->outcome.timed_out = false;
    state->ran = code == 0 && qplot_pass_run(&pass, &error) == 0;
    pass.outcome.timed_out = state->outcome.timed_out;
    state->outcome = pass.outcome;
    state->verdict = pass.verdict;
    qplot_pass_free(&pass);
    if (input >= 0)
        close(input);
}

static _Noreturn void run_beside(struct qplot_recount *recount, pid_t parent, int traced_runs)
{
    struct pollfd traced = {STDOUT_FILENO, POLLIN, 0};

    prctl(PR_SET_PDEATHSIG, SIGTERM);
    /* It must hold no pipe open that the traced pass reads to its end. */
    dup2(traced_runs, STDOUT_FILENO);
    if (recount->input >= 0)
        recount->input = dup2(recount->input, STDIN_FILENO);
    qplot_close_descriptors(STDERR_FILENO + 1);
    recount->state->least_memory = qprof_memory_available("") / 2;
    for (int waited = 0, pause = 1; getppid() == parent && poll(&traced, 1, pause) == 0; waited += pause) {
        if (traced_pass_varies(recount)) {
            run_pass(recount, 1, true);
            break;
        }
        pause = (int)fmin(1 + waited / 16.0, LONGEST_LOOK_MILLISECONDS);
    }
    _exit(EXIT_SUCCESS);
}

static void start_helper(struct qplot_recount *recount)
{
    pid_t parent = getpid();
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    pid_t helper = fork();
    if (helper == 0)
        run_beside(recount, parent, ends[0]);
    close(ends[0]);
    recount->traced_runs = ends[1];
    recount->helper = helper > 0 ? helper : 0;
}

void qplot_recount_prepare(struct qplot_recount *recount, const struct qplot_pass *traced)
{
    struct qplot_stream input = traced->process.input;
    struct stat status;
    bool has_input = input.kind == QPLOT_STREAM_DESCRIPTOR && fstat(input.descriptor, &status) == 0 &&
                     !qplot_input_is_null(&status);

    *recount = (struct qplot_recount){.traced = traced, .input = -1, .traced_runs = -1};
    recount->state = qplot_allocate_shared(sizeof *recount->state);
    if (has_input && S_ISREG(status.st_mode)) {
        recount->input = qplot_input_reopen(input.descriptor, 0);
        recount->input_offset = lseek(input.descriptor, 0, SEEK_CUR);
    }
    recount->input_is_lost = traced->rules.input_is_lost || (has_input && recount->input < 0);
    /* Unsealed, it would find files half written; and srun would keep one pass waiting for the other's cores.
     * A GPU's memory, which nothing here watches, may not hold two copies. */
    bool has_gpu = access("/dev/nvidiactl", F_OK) == 0 || access("/dev/kfd", F_OK) == 0;
    if (traced->sealed && !traced->rules.nodes.wanted && !has_gpu)
        start_helper(recount);
}

void qplot_recount_set_input(struct qplot_recount *recount, int input)
{
    if (input >= 0 && recount->input_is_lost) {
        recount->input = input;
        recount->input_is_lost = false;
    } else if (input >= 0) {
        close(input);
    }
}

static void pass_on(int number)
{
    int saved_errno = errno;

    passed_on = number;
    kill(awaited, number);
    errno = saved_errno;
}

/* Returns the signal that interrupted it, or 0. */
static int await_helper(struct qplot_recount *recount)
{
    static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction former[QPROF_COUNT_OF(interrupts)];

    if (recount->traced_runs >= 0)
        close(recount->traced_runs);
    awaited = recount->helper;
    recount->traced_runs = -1;
    recount->helper = 0;
    if (!awaited)
        return 0;
    passed_on = 0;
    for (size_t i = 0; i < QPROF_COUNT_OF(interrupts); i++)
        if (sigaction(interrupts[i], NULL, &former[i]) == 0 && former[i].sa_handler != SIG_IGN)
            sigaction(interrupts[i], &(struct sigaction){.sa_handler = pass_on, .sa_flags = SA_RESTART},
                      NULL);
    waitpid(awaited, NULL, 0);
    for (size_t i = 0; i < QPROF_COUNT_OF(interrupts); i++)
        sigaction(interrupts[i], &former[i], NULL);
    return passed_on ? passed_on : recount->state->outcome.interrupt;
}

static bool ended_alike(const struct qplot_recount *recount, bool cut_short)
{
    const struct qplot_recount_state *state = recount->state;
    enum qplot_ending ending =
        qplot_judge_ending(&state->outcome, &state->verdict, recount->traced->outcome.status);

    if (!state->ran || ending > QPLOT_ENDED_AT_TIME_LIMIT)
        return false;
    return cut_short ? ending == QPLOT_ENDED_AT_TIME_LIMIT || !state->outcome.signal
                     : ending == QPLOT_ENDED_AS_EXPECTED;
}

/* A command that --twice lets through may well fail under the seal. */
static void explain_failure(struct qplot_recount *recount)
{
    const struct qplot_seal_verdict *verdict = &recount->state->verdict;

    recount->impossible =
        qplot_format("that takes a guarded pass, and the command %s",
                     verdict->end == QPLOT_SEAL_HELD ? "fails under the guard" : verdict->reason);
    recount->result.impossible = recount->impossible;
}

/* Returns whether the recount went as the traced pass did. If not, it is left with no rows. */
static bool take_result(struct qplot_recount *recount, bool beside, bool cut_short)
{
    size_t index = recount->result.count;
    bool alike = ended_alike(recount, cut_short);

    if (!alike && !recount->traced->sealed && !recount->state->outcome.timed_out) {
        explain_failure(recount);
        return false;
    }
    recount->result.reports = recount->reports;
    recount->result.count++;
    recount->result.guessed_at_files = recount->traced->verdict.guessed;
    recount->folders[index] = folder_of(recount, index + 1, beside);
    if (alike && qprof_pass_gather(recount->folders[index], &recount->reports[index], NULL) < 0)
        qprof_report_free(&recount->reports[index]);
    return alike;
}

static void make_recounts(struct qplot_recount *recount, const struct qprof_report *counts, bool cut_short)
{
    recount->interrupt = await_helper(recount);
    if (!traced_pass_varies(recount) && !recount->traced->verdict.guessed)
        return;
    /* Beside the traced pass, it may have lacked its input, memory or a port. */
    bool beside = ended_alike(recount, cut_short) || recount->state->outcome.timed_out;
    for (; !recount->interrupt; beside = false) {
        if (!beside)
            run_pass(recount, recount->result.count + 1, false);
        recount->interrupt = recount->state->outcome.interrupt;
        if (!take_result(recount, beside, cut_short) || recount->result.count == QPLOT_MOST_RECOUNTS ||
            !qprof_recounts_are_close(&recount->result, counts))
            return;
    }
}

void qplot_recount_finish(struct qplot_recount *recount, const struct qprof_report *counts, bool cut_short,
                          bool quiet)
{
    struct qplot_recount_state *state = recount->state;
    double seconds = recount->traced->outcome.seconds;

    if (!quiet)
        state->watch = qplot_progress_start(&state->progress, "counting again");
    state->time_limit = cut_short ? seconds : LIMIT_BASE_SECONDS + LIMIT_FACTOR * seconds;
    make_recounts(recount, counts, cut_short);
    qplot_progress_end(&state->progress);
}

void qplot_recount_free(struct qplot_recount *recount)
{
    if (!recount->state)
        return;
    if (recount->helper)
        kill(recount->helper, SIGTERM);
    await_helper(recount);
    if (recount->input >= 0)
        close(recount->input);
    for (size_t i = 0; i < QPLOT_MOST_RECOUNTS; i++) {
        qprof_report_free(&recount->reports[i]);
        free(recount->folders[i]);
    }
    free(recount->impossible);
    munmap(recount->state, sizeof *recount->state);
    *recount = (struct qplot_recount){0};
}
