/* The cost of a BEGIN/END pair that counts two events, beside two raw group reads and PAPI's high-level pair.
 * Each contender runs in a process of its own, so that it reads only its own events.
 *
 * usage: event_cost raw|qprof|papi THREADS; with 0 threads, the main thread does the work. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <papi.h>
#include <perfmon/pfmlib.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <qprof.h>

enum {
    EVENTS = 2,
    ROUNDS = 40,
    PAIRS = 500,
    MOST_THREADS = 64,
};

static const char *contender;
static pthread_barrier_t barrier;

/* PAPI turns off all of perf_event, software events too, unless libpfm4 finds a core PMU; and an old libpfm4
 * finds none on a new CPU. So PAPI is shown the kernel's own events as the core's, and no other core. */
pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *info)
{
    pfm_err_t status = ((__typeof__(pfm_get_pmu_info) *)dlsym(RTLD_NEXT, __func__))(pmu, info);
    if (status == PFM_SUCCESS && info->type == PFM_PMU_TYPE_CORE)
        info->is_present = 0;
    if (status == PFM_SUCCESS && pmu == PFM_PMU_PERF_EVENT) {
        info->type = PFM_PMU_TYPE_CORE;
        info->num_cntrs = EVENTS;
    }
    return status;
}

static int open_event(int config, int leader)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = (unsigned)config,
                                   .exclude_kernel = 1,
                                   .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING};
    return (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
}

static void run_pairs(int group)
{
    uint64_t words[5];
    bool uses_papi = strcmp(contender, "papi") == 0;
    for (int i = 0; i < PAIRS; i++) {
        if (group >= 0) {
            for (int marker = 0; marker < 2; marker++)
                if (read(group, words, sizeof words) != sizeof words)
                    exit(1);
        } else if (uses_papi) {
            if (PAPI_hl_region_begin("pair") != PAPI_OK || PAPI_hl_region_end("pair") != PAPI_OK)
                exit(1);
        } else {
            QPROF_BEGIN("pair");
            QPROF_END("pair");
        }
    }
}

/* In CPU time, since there may be more threads than cores. */
static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void *measure(void *result)
{
    double *least = result;
    int group = -1;
    if (strcmp(contender, "raw") == 0) {
        group = open_event(PERF_COUNT_SW_PAGE_FAULTS, -1);
        if (group < 0 || open_event(PERF_COUNT_SW_TASK_CLOCK, group) < 0)
            exit(1);
        usleep(1000); /* a member added to a running group starts at the next switch */
    }
    run_pairs(group);
    pthread_barrier_wait(&barrier);
    *least = 1e18;
    for (int round = 0; round < ROUNDS; round++) {
        double start = nanoseconds();
        run_pairs(group);
        double each = (nanoseconds() - start) / PAIRS;
        *least = each < *least ? each : *least;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[MOST_THREADS];
    double least[MOST_THREADS], sum = 0;
    long count = argc == 3 ? strtol(argv[2], NULL, 10) : -1;
    if (count < 0 || count > MOST_THREADS)
        return 2;
    contender = argv[1];
    pthread_barrier_init(&barrier, NULL, count ? (unsigned)count : 1);
    if (count == 0)
        measure(&sum);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, measure, &least[i]);
    for (long i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        sum += least[i] / (double)count;
    }
    printf("%.0f\n", sum);
    fflush(stdout);
    _exit(0); /* PAPI would now write out every one of its pairs */
}
