#include "qplot/seal/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "qplot/support/memory.h"

/* Calls that affect only the caller, given that the supervisor vets every descriptor that it gets. */
static const char own_calls[] =
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range "
    "dup dup2 dup3 pipe pipe2 fstat fstatfs fgetxattr flistxattr fadvise64 readahead fallocate "
    "sendfile splice tee vmsplice copy_file_range fchdir getcwd umask memfd_create "
    "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 "
    "eventfd eventfd2 signalfd signalfd4 timerfd_create timerfd_settime timerfd_gettime "
    "io_setup io_destroy io_submit io_cancel io_getevents io_pgetevents "
    "brk munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall munlockall membarrier "
    "mbind get_mempolicy set_mempolicy pkey_alloc pkey_free pkey_mprotect process_vm_readv "
    "futex futex_waitv set_robust_list get_robust_list set_tid_address rseq arch_prctl prctl personality "
    "rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack "
    "restart_syscall pause alarm getitimer setitimer nanosleep clock_nanosleep "
    "timer_create timer_settime timer_gettime timer_getoverrun timer_delete "
    "clock_gettime clock_getres gettimeofday time times getrusage getrlimit getrandom sysinfo uname getcpu "
    "getpid gettid getppid getpgrp getpgid getsid getuid geteuid getresuid getgid getegid getresgid "
    "getgroups capget getpriority ioprio_get sched_yield sched_getaffinity sched_getparam "
    "sched_getscheduler sched_getattr sched_get_priority_max sched_get_priority_min sched_rr_get_interval "
    "seccomp kcmp perf_event_open wait4 waitid exit exit_group";

static const char launcher_calls[] =
    "fork vfork setpgid setsid setuid setgid setreuid setregid setresuid setresgid setgroups "
    "socketpair shutdown getsockopt inotify_init inotify_init1 inotify_rm_watch "
    "shmdt mq_timedreceive mq_notify mq_getsetattr";

/* Nothing that is written needs to last. */
static const char needless_calls[] = "fsync fdatasync sync syncfs sync_file_range";

/* Calls that their users can do without. Seccomp cannot see the flags of clone3, so libc must use clone. */
static const char absent_calls[] = "clone3 name_to_handle_at userfaultfd getdents";

#define EQUALS(argument, value)                                                                              \
    {                                                                                                        \
        argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value                                                      \
    }
#define HAS(argument, flag)                                                                                  \
    {                                                                                                        \
        argument, SCMP_CMP_MASKED_EQ, flag, flag                                                             \
    }
#define CLONE_ESCAPES                                                                                        \
    (CLONE_UNTRACED | CLONE_PARENT | CLONE_NEWNS | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC)

/* Calls that are harmless with certain arguments. */
static const struct {
    int call;
    bool launchers_only;
    struct scmp_arg_cmp condition;
} conditional_calls[] = {
    {SCMP_SYS(clone), false, {0, SCMP_CMP_MASKED_EQ, CLONE_ESCAPES | CLONE_THREAD, CLONE_THREAD}},
    {SCMP_SYS(clone), true, {0, SCMP_CMP_MASKED_EQ, CLONE_ESCAPES | CLONE_THREAD, 0}},
    {SCMP_SYS(mmap), false, HAS(3, MAP_ANONYMOUS)},
    {SCMP_SYS(newfstatat), false, HAS(3, AT_EMPTY_PATH)},
    {SCMP_SYS(statx), false, HAS(2, AT_EMPTY_PATH)},
    {SCMP_SYS(prlimit64), false, {2, SCMP_CMP_EQ, 0, 0}},
    {SCMP_SYS(sched_setaffinity), false, EQUALS(0, 0)},
    {SCMP_SYS(move_pages), false, EQUALS(0, 0)},
    {SCMP_SYS(ioctl), false, EQUALS(1, TCGETS)},
    {SCMP_SYS(fcntl), false, EQUALS(1, F_DUPFD)},
    {SCMP_SYS(fcntl), false, EQUALS(1, F_DUPFD_CLOEXEC)},
    {SCMP_SYS(fcntl), false, EQUALS(1, F_GETFD)},
    {SCMP_SYS(fcntl), false, EQUALS(1, F_SETFD)},
    {SCMP_SYS(fcntl), false, EQUALS(1, F_GETFL)},
    {SCMP_SYS(fcntl), false, EQUALS(1, F_SETFL)},
};

/* Calls that are harmless when their first argument is the calling process. */
static const int calls_on_self[] = {SCMP_SYS(tgkill), SCMP_SYS(rt_tgsigqueueinfo), SCMP_SYS(kill)};

/* A name that this libseccomp does not know is left to the supervisor. */
static int add_rules(scmp_filter_ctx filter, uint32_t action, const char *names)
{
    char *copy = qplot_checked(strdup(names)), *rest = copy;
    int code = 0;

    for (const char *name; code == 0 && (name = strsep(&rest, " "));) {
        int call = seccomp_syscall_resolve_name(name);
        if (call >= 0)
            code = seccomp_rule_add(filter, action, call, 0);
    }
    free(copy);
    return code;
}

static int build(scmp_filter_ctx filter, bool for_launchers)
{
    const struct scmp_arg_cmp self = EQUALS(0, (scmp_datum_t)getpid());
    int code = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);

    code = code ? code : seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
    /* Otherwise older kernels turn off speculative store bypass, which slows the tracer. */
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
    code = code ? code : add_rules(filter, SCMP_ACT_ALLOW, own_calls);
    code = code ? code : add_rules(filter, SCMP_ACT_ERRNO(0), needless_calls);
    code = code ? code : add_rules(filter, SCMP_ACT_ERRNO(ENOSYS), absent_calls);
    if (for_launchers)
        code = code ? code : add_rules(filter, SCMP_ACT_ALLOW, launcher_calls);
    for (size_t i = 0; code == 0 && i < QPROF_COUNT_OF(conditional_calls); i++)
        if (for_launchers || !conditional_calls[i].launchers_only)
            code = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, conditional_calls[i].call, 1,
                                          &conditional_calls[i].condition);
    for (size_t i = 0; code == 0 && i < QPROF_COUNT_OF(calls_on_self); i++)
        code = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, calls_on_self[i], 1, &self);
    return code;
}

int qplot_filter_load(bool for_launchers)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_TRACE(0));
    if (!filter)
        return -ENOSYS;

    int code = build(filter, for_launchers);
    code = code ? code : seccomp_load(filter);
    seccomp_release(filter);
    return code;
}
