/* Call paths with known flops. axpy() does 2 for each element, and chain() 2 for each step. */
#include <math.h>
#include <pthread.h>
#include <qprof.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "apart.h"

enum {
    N = 4096
};

static double x[N], y[N];
static volatile double sink;
static jmp_buf escape;

APART static void axpy(int count)
{
    for (int i = 0; i < count; i++)
        y[i] += 0.5 * x[i];
}

APART static double chain(long steps)
{
    double value = sink;
    while (steps--)
        value = value * 0.5 + 1;
    return value;
}

static inline __attribute__((always_inline)) void smooth(void)
{
    for (int i = 0; i < N; i++)
        x[i] = x[i] * 0.25;
    axpy(N / 2);
}

APART static void set_up(void)
{
    axpy(N); /* a tail call */
}

APART static void solve(void)
{
    for (int step = 0; step < 100; step++) { /* @step */
        smooth();
        for (volatile int i = 0; i < 3; i++) /* @inner */
            axpy(N);
    }
    sink = 0;
}

APART static void short_left(void)
{
    sink = chain(3);
}

APART static void short_right(void)
{
    sink = chain(5);
}

APART static void halve(int depth)
{
    if (depth == 0) {
        axpy(100);
        return;
    }
    halve(depth - 1);
    halve(depth - 1);
    sink = 0;
}

APART static void jump_out(void)
{
    axpy(1000);
    longjmp(escape, 1);
}

static void handler(int number)
{
    (void)number;
}

APART static void interrupted(void)
{
    raise(SIGUSR1);
    if (vfork() == 0) // NOLINT(clang-analyzer-security.insecureAPI.vfork): it returns twice on one stack
        _exit(0);
    axpy(3000);
    sink = 0;
}

APART static void team(long steps)
{
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < 3; i++)
        sink = chain(steps);
    sink = 0;
}

APART static void small_team(void)
{
    team(10000);
    sink = 0;
}

APART static void large_team(void)
{
    team(30000);
    sink = 0;
}

static void count_work(void)
{
    static void (*volatile callers[])(void) = {short_left, short_right};

    QPROF_BEGIN("start");
    for (int i = 0; i < 50; i++)
        set_up();
    QPROF_END("start");
    QPROF_BEGIN("solver");
    solve();
    QPROF_BEGIN("recursion");
    halve(10);
    QPROF_END("recursion");
    QPROF_END("solver");
    for (int i = 0; i < 200000; i++)
        callers[i % 2]();
    signal(SIGUSR1, handler);
    for (volatile int i = 0; i < 20; i++) {
        if (!setjmp(escape))
            jump_out();
        interrupted();
        small_team();
        large_team();
    }
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Both callers run the same instructions here, but one of them waits for memory. */
APART static unsigned walk(const unsigned *table, unsigned mask)
{
    unsigned at = 1;
    for (unsigned i = 0; i < 3000000; i++)
        at = table[(at * 1664525 + i * 1013904223) & mask];
    return at;
}

static unsigned table[1 << 23];

APART static void near(void)
{
    sink = walk(table, 255);
}

APART static void far(void)
{
    sink = walk(table, (1 << 23) - 1);
}

static void take_time(void)
{
    for (unsigned i = 0; i < 1 << 23; i++)
        table[i] = i * 2654435761U >> 7;
    double start = cpu_seconds();
    near();
    double middle = cpu_seconds();
    far();
    fprintf(stderr, "took %g %g\n", middle - start, cpu_seconds() - middle);
    usleep(200000);
}

int main(int count, char **words)
{
    (void)words;
    if (count > 1)
        take_time();
    else
        count_work();
    return 0;
}
