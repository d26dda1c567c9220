#include "qplot/ceilings/team.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "machine/topology.h"
#include "qplot/support/memory.h"
#include "qplot/support/process.h"

struct team {
    hwloc_topology_t topology;
    struct qplot_member *members;
    unsigned size;
    void (*work)(struct qplot_member *member, unsigned index, void *data);
    void *data;
    double started;

    pthread_mutex_t gate; /* held until every thread exists, or one cannot */
    bool abandoned;
    atomic_uint arrived, meetings;
};

struct qplot_member {
    struct team *team;
    hwloc_obj_t core;
    pthread_t thread;
    double start, end, work; /* of its last rate */
    double team_end;
    double running_share;
};

/* Waking from a sleep would take a large part of a trial, so members spin. */
static void meet(struct team *team)
{
    unsigned meeting = atomic_load(&team->meetings);

    if (atomic_fetch_add(&team->arrived, 1) + 1 == team->size) {
        atomic_store(&team->arrived, 0);
        atomic_fetch_add(&team->meetings, 1);
    }
    while (atomic_load(&team->meetings) == meeting)
        continue;
}

double qplot_team_rate(struct qplot_member *member, double seconds, double least_work,
                       double (*batch)(void *state), void *state)
{
    struct team *team = member->team;
    double work = 0, end;

    meet(team);
    double start = qplot_now();
    do {
        work += batch(state);
        end = qplot_now();
    } while (end < start + seconds || work < least_work);
    member->start = start;
    member->end = end;
    member->work = work;
    meet(team);

    work = 0;
    for (const struct qplot_member *other = team->members; other < team->members + team->size; other++) {
        start = fmin(start, other->start);
        end = fmax(end, other->end);
        work += other->work;
    }
    member->team_end = end;
    return work / (end - start);
}

double qplot_team_seconds(const struct qplot_member *member)
{
    return member->team_end - member->team->started;
}

static double cpu_seconds(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void *serve(void *argument)
{
    struct qplot_member *member = argument;
    struct team *team = member->team;

    /* A sandbox may refuse. The thread then runs unpinned, which can only lower what it measures. */
    hwloc_set_cpubind(team->topology, member->core->cpuset, HWLOC_CPUBIND_THREAD);
    pthread_mutex_lock(&team->gate);
    pthread_mutex_unlock(&team->gate);
    if (team->abandoned)
        return NULL;

    double start = qplot_now(), used = cpu_seconds();
    team->work(member, member - team->members, team->data);
    member->running_share = (cpu_seconds() - used) / (qplot_now() - start);
    return NULL;
}

double qplot_team_run(hwloc_topology_t topology, const hwloc_obj_t *cores, unsigned count,
                      void (*work)(struct qplot_member *member, unsigned index, void *data), void *data,
                      struct qprof_error *error)
{
    struct team team = {.topology = topology,
                        .size = count,
                        .work = work,
                        .data = data,
                        .started = qplot_now(),
                        .gate = PTHREAD_MUTEX_INITIALIZER};
    unsigned started = 0;
    int failure = 0;
    double least_share = 1;

    team.members = qplot_allocate(count, sizeof *team.members);
    pthread_mutex_lock(&team.gate);
    while (started < count && !failure) {
        struct qplot_member *member = &team.members[started];
        *member = (struct qplot_member){.team = &team, .core = cores[started], .team_end = team.started};
        failure = pthread_create(&member->thread, NULL, serve, member);
        started += !failure;
    }
    team.abandoned = failure;
    pthread_mutex_unlock(&team.gate);
    for (unsigned i = 0; i < started; i++) {
        pthread_join(team.members[i].thread, NULL);
        least_share = fmin(least_share, team.members[i].running_share);
    }
    free(team.members);
    if (failure)
        return qprof_fail(error, -failure,
                          "cannot start %u threads to measure ceilings (%s); raise `ulimit -u`", count,
                          strerror(failure));
    return least_share;
}

/* Where a core comes among those of its L3, and that L3 among those of its package. */
struct place {
    hwloc_obj_t core;
    unsigned in_l3, l3_in_package;
};

static int by_spread(const void *one, const void *other)
{
    const struct place *a = one, *b = other;

    if (a->in_l3 != b->in_l3)
        return a->in_l3 < b->in_l3 ? -1 : 1;
    if (a->l3_in_package != b->l3_in_package)
        return a->l3_in_package < b->l3_in_package ? -1 : 1;
    return a->core->logical_index < b->core->logical_index ? -1 : 1;
}

static bool share(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t one, hwloc_obj_t other)
{
    return hwloc_get_ancestor_obj_by_type(topology, type, one) ==
           hwloc_get_ancestor_obj_by_type(topology, type, other);
}

void qplot_choose_cores(hwloc_topology_t topology, unsigned count, hwloc_obj_t *cores)
{
    hwloc_obj_type_t type = qprof_core_type(topology);
    unsigned total = hwloc_get_nbobjs_by_type(topology, type);
    struct place *places = qplot_allocate(total, sizeof *places);

    for (unsigned i = 0; i < total; i++) {
        hwloc_obj_t core = hwloc_get_obj_by_type(topology, type, i);
        if (i && share(topology, HWLOC_OBJ_PACKAGE, core, places[i - 1].core)) {
            places[i] = places[i - 1];
            /* Cores outside every L3 are a hybrid's slowest, and so come last. */
            if (share(topology, HWLOC_OBJ_L3CACHE, core, places[i].core) ||
                !hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_L3CACHE, core))
                places[i].in_l3++;
            else
                places[i] = (struct place){.l3_in_package = places[i].l3_in_package + 1};
        }
        places[i].core = core;
    }
    qsort(places, total, sizeof *places, by_spread);
    for (unsigned i = 0; i < count; i++)
        cores[i] = places[i].core;
    free(places);
}
