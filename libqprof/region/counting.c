/* A call covers its own thread or the whole process. When both kinds of one region overlap, as when the
 * main thread works alongside the threads that it started, each piece of work must count once:
 *
 * - A thread's call that lies within a process-wide one is in that one's counts already. It is set aside.
 * - One that straddles an end of it is partly so, and nothing tells by how much. It counts in full, and the
 *   process-wide call gives way: it counts its own thread, and the calls that were set aside. */

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/guest.h"
#include "region/host.h"
#include "region/records.h"

/* A region's process-wide calls go round these steps. Other threads' calls see where they began and ended. */
enum step {
    CLOSED,
    OPENING,
    OPEN,
    CLOSING,
    STEP_COUNT,
};

enum {
    /* A census of CPU time takes system calls, so a region earns one by running this many times as long. */
    CENSUS_COST_PARTS = 500,
    /* A census that takes longer than this for each thread was preempted. */
    MOST_CENSUS_TICKS = 1 << 16,
};

/* The census being taken. Only the main thread makes process-wide calls. */
static struct qprof_census new_census;

static uint64_t *first_thread_reading(struct qprof_tally *tally)
{
    return tally->counts + qprof_records.source->words;
}

static uint64_t *first_process_reading(struct qprof_tally *tally)
{
    return tally->region->overlap.enclosed + qprof_records.source->words;
}

static void attach(struct qprof_marking_thread *thread)
{
    struct qprof_host_state host;

    qprof_enter_as_guest(&host);
    thread->attachment = qprof_records.source->attach();
    thread->attached = true;
    qprof_leave_as_guest(&host);
}

static void read_thread(struct qprof_marking_thread *thread, uint64_t *reading)
{
    if (qprof_records.source->attach && !thread->attached)
        attach(thread);
    qprof_records.source->read_thread(thread->attachment, reading);
}

static void begin_own_call(struct qprof_marking_thread *thread, struct qprof_tally *tally)
{
    struct qprof_overlap *overlap = &tally->region->overlap;

    overlap->own_calls++;
    tally->overlap_step = overlap->step;
    read_thread(thread, first_thread_reading(tally));
}

static void end_own_call(struct qprof_marking_thread *thread, struct qprof_tally *tally)
{
    struct qprof_overlap *overlap = &tally->region->overlap;

    read_thread(thread, thread->readings);
    if (overlap->step == 0) { /* the region has had no process-wide call */
        overlap->own_calls--;
        qprof_records.source->accumulate(first_thread_reading(tally), thread->readings, tally->counts);
        return;
    }
    pthread_mutex_lock(&overlap->lock);
    uint64_t step = overlap->step;
    bool enclosed = step == tally->overlap_step && step % STEP_COUNT == OPEN;
    if (enclosed)
        qprof_records.source->accumulate(first_thread_reading(tally), thread->readings, overlap->enclosed);
    else if (step % STEP_COUNT != CLOSED)
        overlap->straddled = true;
    overlap->own_calls--;
    pthread_mutex_unlock(&overlap->lock);
    if (!enclosed)
        qprof_records.source->accumulate(first_thread_reading(tally), thread->readings, tally->counts);
}

/* A thread's own events compete with the process's for the hardware, so the main thread keeps both only
 * where it may have to give way. OpenMP's threads and MPI's helpers never mark alongside it. */
static bool may_give_way(void)
{
    if (!qprof_records.source->attach || qprof_records.workers_have_marked)
        return true;
    return !qprof_single_threaded() && !qprof_omp_in_parallel && !qprof_records.is_rank;
}

/* Only the main thread writes the step, so while it is alone there is no need for a locked instruction. */
static void advance(struct qprof_overlap *overlap)
{
    if (qprof_single_threaded())
        atomic_store_explicit(&overlap->step, overlap->step + 1, memory_order_relaxed);
    else
        overlap->step++;
}

static void begin_process_wide_call(struct qprof_marking_thread *thread, struct qprof_tally *tally)
{
    struct qprof_region *region = tally->region;

    tally->read_own_thread = may_give_way();
    if (tally->read_own_thread)
        read_thread(thread, first_thread_reading(tally));
    advance(&region->overlap);
    qprof_records.source->read_process(first_process_reading(tally), &region->census);
    advance(&region->overlap);
}

static void end_process_wide_call(struct qprof_marking_thread *thread, struct qprof_tally *tally,
                                  struct qprof_census *census)
{
    const struct qprof_count_source *source = qprof_records.source;
    struct qprof_overlap *overlap = &tally->region->overlap;
    uint64_t *thread_reading = thread->readings, *process_reading = thread->readings + source->words;

    advance(overlap);
    source->read_process(process_reading, census);
    if (tally->read_own_thread)
        read_thread(thread, thread_reading);
    if (qprof_single_threaded()) {
        source->accumulate(first_process_reading(tally), process_reading, tally->counts);
        advance(overlap);
        return;
    }

    pthread_mutex_lock(&overlap->lock);
    if (!overlap->straddled && !overlap->own_calls) {
        source->accumulate(first_process_reading(tally), process_reading, tally->counts);
    } else if (tally->read_own_thread) {
        source->accumulate(first_thread_reading(tally), thread_reading, tally->counts);
        for (size_t i = 0; i < source->words; i++)
            tally->counts[i] += overlap->enclosed[i];
    } else {
        overlap->miscounted = true;
    }
    memset(overlap->enclosed, 0, source->words * sizeof(uint64_t));
    overlap->straddled = false;
    advance(overlap);
    pthread_mutex_unlock(&overlap->lock);
}

static void take_timed_census(struct qprof_tally *tally)
{
    uint64_t began = qprof_ticks();

    qprof_census_take(&new_census, qprof_single_threaded());
    uint64_t cost = qprof_ticks_between(began, qprof_ticks());
    tally->census_due += CENSUS_COST_PARTS * MIN(cost, MOST_CENSUS_TICKS * (new_census.count + 1));
}

/* Make the new census the region's, which has by now run for `until` ticks. */
static void add_to_workers(struct qprof_region *region, uint64_t until, bool ends_call)
{
    struct qprof_census before = region->census;

    pthread_mutex_lock(&qprof_records.lock);
    if (ends_call)
        qprof_workers_add_call(&region->workers, &before, &new_census);
    qprof_workers_add_waits(&region->workers, &before, &new_census, until - region->censused_until,
                            ends_call);
    region->censused_until = until;
    region->census = new_census;
    new_census = before;
    pthread_mutex_unlock(&qprof_records.lock);
}

/* The two markers of a region are different sites. */
static void mark(const struct qprof_tally *tally, bool at_end)
{
    if (qprof_records.source && qprof_records.source->mark)
        qprof_records.source->mark(2 * tally->region->number + 1 + at_end, tally->process_wide);
}

void qprof_counting_begin(struct qprof_marking_thread *thread, struct qprof_tally *tally)
{
    const struct qprof_count_source *source = qprof_records.source;
    int saved_errno = errno;

    if (tally->process_wide) {
        tally->censused = source && source->takes_census;
        if (!tally->censused && tally->process_wide_ticks >= tally->census_due) {
            tally->censused = true;
            take_timed_census(tally);
            add_to_workers(tally->region, tally->process_wide_ticks, false);
        }
        if (source)
            begin_process_wide_call(thread, tally);
    } else {
        begin_own_call(thread, tally);
    }
    if (qprof_records.traced)
        qprof_footprint_begin(thread, tally);
    mark(tally, false);
    errno = saved_errno;
}

void qprof_counting_end(struct qprof_marking_thread *thread, struct qprof_tally *tally, uint64_t now)
{
    const struct qprof_count_source *source = qprof_records.source;
    int saved_errno = errno;

    if (!tally->process_wide)
        end_own_call(thread, tally);
    else if (source)
        end_process_wide_call(thread, tally, &new_census);
    if (tally->censused) {
        if (!source || !source->takes_census)
            take_timed_census(tally);
        add_to_workers(tally->region, tally->process_wide_ticks + qprof_ticks_between(tally->began, now),
                       true);
        tally->censused = false;
    }
    if (qprof_records.traced)
        qprof_footprint_end(thread, tally);
    mark(tally, true);
    errno = saved_errno;
}
