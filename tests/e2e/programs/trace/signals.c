/* Signals of every kind. Each scenario prints what a correct kernel would make it print. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fenv.h>
#include <pthread.h>
#include <qprof.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenarios.h"

enum {
    N = 4096,
    PAGE = 4096
};

static volatile sig_atomic_t calls, foreign_addresses;
static sigjmp_buf escape;

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags}, NULL);
}

static void set_timer(long microseconds, bool repeats)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, repeats ? microseconds : 0}, {0, microseconds}}, NULL);
}

#ifdef __x86_64__
static void *pc_of(void *context)
{
    return (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

static void skip_instruction(int number, siginfo_t *info, void *context)
{
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;

    printf("%d %d %lld %lld\n", number, info->si_addr == (void *)saved[REG_RIP], saved[REG_R10],
           saved[REG_R11]);
    saved[REG_RIP] += number == SIGTRAP ? 0 : 2;
    saved[REG_R11] += 100;
}

static void changed_context(void)
{
    long result;

    handle(SIGILL, skip_instruction, 0);
    handle(SIGFPE, skip_instruction, 0);
    handle(SIGTRAP, skip_instruction, 0);
    __asm__ volatile("mov $10, %%r10d; mov $11, %%r11d; ud2; xor %%ecx, %%ecx; inc %%r10; div %%ecx; int3;"
                     "mov %%r11, %0"
                     : "=r"(result)
                     :
                     : "rax", "rcx", "rdx", "r10", "r11", "memory");
    printf("%ld\n", result);
}

/* As the JVM does at its start. */
static void alignment_flag(void)
{
    for (int i = 0; i < 8; i++) {
        uint64_t flags;
        __asm__ volatile(
            "lea -128(%%rsp), %%rsp; pushf; pushf; btsl $18, (%%rsp); popf; pushf; pop %0; jmp 1f;"
            "1: popf; lea 128(%%rsp), %%rsp"
            : "=r"(flags)
            :
            : "cc", "memory");
        printf("%d\n", (int)(flags >> 18 & 1));
    }
}
#define OWN_SCENARIO SCENARIO(alignment_flag)
#else
static void *pc_of(void *context)
{
    return (void *)((ucontext_t *)context)->uc_mcontext.pc;
}

static void skip_instruction(int number, siginfo_t *info, void *context)
{
    mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;

    printf("%d %d %llx", number, info->si_addr == pc_of(context), saved->pstate >> 28);
    for (int i = 14; i <= 18; i++)
        printf(" %lld", saved->regs[i]++);
    printf("\n");
    saved->pc += 4;
}

/* The tracer's own registers, at home and away from it. */
static void changed_context(void)
{
    long result;

    handle(SIGILL, skip_instruction, 0);
    handle(SIGSEGV, skip_instruction, 0);
    handle(SIGBUS, skip_instruction, 0);
    handle(SIGTRAP, skip_instruction, 0);
    __asm__ volatile("mov x14, 1; mov x15, 2; mov x16, 3; mov x17, 4; mov x18, 5; cmp x14, x15; udf 0;"
                     "add x18, x18, x15; ldr x16, [x18]; brk 0; ldxr x17, [x14]; madd %0, x16, x17, x18"
                     : "=r"(result)
                     :
                     : "x14", "x15", "x16", "x17", "x18", "cc", "memory");
    printf("%ld\n", result);
}

static void spoil_vectors(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    __asm__ volatile(".arch_extension sve\n dup z1.d, 0; pfalse p1.b" : : : "v1");
    mprotect((void *)((uintptr_t)info->si_addr & -PAGE), PAGE, PROT_READ | PROT_WRITE);
}

/* Faults in a loop whose lanes are all active, and whose only counter steps by a register. */
static void scalable_vectors(void)
{
    double *a = mmap(NULL, N * sizeof *a, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), sum;

    handle(SIGSEGV, spoil_vectors, 0);
    QPROF_BEGIN("work");
    __asm__ volatile(".arch_extension sve\n mov x0, 0; cntd x1; fmov z1.d, 1.0; whilelo p1.d, x0, %2;"
                     "1: st1d z1.d, p1, [%1, x0, lsl 3]; fadd z1.d, p1/m, z1.d, 1.0; add x0, x0, x1;"
                     "whilelo p1.d, x0, %2; b.first 1b; ptrue p1.d; fmaxv %d0, p1, z1.d"
                     : "=w"(sum)
                     : "r"(a), "r"(N - 1L)
                     : "x0", "x1", "v1", "cc", "memory");
    QPROF_END("work");
    printf("%g %g %g\n", sum, a[N - 2], a[N - 1]);
    fprintf(stderr, "%d\n", N - 1);
}
#define OWN_SCENARIO SCENARIO(scalable_vectors)
#endif

/* One flop, and it spoils vector registers. */
static void note_call(int number, siginfo_t *info, void *context)
{
    static volatile double spoilt = 1;
    Dl_info place;

    (void)number, (void)info;
    foreign_addresses += !dladdr(pc_of(context), &place) || strstr(place.dli_fname, "qprof-trace");
    spoilt = spoilt + 1;
    calls++;
}

static void storm(void)
{
    static double a[N];
    long rounds = 0;

    handle(SIGALRM, note_call, SA_RESTART);
    QPROF_BEGIN("work");
    set_timer(200, true);
    for (; calls < 200; rounds++)
        for (int i = 0; i < N; i++)
            a[i] += 1;
    set_timer(0, false);
    QPROF_END("work");
    printf("%d %d\n", a[N - 1] == (double)rounds && a[0] == (double)rounds, foreign_addresses);
    fprintf(stderr, "%ld\n", rounds * N + calls);
}

static void unprotect(int number, siginfo_t *info, void *context)
{
    note_call(number, info, context);
    mprotect((void *)((uintptr_t)info->si_addr & -PAGE), PAGE, PROT_READ | PROT_WRITE);
}

static void guard_pages(void)
{
    volatile double *a = mmap(NULL, N * sizeof *a, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    handle(SIGSEGV, unprotect, 0);
    QPROF_BEGIN("work");
    for (int i = 0; i < N; i++) /* affine */
        a[i] = 0.5 * i + a[i];
    mprotect((void *)a, N * sizeof *a, PROT_READ);
    for (int i = 0; i < N; i++)
        a[i * 7 % N] = 0.5 * i + a[i * 7 % N];
    QPROF_END("work");
    printf("%g %d %d\n", a[N - 1], calls, foreign_addresses);
    fprintf(stderr, "%d\n", 4 * N + calls);
}

static void leave(int number, siginfo_t *info, void *context)
{
    stack_t stack;

    (void)context;
    sigaltstack(NULL, &stack);
    printf("%d %d %d\n", number, info->si_code, stack.ss_flags);
    siglongjmp(escape, 1);
}

static int recurse(const volatile char *caller)
{
    volatile char frame[500] = {caller[0]};
    return caller[1] ? 0 : recurse(frame) + frame[2];
}

static void escapes(void)
{
    static char stack[1 << 16], data[16];
    static volatile double zero;

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    handle(SIGSEGV, leave, SA_ONSTACK);
    handle(SIGALRM, leave, SA_RESETHAND);
    handle(SIGFPE, leave, 0);
    if (!sigsetjmp(escape, 1))
        recurse(data);
    if (!sigsetjmp(escape, 1))
        ((void (*)(void))(uintptr_t)data)();
    if (!sigsetjmp(escape, 1))
        for (set_timer(2000, false);;)
            continue;
    printf("%d\n", signal(SIGALRM, SIG_IGN) == SIG_DFL);
    feenableexcept(FE_DIVBYZERO);
    if (!sigsetjmp(escape, 1))
        printf("%g\n", 1 / zero);
}

static int pipe_ends[2];

static void feed_pipe(int number, siginfo_t *info, void *context)
{
    note_call(number, info, context);
    calls += (int)write(pipe_ends[1], "x", 1);
}

static void blocked_calls(void)
{
    sigset_t alarm, none, now;
    char byte;

    printf("%d\n", pipe(pipe_ends));
    handle(SIGALRM, feed_pipe, SA_RESTART);
    set_timer(2000, false);
    printf("%zd\n", read(pipe_ends[0], &byte, 1));
    handle(SIGALRM, note_call, 0);
    set_timer(2000, true);
    printf("%d\n", read(pipe_ends[0], &byte, 1) < 0 && errno == EINTR);

    sigemptyset(&none);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    calls = 0;
    sigsuspend(&none);
    sigprocmask(SIG_BLOCK, NULL, &now);
    printf("%d %d %d %d\n", calls, sigismember(&now, SIGALRM), sigismember(&now, SIGINT), foreign_addresses);
}

static void print_value(int number, siginfo_t *info, void *context)
{
    void *frames[32];
    bool unwinds = false;

    for (int i = backtrace(frames, 32); i-- > 0;)
        unwinds |= frames[i] == pc_of(context) && i > 0;
    printf("%d %d %d\n", number - SIGRTMIN, info->si_value.sival_int, unwinds);
    if (info->si_value.sival_int == 1)
        sigqueue(getpid(), SIGRTMIN + 1, (union sigval){.sival_int = 9});
    printf("done\n");
}

static void queued(void)
{
    sigset_t set;

    handle(SIGRTMIN, print_value, 0);
    handle(SIGRTMIN + 1, print_value, 0);
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &set, NULL);
    for (int i = 0; i < 3; i++)
        sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = i});
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static void crash(void)
{
    static int *volatile nowhere;
    *nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference): that is the point
}

static void wild_jump(void)
{
    static void (*volatile nowhere)(void);
    nowhere(); // NOLINT(clang-analyzer-core.CallAndMessage): that is the point
}

SCENARIOS(SCENARIO(storm), SCENARIO(guard_pages), SCENARIO(changed_context), SCENARIO(escapes),
          SCENARIO(blocked_calls), SCENARIO(queued), OWN_SCENARIO, SCENARIO(crash), SCENARIO(wild_jump),
          SCENARIO(abort))
