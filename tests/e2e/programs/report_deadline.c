/* A fixed amount of work, and two loops that run until a deadline and so do less when they are traced. */
#include <qprof.h>
#include <time.h>

enum {
    N = 10000
};

double sums[N];

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

__attribute__((noinline)) static void sweep(void)
{
    for (int i = 0; i < N; i++)
        sums[i] += 1;
}

int main(void)
{
    QPROF_BEGIN("fixed");
    sweep();
    QPROF_END("fixed");

    double deadline = now() + 0.05;
    do {
        QPROF_BEGIN("step");
        sweep();
        QPROF_END("step");
    } while (now() < deadline);

    QPROF_BEGIN("one call");
    deadline = now() + 0.05;
    for (int sweeps = 0; now() < deadline || sweeps < 100; sweeps++)
        sweep();
    QPROF_END("one call");
    return 0;
}
