/* On a busy machine the members seldom have their cores at once, so none waits idle for another. Each works
 * on until all have done their part, and enters its work in windows of the common clock. */
#include "qplot/ceilings/team.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "machine/allowance.h"
#include "qplot/support/memory.h"
#include "qplot/support/process.h"

/* A member's part of a trial: wherever it begins, it holds a whole window and time to enter that. */
#define WINDOWS_EACH 2.5

/* A batch that is this many times slower than those before, and long beside a window, was interrupted. */
#define INTERRUPTED_SLOWDOWN 8

enum {
    MOST_WINDOWS = 1024 /* of a trial; later ones are not entered */
};

struct window {
    atomic_ullong work;
    atomic_uint members;
};

struct team {
    hwloc_topology_t topology;
    struct qplot_member *members;
    unsigned size;
    void (*work)(struct qplot_member *member, unsigned index, void *data);
    void *data;

    pthread_mutex_t gate; /* held until every thread exists, or one cannot */
    bool abandoned;

    /* Trials use these in turn, since a member that was interrupted may still enter work in the last. */
    struct window windows[2][MOST_WINDOWS];
    struct qplot_trial_result last;
    atomic_uint members_done, trials_done;
};

struct qplot_member {
    struct team *team;
    hwloc_obj_t core;
    pthread_t thread;
    double rate;                      /* on its core, in its last trial */
    double seconds, seconds_off_core; /* of all its trials */
};

/* A member's way through a trial. Times are from the trial's start. */
struct progress {
    double now, work;
    double usual_rate;                /* a guess until `has_run` */
    bool has_run;                     /* a batch with no interruption */
    double timed_seconds, timed_work; /* of the batches after the warm-up that were not interrupted */
    double off_core;
    unsigned window;
    double work_at_opening; /* NAN if the window is spoilt */
};

/* The bar sinks with each batch that fails it, so that a slow machine gets through its trials too. */
static bool was_interrupted(struct progress *progress, double window, double work, double seconds)
{
    if (progress->work == 0)
        progress->usual_rate = INTERRUPTED_SLOWDOWN * work / window;
    bool interrupted = seconds > window / 8 && work / seconds < progress->usual_rate / INTERRUPTED_SLOWDOWN;

    progress->usual_rate = interrupted ? progress->usual_rate / 2 : work / seconds;
    progress->off_core += interrupted && progress->has_run ? seconds : 0;
    progress->has_run |= !interrupted;
    return interrupted;
}

/* Account for a batch that ended at `end`. One that spans windows is shared out by time. */
static void add_batch(struct progress *progress, const struct qplot_trial *trial, struct window *windows,
                      double work, double end)
{
    double seconds = end - progress->now, rate = work / seconds;
    bool timed = !was_interrupted(progress, trial->window, work, seconds) && progress->work > trial->warm_up;

    progress->now = end;
    progress->work += work;
    progress->timed_seconds += timed ? seconds : 0;
    progress->timed_work += timed ? work : 0;
    if (!timed)
        progress->work_at_opening = NAN;
    for (; progress->window < MOST_WINDOWS; progress->window++) {
        double past_closing = end - (progress->window + 1) * trial->window;
        if (past_closing < 0)
            break;
        double work_at_closing = progress->work - rate * past_closing;
        if (!isnan(progress->work_at_opening)) {
            windows[progress->window].work += llround(work_at_closing - progress->work_at_opening);
            windows[progress->window].members++;
        }
        progress->work_at_opening = timed ? work_at_closing : NAN;
    }
}

/* By the last member to do its part. */
static void conclude(struct team *team, const struct qplot_trial *trial, unsigned number)
{
    struct qplot_trial_result result = {0};

    for (unsigned i = 0; i < MOST_WINDOWS; i++) {
        const struct window *window = &team->windows[number % 2][i];
        unsigned members = window->members;
        if (members >= trial->quorum)
            result.together = fmax(result.together, (double)window->work / trial->window);
        result.whole |= members == team->size;
    }
    for (unsigned i = 0; i < team->size; i++)
        result.apart += team->members[i].rate;
    memset(team->windows[(number + 1) % 2], 0, sizeof team->windows[0]);
    result.ended = qplot_now();
    team->last = result;
    team->members_done = 0;
    team->trials_done++;
}

struct qplot_trial_result qplot_team_trial(struct qplot_member *member, const struct qplot_trial *trial)
{
    struct team *team = member->team;
    unsigned number = team->trials_done;
    double started = team->last.ended, joined = qplot_now() - started;
    struct progress progress = {.now = joined, .work_at_opening = NAN};
    bool done = false;

    while (team->trials_done == number) {
        double work = trial->batch(trial->state), end = qplot_now() - started;
        while (end <= progress.now) { /* a coarse clock */
            work += trial->batch(trial->state);
            end = qplot_now() - started;
        }
        add_batch(&progress, trial, team->windows[number % 2], work, end);
        if (!done && progress.timed_seconds >= WINDOWS_EACH * trial->window) {
            done = true;
            member->rate = progress.timed_work / progress.timed_seconds;
            if (++team->members_done == team->size)
                conclude(team, trial, number);
        }
    }
    member->seconds += progress.now - joined;
    member->seconds_off_core += progress.off_core;
    return team->last;
}

static void *serve(void *argument)
{
    struct qplot_member *member = argument;
    struct team *team = member->team;

    /* A sandbox may refuse. The thread then runs unpinned, which can only lower what it measures. */
    hwloc_set_cpubind(team->topology, member->core->cpuset, HWLOC_CPUBIND_THREAD);
    pthread_mutex_lock(&team->gate);
    pthread_mutex_unlock(&team->gate);
    if (!team->abandoned)
        team->work(member, member - team->members, team->data);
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
                        .last.ended = qplot_now(),
                        .gate = PTHREAD_MUTEX_INITIALIZER};
    unsigned started = 0;
    int failure = 0;
    double least_share = 1;

    team.members = qplot_allocate(count, sizeof *team.members);
    pthread_mutex_lock(&team.gate);
    while (started < count && !failure) {
        struct qplot_member *member = &team.members[started];
        *member = (struct qplot_member){.team = &team, .core = cores[started]};
        failure = pthread_create(&member->thread, NULL, serve, member);
        started += !failure;
    }
    team.abandoned = failure;
    pthread_mutex_unlock(&team.gate);
    for (unsigned i = 0; i < started; i++) {
        pthread_join(team.members[i].thread, NULL);
        least_share = fmin(least_share, 1 - team.members[i].seconds_off_core / team.members[i].seconds);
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
