/* Threads and child processes, and the ways in which they wait and end. */
#include <pthread.h>
#include <qprof.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenarios.h"

#ifdef __x86_64__
#include <asm/prctl.h>
#define PAUSE "pause"
#else
#define PAUSE "yield"

/* For a CPU or a kernel with no SME. */
static void skip_instruction(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    ((ucontext_t *)context)->uc_mcontext.pc += 4;
}
#endif

enum {
    FLOPS = 1000
};

static void *work(void *result)
{
    add_up(FLOPS);
    return result;
}

static void many_threads(void)
{
    pthread_t threads[8];

    QPROF_BEGIN("work");
    for (int round = 0; round < 25; round++) {
        for (int i = 0; i < 8; i++)
            pthread_create(&threads[i], NULL, work, NULL);
        for (int i = 0; i < 8; i++)
            pthread_join(threads[i], NULL);
    }
    QPROF_END("work");
    fprintf(stderr, "%d\n", 25 * 8 * FLOPS);
}

static atomic_int started;

static void clean_up(void *unused)
{
    printf("cleaned up %p\n", work(unused));
}

static void *wait_for_cancel(void *spins)
{
    pthread_cleanup_push(clean_up, NULL);
    pthread_setcanceltype(spins ? PTHREAD_CANCEL_ASYNCHRONOUS : PTHREAD_CANCEL_DEFERRED, NULL);
    for (started = true; started;)
        if (!spins)
            pause();
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancellation(void)
{
    QPROF_BEGIN("work");
    for (uintptr_t spins = 0; spins < 2; spins++) {
        pthread_t thread;
        void *result;
        started = false;
        pthread_create(&thread, NULL, wait_for_cancel, (void *)spins);
        while (!started)
            usleep(1000);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        printf("%d\n", result == PTHREAD_CANCELED);
    }
    QPROF_END("work");
    fprintf(stderr, "%d\n", 2 * FLOPS);
}

static void *outlive_main(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    QPROF_BEGIN("work");
    printf("%g\n", add_up(FLOPS));
    QPROF_END("work");
    return NULL;
}

static void main_ends_first(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, outlive_main, (void *)pthread_self());
    pthread_exit(NULL);
}

static atomic_long turn;

/* It never sleeps or pauses, so only being asked makes it publish its work. */
static void *work_on_demand(void *unused)
{
    static double values[FLOPS];

    for (long round = 0; round < 20; round++) {
        while (turn != 2 * round + 1)
            continue;
        for (int i = 0; i < FLOPS; i++)
            values[i] += 1;
        turn++;
    }
    while (turn)
        continue;
    return values[0] > 0 ? unused : NULL;
}

static void busy_worker(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, work_on_demand, NULL);
    for (long round = 0; round < 20; round++) {
        const char *name = round % 2 ? "work" : "other";
        QPROF_BEGIN(name);
        for (turn++; turn != 2 * round + 2;)
            sched_yield();
        QPROF_END(name);
    }
    fprintf(stderr, "%d\n", 10 * FLOPS);
}

static void *release_later(void *unused)
{
    usleep(50000);
    started = true;
    return unused;
}

static void spin_wait(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, release_later, NULL);
    QPROF_BEGIN("work");
    for (volatile long spins = 0; !started; spins++)
        __asm__ volatile(PAUSE);
    QPROF_END("work");
}

static void barrier_wait(void)
{
    for (int round = 0; round < 2; round++) { /* the first makes the pool */
        QPROF_BEGIN(round ? "work" : "other");
#pragma omp parallel for num_threads(2) schedule(static)
        for (int i = 0; i < 2; i++) {
            usleep(i ? 0 : 50000);
            add_up(10);
        }
        QPROF_END(round ? "work" : "other");
    }
    fprintf(stderr, "20\n");
}

static int status_of(pid_t child)
{
    int status;

    waitpid(child, &status, 0);
    return WEXITSTATUS(status);
}

static void children(void)
{
    char *command[] = {"env", "-i", "sh", "-c", "exit 5", NULL};
    pthread_t thread;
    pid_t child;

    unsetenv("LD_PRELOAD");
    pthread_create(&thread, NULL, wait_for_cancel, NULL);
    QPROF_BEGIN("work");
    if ((child = fork()) == 0)
        _exit((int)add_up(3));
    printf("%d\n", status_of(child));
    if ((child = vfork()) == 0) // NOLINT(clang-analyzer-security.insecureAPI.vfork): programs do use it
        _exit(4);
    printf("%d\n", status_of(child));
    posix_spawnp(&child, command[0], NULL, NULL, command, environ);
    printf("%d %d\n", status_of(child), WEXITSTATUS(system("exit 6")));
    add_up(FLOPS);
    QPROF_END("work");
    fprintf(stderr, "%d\n", FLOPS);
}

static void only_markers(void)
{
    QPROF_BEGIN("work");
    QPROF_BEGIN("inner");
    QPROF_ITERATIONS(1);
    QPROF_END("inner");
    QPROF_END("work");
    puts("done");
}

static void unfollowed(void)
{
    static long block[] = {42};
    long value;

    QPROF_BEGIN("work");
#ifdef __x86_64__
    syscall(SYS_arch_prctl, ARCH_SET_GS, block);
    __asm__ volatile("mov %%gs:0, %0" : "=r"(value));
#else
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = skip_instruction, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile(
        "mov x18, 40; mov x16, 2; .inst 0xd503457f; .inst 0xd503447f; add %0, x18, x16" /* SME on, and off */
        : "=r"(value)
        : "m"(block)
        : "x16", "x18");
#endif
    printf("%ld %g\n", value, add_up(FLOPS));
    QPROF_END("work");
}

SCENARIOS(SCENARIO(many_threads), SCENARIO(cancellation), SCENARIO(main_ends_first), SCENARIO(busy_worker),
          SCENARIO(spin_wait), SCENARIO(barrier_wait), SCENARIO(children), SCENARIO(only_markers),
          SCENARIO(unfollowed))
