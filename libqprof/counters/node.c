#include "counters/node.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "counters/backend.h"
#include "report/contention.h"

/* The node's words in a reading, and in a total. All but one are nanoseconds. */
enum {
    NOW = QPROF_WORD_NODE,
    TAKEN,    /* when the snapshot was */
    BUSY,     /* CPU time of everything on the machine */
    OWN_BUSY, /* CPU time of this process */
};
enum {
    LONG_CALLS_TIME = NOW,
    SHORT_CALLS_TIME = TAKEN,
    THREAD_CALLS = OWN_BUSY + 1,
};

enum {
    MILLISECOND = 1000000,
    SHORTEST_CALL = 100 * MILLISECOND, /* the kernel samples CPU time only every few milliseconds */
    SAMPLING_SLACK = 20 * MILLISECOND,
    MOST_SOCKETS = 64,
    ONE_IN = 20,       /* the share allowed to each of: overhead, a stale snapshot, short calls */
    QUIET_ONE_IN = 10, /* other processes' CPU time, as a share of ours */
};

static uint64_t machine_busy_time(void)
{
    struct qprof_cpu_times times = qprof_cpu_times();
    return (uint64_t)((times.programs + times.interrupts) * (1000 * MILLISECOND / sysconf(_SC_CLK_TCK)));
}

static uint64_t childrens_busy_time(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (uint64_t)qprof_usage_nanoseconds(&usage);
}

static void open_groups(struct qprof_node_counters *node, const struct qprof_plan *plan)
{
    for (size_t i = 0; i < plan->group_count; i++) {
        const struct qprof_group *group = &plan->groups[i];
        if (group->kind != QPROF_EVENT_NODE)
            continue;
        int cpus[MOST_SOCKETS], status = 0;
        size_t count = qprof_device_cpus(group->members[0]->device, cpus, MOST_SOCKETS);
        for (size_t each = 0; each < count && status == 0; each++)
            status = qprof_handles_add(&node->groups[i], group,
                                       (struct qprof_target){.reach = QPROF_REACH_CPU, .id = cpus[each]});
        if (status < 0) {
            qprof_handles_close(&node->groups[i]);
            qprof_warn_of_group(group, "every socket", status);
        }
    }
}

/* Dozens of reads, some across sockets, are too slow for every marker, so a recent snapshot stands in. */
static void refresh(struct qprof_node_counters *node, const struct qprof_plan *plan)
{
    uint64_t start = qprof_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < plan->group_count; i++)
        if (plan->groups[i].kind == QPROF_EVENT_NODE)
            qprof_handles_read(&node->groups[i], &plan->groups[i], node->snapshot);
    node->snapshot[BUSY] = machine_busy_time();
    node->snapshot[OWN_BUSY] =
        qprof_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) + (node->owns_children ? childrens_busy_time() : 0);
    node->snapshot[TAKEN] = qprof_nanoseconds(CLOCK_MONOTONIC);
    uint64_t cost = qprof_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
    node->next_refresh = node->snapshot[TAKEN] + MAX(MILLISECOND, cost * ONE_IN);
}

void qprof_node_read(struct qprof_node_counters *node, const struct qprof_plan *plan, uint64_t *reading)
{
    int saved_errno = errno;
    if (!node->snapshot && (node->snapshot = calloc(plan->words, sizeof *node->snapshot)))
        open_groups(node, plan);
    if (node->snapshot && qprof_nanoseconds(CLOCK_MONOTONIC) >= node->next_refresh)
        refresh(node, plan);
    errno = saved_errno;
    if (!node->snapshot) {
        reading[NOW] = 0;
        return;
    }

    memcpy(reading + NOW, node->snapshot + NOW, QPROF_NODE_WORDS * sizeof *reading);
    reading[NOW] = qprof_nanoseconds(CLOCK_MONOTONIC);
    for (const struct qprof_group *group = plan->groups; group < plan->groups + plan->group_count; group++)
        if (group->kind == QPROF_EVENT_NODE)
            memcpy(reading + group->offset, node->snapshot + group->offset,
                   qprof_group_words(group) * sizeof *reading);
}

void qprof_node_close(struct qprof_node_counters *node, const struct qprof_plan *plan)
{
    for (size_t i = 0; i < plan->group_count; i++)
        qprof_handles_close(&node->groups[i]);
    free(node->snapshot);
    node->snapshot = NULL;
}

bool qprof_node_accumulate(const uint64_t *begin, const uint64_t *end, uint64_t *total)
{
    if (begin[NOW] == 0 || end[NOW] == 0) {
        total[THREAD_CALLS]++;
        return false;
    }
    uint64_t length = end[NOW] - begin[NOW];
    uint64_t staleness = (begin[NOW] - begin[TAKEN]) + (end[NOW] - end[TAKEN]);
    if (length < SHORTEST_CALL || staleness > length / ONE_IN) {
        total[SHORT_CALLS_TIME] += length;
        return false;
    }
    total[LONG_CALLS_TIME] += length;
    total[BUSY] += end[BUSY] - begin[BUSY];
    total[OWN_BUSY] += end[OWN_BUSY] - begin[OWN_BUSY];
    return true;
}

double qprof_node_scale(const uint64_t *total, const char **why)
{
    uint64_t long_time = total[LONG_CALLS_TIME], short_time = total[SHORT_CALLS_TIME];
    if (total[THREAD_CALLS])
        *why = "the region covers single threads; mark the parallel region from outside";
    else if (long_time == 0 || short_time > long_time / ONE_IN)
        *why = "its calls take under 0.1 s; mark the enclosing loop";
    else if (total[BUSY] == 0 ||
             total[BUSY] > total[OWN_BUSY] + total[OWN_BUSY] / QUIET_ONE_IN + SAMPLING_SLACK)
        *why = "other processes were running; measure on a quiet machine";
    else
        return (double)(long_time + short_time) / (double)long_time;
    return NAN;
}
