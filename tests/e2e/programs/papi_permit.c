/* Before PAPI follows other threads, it tests its permission on a hardware event, so without a PMU it never
 * does. This preloaded library turns that one event into a software one; everything else is real. PAPI has
 * a C library of its own, so the system call itself is caught. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__

static void open_again(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    struct perf_event_attr attr = *(struct perf_event_attr *)registers[REG_RDI];
    (void)number, (void)info;
    if (attr.type == PERF_TYPE_HARDWARE) {
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_DUMMY;
    }
    long result = syscall(SYS_perf_event_open, &attr, registers[REG_RSI], registers[REG_RDX],
                          registers[REG_R10], PERF_FLAG_FD_CLOEXEC);
    registers[REG_RAX] = result < 0 ? -errno : result;
}

/* Only PAPI opens events with no flags. */
__attribute__((constructor)) static void catch_calls(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[4])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = open_again, .sa_flags = SA_SIGINFO}, NULL);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) < 0)
        abort();
}

#endif
