/* The costs of two threads working together. On a busy machine they seldom run at once, but whenever they do,
 * short batches come by the hundred and outnumber those that waited for a core. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "qplot/ceilings/costs.h"
#include "qplot/ceilings/team.h"
#include "qplot/support/process.h"

#define MOST_SECONDS 0.15 /* for each cost */

enum {
    BATCHES = 1001,
    ROUND_TRIPS = 16, /* of a line, in a batch */
    CHILD_SECONDS = 3,
};

struct samples {
    double started, last;
    double times[BATCHES];
    size_t count;
};

static void begin(struct samples *samples)
{
    samples->count = 0;
    samples->started = samples->last = qplot_now();
}

/* Note that a batch has ended. Returns whether another is wanted. */
static bool add_batch(struct samples *samples)
{
    double now = qplot_now();

    samples->times[samples->count++] = now - samples->last;
    samples->last = now;
    return samples->count < BATCHES && now - samples->started < MOST_SECONDS;
}

/* 0 unless most batches ran with both threads on their cores. */
static double nanoseconds(struct samples *samples)
{
    return samples->count > BATCHES / 4 ? 1e9 * qplot_middle_time(samples->times, samples->count) : 0;
}

struct exchange {
    _Alignas(QPROF_LINE_BYTES << QPROF_MOST_LINE_DOUBLINGS)
        atomic_uint turn; /* the thread that writes next, or 2 at the end */
    _Alignas(QPROF_LINE_BYTES << QPROF_MOST_LINE_DOUBLINGS) struct samples samples;
};

/* Returns false if the other thread is not back by the deadline. */
static bool round_trips(struct exchange *exchange)
{
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        atomic_store_explicit(&exchange->turn, 1, memory_order_release);
        for (unsigned spins = 1; exchange->turn; spins++)
            if (spins % 65536 == 0 && qplot_now() - exchange->samples.started > MOST_SECONDS)
                return false;
    }
    return true;
}

static void pass_line(struct qplot_member *member, unsigned index, void *data)
{
    struct exchange *exchange = data;

    (void)member;
    if (index) {
        for (unsigned turn; (turn = exchange->turn) != 2;)
            if (turn)
                atomic_compare_exchange_strong(&exchange->turn, &turn, 0);
        return;
    }
    for (begin(&exchange->samples); round_trips(exchange) && add_batch(&exchange->samples);)
        continue;
    exchange->turn = 2;
}

/* GNU's OpenMP run-time, called as compiled code calls it. */
struct openmp {
    void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);
    void (*barrier)(void);
    int (*thread_number)(void);
    hwloc_topology_t topology;
    const hwloc_obj_t *cores;
    struct samples samples;
    atomic_size_t barriers; /* after so many the threads leave; 0 until that is decided */
};

static void pin(void *data)
{
    const struct openmp *openmp = data;

    hwloc_set_cpubind(openmp->topology, openmp->cores[openmp->thread_number()]->cpuset, HWLOC_CPUBIND_THREAD);
}

static void do_nothing(void *data)
{
    (void)data;
}

static void meet(void *data)
{
    struct openmp *openmp = data;
    bool leads = !openmp->thread_number();

    for (size_t met = 1;; met++) {
        openmp->barrier();
        if (met == openmp->barriers)
            return;
        if (leads && !add_batch(&openmp->samples))
            openmp->barriers = met + 1;
    }
}

static void time_openmp(struct openmp *openmp, double result[2])
{
    void *library = clearenv() ? NULL : dlopen("libgomp.so.1", RTLD_NOW);

    if (!library)
        return;
    *(void **)&openmp->parallel = dlsym(library, "GOMP_parallel");
    *(void **)&openmp->barrier = dlsym(library, "GOMP_barrier");
    *(void **)&openmp->thread_number = dlsym(library, "omp_get_thread_num");
    if (!openmp->parallel || !openmp->barrier || !openmp->thread_number)
        return;
    openmp->parallel(pin, openmp, 2, 0);
    begin(&openmp->samples);
    do
        openmp->parallel(do_nothing, NULL, 2, 0);
    while (add_batch(&openmp->samples));
    result[0] = nanoseconds(&openmp->samples);
    begin(&openmp->samples);
    openmp->parallel(meet, openmp, 2, 0);
    result[1] = nanoseconds(&openmp->samples);
}

/* In a child, as the run-time obeys the environment, keeps its threads, and exits if it cannot start them. */
static void measure_openmp(hwloc_topology_t topology, const hwloc_obj_t *cores, double *cost)
{
    const size_t size = 2 * sizeof(double);
    double *result = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (result == MAP_FAILED)
        return;
    pid_t child = fork();
    if (!child) {
        alarm(CHILD_SECONDS);
        qplot_close_descriptors(STDOUT_FILENO);
        time_openmp(&(struct openmp){.topology = topology, .cores = cores}, result);
        _exit(0);
    }
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    cost[QPROF_COST_FORK_JOIN] = result[0];
    cost[QPROF_COST_BARRIER] = result[1];
    munmap(result, size);
}

void qplot_measure_shared_costs(hwloc_topology_t topology, const hwloc_obj_t cores[2],
                                double cost[QPROF_COST_COUNT])
{
    struct exchange exchange = {0};

    qplot_team_run(topology, cores, 2, pass_line, &exchange, NULL);
    cost[QPROF_COST_LINE_TRANSFER] = nanoseconds(&exchange.samples) / (2 * ROUND_TRIPS);
    measure_openmp(topology, cores, cost);
}
