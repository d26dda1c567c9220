/* Four threads read an array that they share, or one each, with markers outside and inside the team. */
#include <omp.h>
#include <qprof.h>
#include <string.h>

enum {
    THREADS = 4,
    WORDS = (2 << 20) / sizeof(long),
    CALLS = 6,
};

static volatile long data[THREADS][WORDS];

__attribute__((noinline)) static void read_array(int number)
{
    for (long i = 0; i < WORDS; i++)
        (void)data[number][i];
}

static void in_team(const char *outside, const char *inside, int arrays)
{
    for (int call = 0; call < CALLS; call++) {
        QPROF_BEGIN(outside);
#pragma omp parallel num_threads(THREADS)
        {
            QPROF_BEGIN(inside);
            read_array(omp_get_thread_num() % arrays);
            QPROF_END(inside);
        }
        QPROF_END(outside);
    }
}

/* Each thread in turn warms up, resets and calls again. */
static void reset_in_turn(void)
{
#pragma omp parallel for ordered num_threads(THREADS) schedule(static, 1)
    for (int thread = 0; thread < THREADS; thread++) {
#pragma omp ordered
        for (int call = 0; call < 2; call++) {
            qprof_reset("reset");
            QPROF_BEGIN("reset");
            read_array(0);
            QPROF_END("reset");
        }
    }
}

static void nested_and_overlapping(void)
{
    QPROF_BEGIN("outer");
    for (int call = 0; call < CALLS; call++) {
        QPROF_BEGIN("inner");
        read_array(call % 2);
        QPROF_END("inner");
    }
    QPROF_BEGIN("overlapping");
    read_array(2);
    QPROF_END("outer");
    read_array(3);
    read_array(2);
    QPROF_END("overlapping");
}

int main(void)
{
    memset((void *)data, 1, sizeof data);
    in_team("shared outside", "shared inside", 1);
    in_team("pairs outside", "pairs inside", 2);
    in_team("private outside", "private inside", THREADS);
#ifndef QPROF_DISABLE
    reset_in_turn();
#endif
    nested_and_overlapping();
}
