#define uthash_malloc(size) qprof_permanent_new(size)
#define uthash_free(memory, size) (void)(memory)
#include "region/records.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utlist.h>

#include "base/guest.h"
#include "base/message.h"
#include "profile/profile.h"
#include "region/host.h"
#include "region/live.h"

enum {
    MAX_WARNINGS = 100,
    SHOWN_NAME_SIZE = 2048,
};

struct qprof_records qprof_records;

void qprof_records_reset(void)
{
    qprof_records = (struct qprof_records){
        .partial_report_due = UINT64_MAX,
        .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
    };
}

struct qprof_marking_thread *qprof_thread_claim(void)
{
    struct qprof_marking_thread *thread;

    pthread_mutex_lock(&qprof_records.lock);
    LL_SEARCH_SCALAR(qprof_records.threads, thread, in_use, false);
    if (!thread) {
        thread = qprof_permanent_new(sizeof *thread + 2 * qprof_count_words() * sizeof(uint64_t));
        if (thread)
            LL_APPEND(qprof_records.threads, thread);
    }
    if (thread) {
        thread->in_use = true;
        thread->preemption = (struct qprof_preemption_state){.due = qprof_records.traced ? UINT64_MAX : 0};
        thread->is_main = syscall(SYS_gettid) == getpid();
        if (!thread->is_main)
            qprof_records.workers_have_marked = true;
    }
    pthread_mutex_unlock(&qprof_records.lock);
    return thread;
}

void qprof_thread_release(struct qprof_marking_thread *thread)
{
    if (thread->attached)
        qprof_records.source->detach(thread->attachment);
    pthread_mutex_lock(&qprof_records.lock);
    thread->attached = thread->in_marker = thread->in_use = false;
    pthread_mutex_unlock(&qprof_records.lock);
}

static struct qprof_region *new_region(const struct qprof_marking_thread *thread, const char *name,
                                       size_t length)
{
    size_t name_size = (length + sizeof(uint64_t)) / sizeof(uint64_t) * sizeof(uint64_t);
    size_t number = HASH_COUNT(qprof_records.regions);
    if (number > QPROF_MAX_REGIONS) /* one more, for the region on which markers are timed */
        return NULL;
    struct qprof_region *region =
        qprof_permanent_new(sizeof *region + name_size + 2 * qprof_count_words() * sizeof(uint64_t));
    if (!region)
        return NULL;

    memcpy(region->name, name, length + 1);
    region->number = number;
    region->parent =
        thread->open_count ? thread->open[thread->open_count - 1]->region : qprof_records.enclosing;
    region->overlap.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    region->overlap.enclosed = (uint64_t *)((char *)(region + 1) + name_size);
    HASH_ADD_KEYPTR(hh, qprof_records.regions, region->name, length, region);
    if (!region->hh.tbl)
        return NULL;
    region->profile_number = qprof_profile_region(name);
    return region;
}

static struct qprof_tally *new_tally(struct qprof_marking_thread *thread, const char *name)
{
    size_t length = strlen(name);
    struct qprof_region *region;

    HASH_FIND(hh, qprof_records.regions, name, length, region);
    if (!region)
        region = new_region(thread, name, length);
    struct qprof_tally *tally =
        region ? qprof_permanent_new(sizeof *tally + 2 * qprof_count_words() * sizeof(uint64_t)) : NULL;
    if (!tally)
        return NULL;

    tally->region = region;
    tally->name = tally->literal = region->name;
    tally->checkpoint_due = qprof_records.keep_checkpoints;
    tally->from_main_thread = thread->is_main;
    HASH_ADD_KEYPTR(hh, thread->tallies, tally->name, length, tally);
    if (!tally->hh.tbl)
        return NULL;
    *(region->last_tally ? &region->last_tally->next : &region->tallies) = tally;
    region->last_tally = tally;
    return tally;
}

struct qprof_tally *qprof_tally_find(const struct qprof_marking_thread *thread, const char *name)
{
    struct qprof_tally *tally;

    HASH_FIND_STR(thread->tallies, name, tally);
    return tally;
}

struct qprof_tally *qprof_tally_get(struct qprof_marking_thread *thread, const char *name)
{
    static atomic_bool warned;
    struct qprof_tally *tally = qprof_tally_find(thread, name);

    if (tally)
        return tally;
    int saved_errno = errno;
    if (thread->is_main)
        qprof_find_openmp();
    pthread_mutex_lock(&qprof_records.lock);
    tally = new_tally(thread, name);
    pthread_mutex_unlock(&qprof_records.lock);
    if (!tally && !atomic_exchange(&warned, true))
        qprof_warn("no room for more regions (the limit is %d, memory permitting), so new names are ignored; "
                   "keep loop counters out of the names",
                   QPROF_MAX_REGIONS);
    errno = saved_errno;
    return tally;
}

bool qprof_thread_grow(struct qprof_marking_thread *thread)
{
    static atomic_bool warned;
    struct qprof_host_state host;

    qprof_enter_as_guest(&host);
    struct qprof_tally **larger =
        thread->open_capacity < QPROF_MAX_OPEN_CALLS
            ? qprof_permanent_grow((void *)thread->open, &thread->open_capacity, sizeof(void *))
            : NULL;
    if (larger) {
        thread->open = larger;
    } else if (!atomic_exchange(&warned, true)) {
        qprof_warn(
            "%zu calls are open on one thread, so further ones are ignored; look for a missing QPROF_END",
            thread->open_count);
    }
    qprof_leave_as_guest(&host);
    return larger != NULL;
}

void qprof_tally_checkpoint(struct qprof_tally *tally)
{
    size_t count_bytes = qprof_count_words() * sizeof(uint64_t);
    struct qprof_tally_checkpoint *checkpoint = tally->spare_checkpoints;

    if (checkpoint)
        tally->spare_checkpoints = checkpoint->next;
    else
        checkpoint = qprof_permanent_new(sizeof *checkpoint + count_bytes);
    /* A checkpoint is known by its place in the list, so none may follow one that is missing. */
    tally->checkpoint_due = checkpoint ? 2 * tally->checkpoint_due : 0;
    if (!checkpoint)
        return;
    checkpoint->calls = tally->calls;
    checkpoint->iterations = tally->iterations;
    checkpoint->ticks = tally->ticks;
    checkpoint->preempted_ticks = tally->preempted_ticks;
    memcpy(checkpoint->counts, tally->counts, count_bytes);
    pthread_mutex_lock(&qprof_records.lock);
    LL_APPEND(tally->checkpoints, checkpoint);
    pthread_mutex_unlock(&qprof_records.lock);
}

static void reset_declared(struct qprof_declared *declared)
{
    *declared =
        (struct qprof_declared){.in_call = declared->in_call, .given_in_call = declared->given_in_call};
}

void qprof_tally_reset(struct qprof_tally *tally)
{
    size_t first = offsetof(struct qprof_tally, calls);

    pthread_mutex_lock(&qprof_records.lock);
    tally->region->was_reset = true;
    qprof_footprint_samples_clear(&tally->region->footprints);
    qprof_device_use_clear(&tally->region->device);
    if (tally->process_wide_ticks) {
        qprof_workers_clear(&tally->region->workers);
        tally->region->censused_until = 0;
    }
    memset((char *)tally + first, 0, offsetof(struct qprof_tally, histogram) - first);
    memset(tally->counts, 0, qprof_count_words() * sizeof(uint64_t));
    qprof_histogram_clear(&tally->histogram);
    reset_declared(&tally->declared_flops);
    reset_declared(&tally->declared_bytes);
    LL_CONCAT(tally->spare_checkpoints, tally->checkpoints);
    tally->checkpoints = NULL;
    tally->checkpoint_due = qprof_records.keep_checkpoints;
    qprof_live_update(tally, qprof_ticks());
    pthread_mutex_unlock(&qprof_records.lock);
}

const char *qprof_row_suffix(const struct qprof_region *region)
{
    const struct qprof_region *parents;

    HASH_FIND_STR(qprof_records.parents_regions, region->name, parents);
    return parents ? " (forked)" : "";
}

void qprof_region_warn(struct qprof_region *region, const char *problem)
{
    static atomic_uint warnings;
    char name[SHOWN_NAME_SIZE];
    struct qprof_host_state host;

    if (atomic_exchange(&region->warned, true))
        return;
    snprintf(name, sizeof name, "%s", region->name);
    for (char *at = name; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f') /* keeps to one line, and leaves the terminal alone */
            *at = '?';

    qprof_enter_as_guest(&host);
    unsigned earlier = warnings++;
    if (earlier < MAX_WARNINGS)
        qprof_warn("region \"%s\" %s", name, problem);
    else if (earlier == MAX_WARNINGS)
        qprof_warn("markers are misused in further regions; mend those above to see which");
    qprof_leave_as_guest(&host);
}
