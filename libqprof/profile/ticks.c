#include "profile/ticks.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "region/clock.h"

enum {
    /* The signal that glibc reserves for pthread_cancel. A program can neither block it nor handle it, so
     * workers that block "all" signals are still sampled and a program's own SIGPROF is left alone. If
     * glibc later installs its handler, that ignores our ticks, and qplot reports the missing samples. */
    TICK_SIGNAL = 32,
    /* Just off a millisecond, so as not to keep step with the kernel's tick or a program's own timer. */
    PERIOD_NANOSECONDS = 977000,
    HAS_RESTORER = 0x04000000,
};

/* glibc's sigaction refuses the signal, so the system call is made directly. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Unwinders know a signal frame by exactly these instructions. The nop keeps them from looking up the
 * function before. */
void qprof_return_from_signal(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n nop\nqprof_return_from_signal:\n movq $15, %rax\n syscall\n.popsection");

struct thread_clock {
    void *event; /* the mapping that keeps a perf event alive, or NULL */
    bool has_timer;
    int timer;
    uint64_t cpu_nanoseconds; /* at the last tick */
    long page_faults;         /* likewise */
};

static _Thread_local struct thread_clock own __attribute__((tls_model("initial-exec")));
static void (*on_tick)(uint64_t address, uint64_t nanoseconds);
static struct kernel_action previous;

static bool took_page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    long before = own.page_faults;
    own.page_faults = usage.ru_minflt + usage.ru_majflt;
    return own.page_faults != before;
}

/* A tick weighs the CPU time since the last one, so the clock's real rate does not matter. But the event is
 * silent in the kernel, and that time must not fall to whatever runs next. So the timer, which fires as a
 * system call returns, reports long calls; page faults count for the code that is taking them; and the rest
 * is left unplaced. */
static void weigh_tick(bool from_timer, const greg_t *registers)
{
    bool after_system_call = registers[REG_RCX] == registers[REG_RIP];
    if (from_timer && own.event && !after_system_call)
        return;
    uint64_t now = qprof_nanoseconds(CLOCK_THREAD_CPUTIME_ID), elapsed = now - own.cpu_nanoseconds;
    own.cpu_nanoseconds = now;
    if (own.event && !took_page_faults() && !from_timer && elapsed > PERIOD_NANOSECONDS * 3 / 2) {
        on_tick(0, elapsed - PERIOD_NANOSECONDS);
        elapsed = PERIOD_NANOSECONDS;
    }
    on_tick(registers[REG_RIP], elapsed);
}

static void handle_signal(int number, siginfo_t *info, void *context)
{
    int saved = errno;
    if (info->si_code != SI_TKILL) {
        if (own.event || own.has_timer)
            weigh_tick(info->si_code == SI_TIMER, ((ucontext_t *)context)->uc_mcontext.gregs);
    } else if (previous.flags & SA_SIGINFO) { /* before 2.34, glibc installs its handler at start-up */
        previous.handler(number, info, context);
    }
    errno = saved;
}

int qprof_ticks_handle(void (*tick)(uint64_t address, uint64_t nanoseconds))
{
    on_tick = tick;
    struct kernel_action action = {handle_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | HAS_RESTORER,
                                   qprof_return_from_signal, 0};
    return syscall(SYS_rt_sigaction, TICK_SIGNAL, &action, &previous, sizeof action.mask) ? -errno : 0;
}

/* The kernel's software task clock ticks on time. Only a mapping holds the event, so it takes none of the
 * program's descriptors and passes to neither a forked child nor a new program. */
static void *start_event(pid_t thread)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = PERIOD_NANOSECONDS,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int event = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        return NULL;
    struct f_owner_ex owner = {F_OWNER_TID, thread};
    void *mapping = MAP_FAILED;
    if (!fcntl(event, F_SETOWN_EX, &owner) && !fcntl(event, F_SETSIG, TICK_SIGNAL) &&
        !fcntl(event, F_SETFL, O_ASYNC))
        mapping = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, event, 0);
    close(event);
    return mapping == MAP_FAILED ? NULL : mapping;
}

/* A CPU timer needs no permission, but fires only at the kernel's tick: 100 to 1,000 times a second. */
static bool start_timer(pid_t thread, int *timer)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    event._sigev_un._tid = thread;
    if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, timer))
        return false;
    struct itimerspec times = {{0, PERIOD_NANOSECONDS}, {0, PERIOD_NANOSECONDS}};
    syscall(SYS_timer_settime, *timer, 0, &times, NULL);
    return true;
}

void qprof_ticks_start(void)
{
    pid_t thread = syscall(SYS_gettid);
    own = (struct thread_clock){.cpu_nanoseconds = qprof_nanoseconds(CLOCK_THREAD_CPUTIME_ID)};
    own.event = start_event(thread);
    own.has_timer = start_timer(thread, &own.timer);
}

void qprof_ticks_stop(void)
{
    if (own.event)
        munmap(own.event, getpagesize());
    if (own.has_timer)
        syscall(SYS_timer_delete, own.timer);
    own = (struct thread_clock){0};
}
