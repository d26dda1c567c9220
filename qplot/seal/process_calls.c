/* The system calls that reach other processes. */
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/array.h"
#include "base/proc.h"
#include "qplot/seal/supervisor.h"

enum {
    NONE = -1
};

/* Calls that may be aimed at the command's own processes only. Both fields are numbers of arguments. */
static const struct aimed_call {
    long number;
    int target, signal;
} aimed_calls[] = {
    {SCMP_SYS(kill), 0, 1},
    {SCMP_SYS(tkill), 0, 1},
    {SCMP_SYS(tgkill), 1, 2},
    {SCMP_SYS(rt_sigqueueinfo), 0, 1},
    {SCMP_SYS(rt_tgsigqueueinfo), 1, 2},
    {SCMP_SYS(sched_setaffinity), 0, NONE},
    {SCMP_SYS(sched_setparam), 0, NONE},
    {SCMP_SYS(sched_setscheduler), 0, NONE},
    {SCMP_SYS(sched_setattr), 0, NONE},
    {SCMP_SYS(prlimit64), 0, NONE},
    {SCMP_SYS(process_vm_writev), 0, NONE},
    {SCMP_SYS(move_pages), 0, NONE},
    {SCMP_SYS(migrate_pages), 0, NONE},
};

/* What the user is told of the calls that only launchers may make. */
static const struct {
    long number;
    const char *reason;
} refused_calls[] = {
    {SCMP_SYS(clone), "starts another process"},
    {SCMP_SYS(fork), "starts another process"},
    {SCMP_SYS(socket), "opens a socket"},
    {SCMP_SYS(socketpair), "opens a socket"},
};

/* Ranks that srun starts have a guard each. */
static bool is_in_same_pass(const struct qplot_supervisor *supervisor, pid_t process)
{
    size_t size = 0;
    char *variables = supervisor->rules->nodes.folder ? qprof_proc_file(process, "environ", &size) : NULL;
    const char *folder = getenv("QPROF_PASS_DIR");
    bool is_in = variables && folder && memmem(variables, size, folder, strlen(folder) + 1) &&
                 qprof_number_in(QPROF_PROC("%d/status", process), "\nTracerPid:", 0);

    free(variables);
    return is_in;
}

static void check_aim(struct qplot_supervisor *supervisor, const struct aimed_call *kind,
                      struct qplot_call *call)
{
    pid_t target = (pid_t)call->argument[kind->target]; /* a negative one is the group that it leads */
    bool signals = kind->signal != NONE;

    if (target == 0 || (target != -1 && qplot_supervisor_owns(supervisor, abs(target))))
        return;
    if (signals ? (int)call->argument[kind->signal] == 0 : is_in_same_pass(supervisor, target))
        return;
    if (!supervisor->rules->earlier_run && kill(target, 0) != 0 && errno == ESRCH)
        qplot_call_answer(call, -ESRCH);
    else
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT, "%s another process",
                              signals ? "signals" : "changes");
}

static bool sets_core_limit(const struct qplot_call *call)
{
    return (call->number == SCMP_SYS(setrlimit) && (int)call->argument[0] == RLIMIT_CORE) ||
           (call->number == SCMP_SYS(prlimit64) && (int)call->argument[1] == RLIMIT_CORE);
}

static bool is_first_process(pid_t thread)
{
    long parent = qprof_ancestry_of(thread).parent;
    return !parent || parent == getpid();
}

/* A replayed program may run commands, as system() and popen() do, and they are sealed as it is. A copy of
 * itself is another matter: that may do a region's work, which would go uncounted. */
static bool starts_command(const struct qplot_call *call)
{
    const uint64_t ordinary = CSIGNAL | CLONE_VM | CLONE_VFORK | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;

    if (call->number == SCMP_SYS(clone) && !(call->argument[0] & ~ordinary))
        return (call->argument[0] & CLONE_VFORK) || !is_first_process(call->thread);
    return call->number == SCMP_SYS(vfork) ||
           (call->number == SCMP_SYS(fork) && !is_first_process(call->thread));
}

bool qplot_serve_process_call(struct qplot_supervisor *supervisor, struct qplot_call *call)
{
    if (sets_core_limit(call) || call->number == SCMP_SYS(setpriority) ||
        call->number == SCMP_SYS(ioprio_set)) {
        qplot_call_answer(call, 0);
        return true;
    }
    if (call->number == SCMP_SYS(setrlimit) || starts_command(call))
        return true;
    for (size_t i = 0; i < QPROF_COUNT_OF(aimed_calls); i++) {
        if (aimed_calls[i].number == call->number) {
            check_aim(supervisor, &aimed_calls[i], call);
            return true;
        }
    }
    for (size_t i = 0; supervisor->rules->earlier_run && i < QPROF_COUNT_OF(refused_calls); i++)
        if (refused_calls[i].number == call->number)
            qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT, "%s", refused_calls[i].reason);
    return false;
}
