/* Markers among threads. Barriers fix the order wherever the expected counts depend on it. */
#include <pthread.h>
#include <unistd.h>

#include "scenario.h"

enum {
    THREADS = 8,
    FLOPS = 1000000,
};

static pthread_barrier_t barrier;

static void meet(void)
{
    pthread_barrier_wait(&barrier);
}

static pthread_t start(void *(*work)(void *))
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, work, NULL) == 0);
    return thread;
}

static void run_team(int size, void *(*work)(void *), void *(*on_main_thread)(void *))
{
    pthread_t threads[THREADS];

    pthread_barrier_init(&barrier, NULL, size + (on_main_thread != NULL));
    for (int i = 0; i < size; i++)
        threads[i] = start(work);
    if (on_main_thread)
        on_main_thread(NULL);
    for (int i = 0; i < size; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&barrier);
}

static void openmp(char **arguments)
{
    long flops = number(arguments[0]);

#pragma omp parallel num_threads(4)
    do_flops(flops);

    flops_in("beside an idle pool", flops);

    QPROF_BEGIN("around");
#pragma omp parallel num_threads(4) default(none) shared(flops)
    {
        do_flops(flops);
        QPROF_ITERATIONS(10);
        QPROF_MODEL(5, 6);
    }
    QPROF_END("around");

    QPROF_BEGIN("outside");
#pragma omp parallel num_threads(4)
    for (int call = 0; call < 3; call++) {
        QPROF_BEGIN("inside");
#pragma omp barrier
        do_flops(flops);
        QPROF_END("inside");
    }
    QPROF_END("outside");

    QPROF_BEGIN("both");
#pragma omp parallel num_threads(4)
    {
        flops_in("both", flops);
        do_flops(flops);
    }
    QPROF_END("both");

#pragma omp parallel num_threads(4)
#pragma omp critical
    {
        QPROF_BEGIN("in turn");
        sleep_milliseconds(10);
        QPROF_END("in turn");
    }
}

static void *work_together(void *unused)
{
    QPROF_BEGIN("together");
    meet();
    do_flops(FLOPS);
    sleep_milliseconds(30);
    meet();
    QPROF_END("together");
    for (int call = 0; call < 500; call++)
        flops_in("often", 10);
    return unused;
}

static void *work_alone(void *unused)
{
    flops_in("one after another", FLOPS);
    return unused;
}

static void *work_unmarked(void *unused)
{
    meet();
    do_flops(FLOPS);
    return unused;
}

static void pthreads(char **arguments)
{
    (void)arguments;
    QPROF_BEGIN("team");
    run_team(THREADS, work_together, NULL);
    QPROF_END("team");
    for (int i = 0; i < 20; i++)
        run_team(1, work_alone, NULL);
    QPROF_BEGIN("come and gone");
    run_team(THREADS, work_unmarked, NULL);
    QPROF_END("come and gone");
}

static void main_as_peer(char **arguments)
{
    (void)arguments;
    run_team(THREADS - 1, work_together, work_together);
}

static void *straddle_both_ends(void *unused)
{
    QPROF_BEGIN("straddled");
    do_flops(1);
    meet(); /* the main thread begins */
    meet();
    do_flops(20);
    QPROF_END("straddled");
    flops_in("straddled", 300);
    QPROF_BEGIN("straddled");
    do_flops(4000);
    meet(); /* the main thread ends */
    meet();
    do_flops(50000);
    QPROF_END("straddled");
    return unused;
}

static void *be_straddled(void *unused)
{
    meet();
    QPROF_BEGIN("straddled");
    meet();
    do_flops(600000);
    meet();
    QPROF_END("straddled");
    meet();
    return unused;
}

static void straddle(char **arguments)
{
    (void)arguments;
    run_team(1, straddle_both_ends, be_straddled);
}

static void *end_the_process(void *unused)
{
    flops_in("worker", 20);
    exit(3);
    return unused;
}

static void exit_from_worker(char **arguments)
{
    (void)arguments;
    flops_in("main", 10);
    QPROF_BEGIN("waiting");
    run_team(1, end_the_process, NULL);
}

static void *leave_open(void *unused)
{
    QPROF_BEGIN("abandoned");
    do_flops(10);
    return unused;
}

static void thread_leaves_open(char **arguments)
{
    (void)arguments;
    run_team(2, leave_open, NULL);
}

static void *mark_for_ever(void *unused)
{
    flops_in("busy", 10);
    meet();
    for (;;)
        flops_in("busy", 10);
    return unused;
}

static void exit_while_marking(char **arguments)
{
    (void)arguments;
    pthread_barrier_init(&barrier, NULL, 4);
    for (int i = 0; i < 3; i++)
        start(mark_for_ever);
    meet();
}

static void main_thread_leaves(char **arguments)
{
    (void)arguments;
    flops_in("main", 10);
    start(work_alone);
    pthread_exit(NULL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"openmp", openmp},
        {"pthreads", pthreads},
        {"main-as-peer", main_as_peer},
        {"straddle", straddle},
        {"exit-from-worker", exit_from_worker},
        {"thread-leaves-open", thread_leaves_open},
        {"exit-while-marking", exit_while_marking},
        {"main-thread-leaves", main_thread_leaves},
    };

    (void)argc;
    return RUN_SCENARIO(scenarios, argv);
}
