#include "region/workers.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/proc.h"
#include "base/system.h"
#include "report/contention.h"

enum {
    /* A thread worked if it did one part in this many of what the busiest did. CPU time needs the coarser
     * test, because an idle pool spins for a while before it sleeps. */
    EXACT_WORK_PARTS = 25,
    CPU_TIME_PARTS = 5,
    /* A thread with no flops may only have started those that have them, or begun to wait. */
    FLOPLESS_PARTS = 2,
    WAITING_INSTRUCTIONS = 512,
    /* A process that ran for less than this part of a call was waiting, and its housekeeping is no work. */
    WAITING_PARTS = 20,
    /* Clocks are read one after another, so a remainder this small is not the work of ended threads. */
    READING_SLACK_NANOSECONDS = 200000,
    NOTABLE_WEIGHT_PARTS = 10,
    /* A helper that wakes often for a moment may wait far longer than it runs, and is still no worker. */
    MOST_DELAY_PER_WORK = 8,
};

int qprof_census_add(struct qprof_census *census, struct qprof_census_entry thread)
{
    if (census->count == census->capacity) {
        struct qprof_census_entry *larger =
            qprof_permanent_grow(census->threads, &census->capacity, sizeof *larger);
        if (!larger)
            return -ENOMEM;
        census->threads = larger;
    }
    size_t place = census->count++;
    for (; place > 0 && census->threads[place - 1].id > thread.id; place--)
        census->threads[place] = census->threads[place - 1];
    census->threads[place] = thread;
    return 0;
}

/* What pthread_getcpuclockid() gives, for a thread of which only the kernel's number is known. */
static clockid_t cpu_clock_of(unsigned thread)
{
    return (clockid_t)(~thread << 3 | 6);
}

static int by_id(const void *one, const void *other)
{
    return QPROF_ORDER(((const struct qprof_census_entry *)one)->id,
                       ((const struct qprof_census_entry *)other)->id);
}

static _Atomic int own_thread;

void qprof_census_leave_out_caller(void)
{
    own_thread = (int)syscall(SYS_gettid);
}

static void add_thread(int thread, void *data)
{
    struct qprof_census *census = data;
    uint64_t work = qprof_nanoseconds(cpu_clock_of(thread));

    if (thread == own_thread)
        census->process_work -= (int64_t)work;
    if (!work || thread == own_thread)
        return;
    int64_t delay = qprof_run_delay(thread);
    census->lacks_delays |= delay < 0;
    qprof_census_add(census, (struct qprof_census_entry){thread, (int64_t)work, .delay = MAX(delay, 0)});
}

void qprof_census_take(struct qprof_census *census, bool single_threaded)
{
    int saved_errno = errno;
    struct rusage usage = {0};

    census->count = 0;
    census->process_work = 0;
    census->exact = census->lacks_delays = false;
    bool listed =
        !single_threaded && qprof_proc_visit("/proc/self/task", add_thread, census) == 0 && census->count > 0;
    census->process_work += (int64_t)qprof_nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    if (!listed) {
        int64_t work =
            single_threaded ? census->process_work : (int64_t)qprof_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        qprof_census_add(census, (struct qprof_census_entry){.id = getpid(), .work = work});
    }
    if (!single_threaded)
        getrusage(RUSAGE_SELF, &usage);
    census->switches = usage.ru_nivcsw;
    census->nanoseconds = (int64_t)qprof_nanoseconds(CLOCK_MONOTONIC_RAW);
    errno = saved_errno;
}

static struct qprof_census_entry since(const struct qprof_census *before,
                                       const struct qprof_census_entry *now)
{
    const struct qprof_census_entry *then =
        before->count ? bsearch(now, before->threads, before->count, sizeof *now, by_id) : NULL;
    if (!then || then->work > now->work)
        return *now;
    return (struct qprof_census_entry){now->id, now->work - then->work, now->flops - then->flops,
                                       MAX(now->delay - then->delay, 0)};
}

/* Its work, with the time for which it was ready to do more. */
static int64_t demand(struct qprof_census_entry thread)
{
    return thread.work + MIN(thread.delay, MOST_DELAY_PER_WORK * thread.work);
}

static bool worked(struct qprof_census_entry thread, int64_t busiest, bool exact, bool numerical)
{
    if (!exact)
        return demand(thread) > busiest / CPU_TIME_PARTS;
    if (thread.flops)
        return thread.work > busiest / EXACT_WORK_PARTS;
    return thread.work > WAITING_INSTRUCTIONS &&
           thread.work > busiest / (numerical ? FLOPLESS_PARTS : EXACT_WORK_PARTS);
}

static bool add_work(struct qprof_workers *workers, size_t place, int64_t work)
{
    if (place == workers->capacity) {
        struct qprof_workers_place *larger =
            qprof_permanent_grow(workers->places, &workers->capacity, sizeof *larger);
        if (!larger)
            return false;
        workers->places = larger;
    }
    if (place == workers->size)
        workers->places[workers->size++] = (struct qprof_workers_place){0};
    workers->places[place].work += work;
    return true;
}

/* Threads that came and went within the call left only the sum of their CPU time. Returns the fewest that
 * could have used it. */
static int64_t ended_threads(int64_t work, int64_t elapsed)
{
    if (work < READING_SLACK_NANOSECONDS || elapsed <= 0)
        return 0;
    return (work + elapsed - elapsed / CPU_TIME_PARTS) / elapsed;
}

/* What all threads did between two censuses. */
struct totals {
    int64_t elapsed, busiest, flops;
    int64_t listed, unlisted; /* the work of those in the second census, and of those that had ended */
    int64_t ended;
    bool waiting;
};

static struct totals add_up(const struct qprof_census *before, const struct qprof_census *after)
{
    int64_t elapsed = after->nanoseconds - before->nanoseconds, listed = 0, busiest = 0, flops = 0,
            wanted = 0;

    for (size_t i = 0; i < after->count; i++) {
        struct qprof_census_entry thread = since(before, &after->threads[i]);
        listed += thread.work;
        flops += thread.flops;
        wanted += demand(thread);
        busiest = MAX(demand(thread), busiest);
    }
    int64_t unlisted = after->exact ? 0 : after->process_work - before->process_work - listed;
    int64_t ended = ended_threads(unlisted, elapsed);
    if (ended && unlisted / ended > busiest)
        busiest = unlisted / ended;
    bool waiting = !after->exact && wanted + unlisted < elapsed / WAITING_PARTS;
    return (struct totals){elapsed, busiest, flops, listed, unlisted, ended, waiting};
}

void qprof_workers_add_call(struct qprof_workers *workers, const struct qprof_census *before,
                            const struct qprof_census *after)
{
    struct totals all = add_up(before, after);
    size_t working = 0;
    int64_t shared = 0;

    for (size_t i = 0; i < after->count && !all.waiting; i++) {
        struct qprof_census_entry thread = since(before, &after->threads[i]);
        if (worked(thread, all.busiest, after->exact, all.flops > all.listed / EXACT_WORK_PARTS)) {
            working += add_work(workers, working, thread.work);
            shared += thread.work;
        }
    }
    if (after->exact) {
        workers->longest += all.busiest;
        workers->uneven += working ? all.busiest - shared / (int64_t)working : 0;
    }
    for (int64_t i = 0; i < all.ended; i++)
        working += add_work(workers, working, all.unlisted / all.ended);
    if (!working && !add_work(workers, working++, all.busiest))
        return;

    uint64_t weight = after->exact ? all.listed : all.elapsed;
    workers->places[working - 1].weight += weight;
    workers->weight += weight;
}

void qprof_workers_add_waits(struct qprof_workers *workers, const struct qprof_census *before,
                             const struct qprof_census *after, uint64_t ticks, bool one_call)
{
    /* Between a serial region's calls, the other threads are at work in other regions. */
    if (after->exact || !ticks || (!one_call && qprof_worker_count(workers) == 1))
        return;
    struct totals all = add_up(before, after);
    int64_t main_thread = after->count > 1 ? getpid() : 0, others = 0;
    uint64_t longest = 0;

    for (size_t i = 0; i < after->count && main_thread && !all.waiting; i++) {
        struct qprof_census_entry thread = since(before, &after->threads[i]);
        if (thread.id == main_thread || !worked(thread, all.busiest, false, false))
            continue;
        uint64_t wait =
            qprof_share_of(ticks, thread.delay, one_call ? all.elapsed : thread.work + thread.delay);
        workers->waits.sum += wait;
        longest = MAX(longest, wait);
        others++;
    }
    workers->waits.longest += longest;
    bool unseen = all.unlisted > all.listed / CPU_TIME_PARTS + READING_SLACK_NANOSECONDS ||
                  (others && after->lacks_delays);
    if (unseen &&
        qprof_seems_contended(all.elapsed, all.listed + all.unlisted, after->switches - before->switches))
        workers->waits.contended += ticks;
    if (one_call || others || unseen)
        workers->waits.observed += ticks;
}

void qprof_workers_clear(struct qprof_workers *workers)
{
    *workers = (struct qprof_workers){.places = workers->places, .capacity = workers->capacity};
}

size_t qprof_worker_count(const struct qprof_workers *workers)
{
    uint64_t weight = 0;

    for (size_t threads = workers->size; threads > 1; threads--) {
        weight += workers->places[threads - 1].weight;
        if (weight && weight >= workers->weight / NOTABLE_WEIGHT_PARTS)
            return threads;
    }
    return 1;
}

void qprof_fill_uneven_work(struct qprof_row *row, const struct qprof_workers *workers)
{
    double *figure = row->figure;

    if (workers->size < 2 || !workers->longest || figure[QPROF_TEAM_INSTRUCTIONS] != 0 ||
        figure[QPROF_PARALLEL_REGIONS] != 0)
        return;
    figure[QPROF_TEAM_INSTRUCTIONS] = (double)workers->weight;
    figure[QPROF_LONGEST_INSTRUCTIONS] = (double)workers->longest;
    figure[QPROF_UNEVEN_INSTRUCTIONS] = (double)workers->uneven;
}

double qprof_workers_mean(const struct qprof_workers *workers, size_t cpus)
{
    double sum = 0;

    for (size_t threads = 1; threads <= workers->size; threads++)
        sum += (double)workers->places[threads - 1].weight * (double)(threads < cpus ? threads : cpus);
    return workers->weight ? sum / (double)workers->weight : 1;
}
