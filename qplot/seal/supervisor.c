#include "qplot/seal/supervisor.h"

#include <elf.h>
#include <errno.h>
#include <math.h>
#include <seccomp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uthash.h>

#include "base/clock.h"
#include "base/proc.h"
#include "qplot/support/memory.h"
#include "qplot/support/process.h"
#include "report/contention.h"

enum {
    /* Calls from this number on came with Linux 5.1 or later, so their users can do without them. */
    FIRST_RECENT_CALL = 424,
    CALL_RETURN_SIGNAL = SIGTRAP | 0x80,
    CHECK_MICROSECONDS = 50000,
    TIMED_CHECK_MICROSECONDS = 10000,
    RESERVE_DIVISOR = 5, /* copies may not take the last fifth of the room that there was */
};

struct qplot_sealed_thread {
    pid_t id;
    bool in_changed_call, ended;
    struct qplot_call call;
    UT_hash_handle hh;
};

static volatile sig_atomic_t check_is_due;

void qplot_supervisor_stop(struct qplot_supervisor *supervisor, enum qplot_seal_end end, const char *format,
                           ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(supervisor->verdict->reason, sizeof supervisor->verdict->reason, format, arguments);
    va_end(arguments);
    supervisor->verdict->end = end;
    _exit(EXIT_FAILURE);
}

static struct qplot_sealed_thread *find_thread(const struct qplot_supervisor *supervisor, pid_t id)
{
    struct qplot_sealed_thread *thread;

    HASH_FIND_INT(supervisor->threads, &id, thread);
    return thread;
}

bool qplot_supervisor_owns(const struct qplot_supervisor *supervisor, pid_t id)
{
    return find_thread(supervisor, id) != NULL;
}

static struct qplot_sealed_thread *adopt_thread(struct qplot_supervisor *supervisor, pid_t id)
{
    struct qplot_sealed_thread *thread = find_thread(supervisor, id);

    if (!thread) {
        thread = qplot_allocate(1, sizeof *thread);
        thread->id = id;
        HASH_ADD_INT(supervisor->threads, id, thread);
        qplot_checked(thread->hh.tbl);
    }
    thread->ended = false;
    return thread;
}

static void serve_call(struct qplot_supervisor *supervisor, struct qplot_call *call)
{
    if (supervisor->rules->nodes.folder) /* other guards remove files too */
        qplot_view_recall(&supervisor->view);
    if (qplot_serve_socket_call(supervisor, call) || qplot_serve_ipc_call(supervisor, call) ||
        qplot_serve_path_call(supervisor, call) || qplot_serve_descriptor_call(supervisor, call) ||
        qplot_serve_process_call(supervisor, call))
        return;

    const char *name = call->number >= 0 && call->number < FIRST_RECENT_CALL
                           ? seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, (int)call->number)
                           : NULL;
    if (name)
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT, "makes the system call %s", name);
    qplot_call_answer(call, -ENOSYS);
}

/* 0 in a program that is linked statically. */
static uint64_t loader_address(pid_t process)
{
    size_t size = 0;
    Elf64_auxv_t *entries = (Elf64_auxv_t *)qprof_proc_file(process, "auxv", &size);
    uint64_t address = 0;

    for (size_t i = 0; entries && i < size / sizeof *entries; i++)
        if (entries[i].a_type == AT_BASE)
            address = entries[i].a_un.a_val;
    free(entries);
    return address;
}

static bool has_tracing_environment(pid_t process)
{
    static const char mode[] = "QPROF_MODE=trace", library[] = "/libqprof.so";
    size_t size = 0;
    char *variables = qprof_proc_file(process, "environ", &size);
    bool has_mode = false, has_library = false;

    for (const char *variable = variables; variable && variable < variables + size;
         variable += strlen(variable) + 1) {
        has_mode |= strcmp(variable, mode) == 0;
        has_library |=
            strncmp(variable, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0 && strstr(variable, library);
    }
    free(variables);
    return has_mode && has_library;
}

/* Readings at the start are subtracted, and those at the end added. */
static void read_clocks(struct qplot_seal_verdict *verdict, double sign, int64_t cpu_nanoseconds)
{
    verdict->seconds.wall += sign * qplot_now();
    verdict->seconds.cpu += sign * 1e-9 * (double)cpu_nanoseconds;
    verdict->seconds.guard += sign * 1e-9 * (double)qprof_nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
}

static void note_new_program(struct qplot_supervisor *supervisor, pid_t process)
{
    char *name = supervisor->verdict->unfollowed;
    clockid_t clock;

    if (!supervisor->started)
        read_clocks(supervisor->verdict, -1,
                    clock_getcpuclockid(process, &clock) == 0 ? (int64_t)qprof_nanoseconds(clock) : 0);
    supervisor->started = true;
    supervisor->loader = loader_address(process);
    if (*name || (supervisor->loader && has_tracing_environment(process)))
        return;
    (void)!readlink(QPROF_PROC("%d/exe", process), name, sizeof supervisor->verdict->unfollowed - 1);
}

static void end_call(struct qplot_supervisor *supervisor, struct qplot_call *call)
{
    qplot_call_end(call);
    if (call->awaited)
        qplot_finish_socket_call(supervisor, call);
}

static void handle_stop(struct qplot_supervisor *supervisor, pid_t id, int status)
{
    struct qplot_sealed_thread *thread = adopt_thread(supervisor, id);
    long signal = WSTOPSIG(status), delivered = 0;
    unsigned long child;

    switch (status >> 16) {
    case PTRACE_EVENT_SECCOMP:
        if (qplot_call_begin(&thread->call, id)) {
            serve_call(supervisor, &thread->call);
            thread->in_changed_call = qplot_call_resume(&thread->call);
        }
        return;
    case PTRACE_EVENT_STOP:
        if (signal == SIGTRAP)
            break;
        ptrace(PTRACE_LISTEN, id, NULL, NULL); /* a stop that the command asked for, until its SIGCONT */
        return;
    case PTRACE_EVENT_CLONE:
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
        if (ptrace(PTRACE_GETEVENTMSG, id, NULL, &child) == 0)
            adopt_thread(supervisor, (pid_t)child);
        break;
    case PTRACE_EVENT_EXEC:
        note_new_program(supervisor, id);
        break;
    default:
        if (signal != CALL_RETURN_SIGNAL)
            delivered = signal;
        else if (thread->in_changed_call)
            end_call(supervisor, &thread->call);
    }
    thread->in_changed_call = false;
    ptrace(PTRACE_CONT, id, NULL, (void *)delivered);
}

static bool is_taken(int decoy)
{
    int waiting = 0;
    return ioctl(decoy, FIONREAD, &waiting) != 0 || waiting != 1;
}

/* Reads are too many to supervise one by one, so those that matter are found by the marks they leave. */
static void check_reads(struct qplot_supervisor *supervisor)
{
    const char *sparse = qplot_sparse_check(&supervisor->view.sparse_copies);
    bool is_replay = supervisor->rules->earlier_run != NULL;

    if (sparse && is_replay)
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_DIVERGED, "reads %s, which this run created or changed",
                              sparse);
    if (sparse)
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT,
                              "changes and reads %s, which is too large to copy", sparse);
    if (is_taken(supervisor->input_decoy))
        qplot_supervisor_stop(
            supervisor, QPLOT_SEAL_DIVERGED,
            "reads standard input, which was a pipe, a terminal or a file that has changed");
    if (is_taken(supervisor->other_decoy))
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_DIVERGED,
                              "uses an inherited descriptor, whose data cannot be had twice");
    qplot_network_check(supervisor);
}

static _Noreturn void stop_for_want_of_clients(struct qplot_supervisor *supervisor)
{
    qplot_supervisor_stop(
        supervisor, QPLOT_SEAL_EFFECT,
        "waits for a client that it did not start, which would have to call once for each pass");
}

static bool awaits_supervisor(pid_t thread)
{
    siginfo_t information = {0};
    return waitid(P_PID, (id_t)thread, &information, WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0 &&
           information.si_pid;
}

static int check_microseconds(const struct qplot_supervisor *supervisor)
{
    return supervisor->rules->timed ? TIMED_CHECK_MICROSECONDS : CHECK_MICROSECONDS;
}

/* What the thread that gets on best is doing. */
static enum qplot_wait_kind least_wait(const struct qplot_supervisor *supervisor, bool *wants_input)
{
    enum qplot_wait_kind kind = QPLOT_WAIT_GONE;
    struct stat input = {0};

    fstat(STDIN_FILENO, &input);
    for (const struct qplot_sealed_thread *thread = supervisor->threads; thread && kind < QPLOT_WAIT_NONE;
         thread = thread->hh.next) {
        if (thread->ended)
            continue;
        struct qplot_wait wait = qplot_wait_of(thread->id);
        *wants_input |= qplot_wait_is_for(&wait, input.st_ino);
        kind = awaits_supervisor(thread->id) ? QPLOT_WAIT_NONE : wait.kind > kind ? wait.kind : kind;
    }
    return kind;
}

static void check_idleness(struct qplot_supervisor *supervisor)
{
    bool wants_input = false, listens = supervisor->idleness.listens && !supervisor->launches;

    if (!listens && !supervisor->rules->timed)
        return;
    enum qplot_wait_kind kind = least_wait(supervisor, &wants_input);
    double period = 1e-6 * check_microseconds(supervisor), *asleep = &supervisor->verdict->seconds.asleep,
           now = qplot_now();
    /* A busy machine makes looks late. One more period allows for the end of the sleep. */
    if (kind > QPLOT_WAIT_GONE && kind < QPLOT_WAIT_NONE)
        *asleep = fmax(*asleep, period) + now - supervisor->last_look;
    supervisor->last_look = now;
    wants_input |= supervisor->rules->nodes.folder != NULL; /* other nodes may be as slow as a typist */
    if (listens && qplot_idleness_note(&supervisor->idleness, period, kind, wants_input))
        stop_for_want_of_clients(supervisor);
}

/* Others need that file system too, and it may be made of memory. */
static bool is_nearly_full(const char *folder, uint64_t *most_free_blocks)
{
    struct statvfs system;

    if (!folder || statvfs(folder, &system) != 0)
        return false;
    if (system.f_bavail > *most_free_blocks)
        *most_free_blocks = system.f_bavail;
    return system.f_bavail < *most_free_blocks / RESERVE_DIVISOR;
}

static void check_room(struct qplot_supervisor *supervisor)
{
    if (is_nearly_full(supervisor->rules->copies, &supervisor->most_free_blocks))
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT,
                              "writes more than %s has room for (TMPDIR sets that place)",
                              supervisor->rules->copies);
    if (supervisor->launches &&
        is_nearly_full(supervisor->rules->nodes.copies, &supervisor->most_shared_blocks))
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT,
                              "writes more than the working directory has room for");
}

static void on_timer(int signal)
{
    (void)signal;
    check_is_due = true;
}

/* End as the command did, unless its last moments call for a verdict. */
static _Noreturn void finish(struct qplot_supervisor *supervisor, int status)
{
    struct rusage usage;

    getrusage(RUSAGE_CHILDREN, &usage);
    read_clocks(supervisor->verdict, 1, qprof_usage_nanoseconds(&usage));
    check_reads(supervisor);
    if (qplot_idleness_was_in_vain(&supervisor->idleness))
        stop_for_want_of_clients(supervisor);
    if (WIFSIGNALED(status)) {
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

void qplot_supervise(struct qplot_supervisor *supervisor, pid_t command)
{
    const struct timeval interval = {0, check_microseconds(supervisor)};
    const struct itimerval period = {interval, interval};
    const struct sigaction action = {.sa_handler = on_timer};
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN);
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &period, NULL);
    supervisor->last_look = qplot_now();
    qplot_view_recall(&supervisor->view);
    supervisor->idleness.has_had_client =
        supervisor->rules->nodes.folder != NULL; /* from another node, maybe */
    adopt_thread(supervisor, command);
    check_room(supervisor);
    for (;;) {
        int status = 0;
        pid_t id = waitpid(-1, &status, __WALL);
        bool ended = id == command && !WIFSTOPPED(status);

        if (id < 0 && errno != EINTR)
            _exit(EXIT_FAILURE);
        if (ended)
            finish(supervisor, status);
        if (id > 0 && WIFSTOPPED(status))
            handle_stop(supervisor, id, status);
        else if (id > 0)
            adopt_thread(supervisor, id)->ended = true;
        if (check_is_due) {
            check_reads(supervisor);
            check_room(supervisor);
            check_idleness(supervisor);
            check_is_due = false;
        }
    }
}
