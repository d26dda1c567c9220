#include "what_if/guard.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>

#include "base/array.h"
#include "base/syscall.h"
#include "what_if/cpu.h"

enum {
    WATCHDOG_NANOSECONDS = 4000000,
    STACK_BYTES = 1 << 16,
};

/* The watchdog uses the first too, and so takes no other signal from the program. */
static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
static struct sigaction former[QPROF_COUNT_OF(faults)];
static sigjmp_buf way_out;
static volatile long guarded_thread, progress, progress_seen, interruptions;

/* Another thread's fault is the program's own. It recurs, once the program has its handler back. */
static void handle(int number, siginfo_t *info, void *context)
{
    (void)number;
    if (qprof_syscall(SYS_gettid) != guarded_thread)
        return;
    if (info->si_code == SI_TIMER) {
        interruptions += progress == progress_seen && qprof_interrupt_copy(context, false);
        progress_seen = progress;
    } else if (!qprof_interrupt_copy(context, true)) {
        siglongjmp(way_out, 1);
    }
}

static bool start_watchdog(int *timer)
{
    const struct itimerspec times = {{0, WATCHDOG_NANOSECONDS}, {0, WATCHDOG_NANOSECONDS}};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = faults[0]};

    event._sigev_un._tid = (int)guarded_thread;
    return qprof_syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, timer) == 0 &&
           qprof_syscall(SYS_timer_settime, *timer, 0, &times, NULL) == 0;
}

static bool try_work(void (*work)(void))
{
    if (sigsetjmp(way_out, 0))
        return false;
    work();
    return true;
}

bool qprof_guarded(void (*work)(void))
{
    static char stack[STACK_BYTES];
    const struct sigaction action = {.sa_sigaction = handle,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    uint64_t mask = UINT64_MAX, former_mask; /* glibc would leave out the signal of the ticks */
    stack_t former_stack;
    int timer = -1;

    guarded_thread = qprof_syscall(SYS_gettid);
    for (size_t i = 0; i < QPROF_COUNT_OF(faults); i++)
        mask &= ~(UINT64_C(1) << (faults[i] - 1));
    qprof_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &former_mask, sizeof mask);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &former_stack);
    for (size_t i = 0; i < QPROF_COUNT_OF(faults); i++)
        sigaction(faults[i], &action, &former[i]);

    bool whole = start_watchdog(&timer) && try_work(work);

    qprof_syscall(SYS_timer_delete, timer);
    for (size_t i = 0; i < QPROF_COUNT_OF(faults); i++)
        sigaction(faults[i], &former[i], NULL);
    sigaltstack(&former_stack, NULL);
    qprof_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &former_mask, NULL, sizeof mask);
    return whole;
}

struct qprof_disturbances qprof_disturbances(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    long page_faults = usage.ru_minflt + usage.ru_majflt;
    return (struct qprof_disturbances){page_faults,
                                       page_faults + usage.ru_nivcsw + usage.ru_nvcsw + interruptions};
}

void qprof_note_progress(void)
{
    progress++;
}
