/* Prints the nanoseconds of two fenced clock reads, and of a BEGIN/END pair in several settings. Each is
 * the CPU time of the best of many short rounds, so that other jobs and waiting for a core do not count. */
#include <math.h>
#include <pthread.h>
#include <qprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <x86intrin.h>

enum {
    ROUNDS = 40,
    PAIRS = 20000,
    THREADS = 16,
    NAMES = 1000,
};

static char names[NAMES][32];
static pthread_barrier_t barrier;

static double cpu_nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void read_clock_twice(int pair)
{
    volatile unsigned long long ticks;

    (void)pair;
    _mm_lfence();
    ticks = __rdtsc();
    _mm_lfence();
    ticks = __rdtsc() - ticks;
}

static void mark_one_region(int pair)
{
    (void)pair;
    QPROF_BEGIN("one region");
    QPROF_END("one region");
}

static void mark_with_iterations(int pair)
{
    QPROF_BEGIN("with iterations");
    QPROF_ITERATIONS(2 + pair % 2);
    QPROF_END("with iterations");
}

static void mark_many_regions(int pair)
{
    QPROF_BEGIN(names[pair % NAMES]);
    QPROF_END(names[pair % NAMES]);
}

static inline double best_round(void (*body)(int))
{
    double best = INFINITY;

    for (int round = 0; round < ROUNDS; round++) {
        double began = cpu_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        for (int pair = 0; pair < PAIRS; pair++)
            body(pair);
        best = fmin(best, (cpu_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - began) / PAIRS);
    }
    return best;
}

static void *mark_in_team(void *name)
{
    pthread_barrier_wait(&barrier);
    for (int pair = 0; pair < ROUNDS * PAIRS; pair++) {
        QPROF_BEGIN(name);
        QPROF_END(name);
    }
    return NULL;
}

/* The mean, since the best round would be one in which no other thread ran. */
static double team_mean(int distinct_names)
{
    pthread_t threads[THREADS];
    double began = cpu_nanoseconds(CLOCK_PROCESS_CPUTIME_ID);

    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, mark_in_team, names[i % distinct_names]) != 0)
            exit(1);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&barrier);
    return (cpu_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - began) / THREADS / ROUNDS / PAIRS;
}

static void *measure_as_worker(void *nanoseconds)
{
    *(double *)nanoseconds = best_round(mark_one_region);
    return NULL;
}

static double best_on_worker(void)
{
    pthread_t thread;
    double nanoseconds = NAN;

    if (pthread_create(&thread, NULL, measure_as_worker, &nanoseconds) == 0)
        pthread_join(thread, NULL);
    return nanoseconds;
}

int main(void)
{
    for (int i = 0; i < NAMES; i++)
        snprintf(names[i], sizeof names[i], "region %d", i);
    printf("%.1f two fenced rdtsc\n", best_round(read_clock_twice));
    printf("%.1f pair in a serial program\n", best_round(mark_one_region));
    printf("%.1f the same, with QPROF_ITERATIONS\n", best_round(mark_with_iterations));
    printf("%.1f 1,000 names built at run time, in turn\n", best_round(mark_many_regions));
    printf("%.1f on one worker thread\n", best_on_worker());
    printf("%.1f on 16 threads, a region each\n", team_mean(THREADS));
    printf("%.1f on 16 threads, all in one region\n", team_mean(1));
    printf("%.1f on the main thread of a threaded program\n", best_round(mark_one_region));
    return 0;
}
