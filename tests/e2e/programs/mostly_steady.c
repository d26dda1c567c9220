/* A region whose flops are the same in every run, though a loop in it runs until a deadline. */
#include <qprof.h>
#include <time.h>

volatile double sink = 1;

__attribute__((noinline)) static void solve(void)
{
    double x = sink;

    for (long i = 0; i < 50000000; i++)
        x = x * 0.999 + 0.5;
    sink = x;
}

__attribute__((noinline)) static unsigned polish(unsigned hash)
{
    for (unsigned i = 0; i < 100000; i++)
        hash = hash * 33 ^ i;
    return hash;
}

int main(void)
{
    unsigned hash = 0;

    QPROF_BEGIN("work");
    solve();
    for (clock_t deadline = clock() + CLOCKS_PER_SEC / 20; clock() < deadline;)
        hash = polish(hash);
    QPROF_END("work");
    sink = hash;
    return 0;
}
