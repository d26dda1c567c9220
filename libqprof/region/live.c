#include "region/live.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/files.h"
#include "base/guest.h"
#include "join/live_file.h"
#include "region/host.h"

enum {
    SIZE_UNIT = 1 << 16, /* a multiple of any page size */
};

static struct {
    char path[PATH_MAX];
    struct qprof_live_head *head;
    bool is_child; /* known only if traced */
    struct qprof_moment start;
    _Atomic uint64_t calibration_due;

    /* Under qprof_records.lock. */
    size_t size;
    char *free, *end; /* of the last part that was mapped */
} live;

/* The room is taken now, as a store to a mapping would otherwise be fatal on a full disk. No descriptor is
 * kept, since the program may close or count them. */
static void *map_file(const char *path, int flags, size_t offset, size_t size)
{
    struct rlimit limit;
    void *memory = MAP_FAILED;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur) /* that would bring SIGXFSZ */
        return NULL;
    int file = open(path, O_RDWR | O_CLOEXEC | flags, 0600);
    if (file < 0)
        return NULL;
    if (posix_fallocate(file, (off_t)offset, (off_t)size) == 0)
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

static void *take_room(size_t size)
{
    if (size > (size_t)(live.end - live.free)) {
        size_t more = roundup(MAX(size, live.size), SIZE_UNIT);
        char *part = map_file(live.path, live.size ? 0 : O_CREAT | O_EXCL, live.size, more);
        if (!part && !live.size)
            unlink(live.path); /* or it would hide the pass file */
        if (!part)
            return NULL;
        live.size += more;
        live.free = part;
        live.end = part + more;
    }
    live.free += size;
    return live.free - size;
}

/* Named by the process's number, which its children know and which lasts through execve. */
static struct qprof_descendants *map_descendants(const char *directory, int process, int flags)
{
    char path[PATH_MAX];

    if (qprof_format_path(path, "%s/%d.descendants", directory, process) < 0)
        return NULL;
    return map_file(path, flags, 0, sizeof(struct qprof_descendants));
}

static void start_saving(const struct qprof_tracer *tracer, const char *directory, pid_t parent)
{
    struct qprof_saving places = {&live.head->work, .own = map_descendants(directory, getpid(), O_CREAT)};
    const struct qprof_descendants *member = places.own;

    live.head->traced = true;
    live.head->has_l3 = tracer->has_l3;
    live.head->foreign_caches = tracer->foreign_caches;
    if (places.own && !places.own->parent)
        places.own->parent = parent;
    for (size_t i = 0; i < QPROF_MAX_ANCESTORS && member; i++)
        member = places.ancestors[i] = map_descendants(directory, member->parent, 0);
    live.is_child = places.ancestors[0] != NULL;
    tracer->save_to(&places);
}

void qprof_live_start(struct qprof_delivery *delivery, pid_t parent, struct qprof_moment start,
                      uint64_t start_nanoseconds)
{
    if (qprof_format_path(live.path, "%s/%s" QPROF_LIVE_SUFFIX, delivery->pass_directory, delivery->id) < 0 ||
        !(live.head = take_room(sizeof *live.head)))
        return;
    live.start = start;
    live.head->origin = qprof_delivery_origin(delivery);
    live.head->allowed_cpus = *qprof_job_cpus();
    live.head->start_ticks = start.ticks;
    live.head->start_nanoseconds = start_nanoseconds;
    if (qprof_records.traced)
        start_saving(qprof_active_tracer(), delivery->pass_directory, parent);
    live.head->ready = qprof_records.live = true;
}

void qprof_live_stop(void)
{
    memset(&live, 0, sizeof live);
}

bool qprof_live_suffices(void)
{
    return live.head && qprof_records.traced && (live.is_child || qprof_may_be_in_signal_handler());
}

void qprof_live_set_superseded(bool superseded)
{
    if (live.head)
        live.head->superseded = superseded;
}

static struct qprof_live_entry *new_entry(const struct qprof_region *region)
{
    const char *parent = region->parent ? region->parent->name : "";
    const char *parents_suffix = region->parent ? qprof_row_suffix(region->parent) : "";
    const char *suffix = qprof_row_suffix(region);
    size_t names = strlen(region->name) + strlen(suffix) + strlen(parent) + strlen(parents_suffix);
    size_t size = roundup(sizeof(struct qprof_live_entry) + names + 3, QPROF_LIVE_ALIGNMENT);
    struct qprof_host_state host;

    qprof_enter_as_guest(&host);
    pthread_mutex_lock(&qprof_records.lock);
    struct qprof_live_entry *entry = take_room(size);
    pthread_mutex_unlock(&qprof_records.lock);
    qprof_leave_as_guest(&host);
    if (!entry)
        return NULL;
    entry->size = size;
    stpcpy(stpcpy(stpcpy(stpcpy((char *)(entry + 1), region->name), suffix) + 1, parent), parents_suffix);
    return entry;
}

void qprof_live_begin(struct qprof_tally *tally)
{
    if (!tally->live && !live.head->incomplete)
        tally->live = new_entry(tally->region);
    if (tally->live)
        tally->live->open = true;
    else
        live.head->incomplete = true;
}

/* Once each time that the run's length doubles. Integers leave the program's floating-point flags alone. */
__attribute__((cold, noinline)) static void calibrate(void)
{
    struct qprof_moment now = qprof_moment_now();
    uint64_t ticks = qprof_ticks_between(live.start.ticks, now.ticks) + 1;
    unsigned __int128 nanoseconds = now.nanoseconds - live.start.nanoseconds;

    live.head->tick_nanoseconds = (uint64_t)((nanoseconds << QPROF_TICK_FRACTION_BITS) / ticks);
    live.calibration_due = now.ticks + ticks;
}

static double declared_total(const struct qprof_declared *declared, uint64_t ticks)
{
    return declared->given && qprof_declared_enough(declared->ticks, ticks) ? declared->sum : NAN;
}

static void update_threads(struct qprof_live_entry *entry, const struct qprof_tally *tally)
{
    const struct qprof_workers *workers = &tally->region->workers;

    entry->process_wide = tally->process_wide;
    entry->threads = 1;
    entry->preempted_ticks = entry->longest_preempted_ticks = tally->preempted_ticks;
    entry->guessed_ticks = tally->guessed_ticks;
    if (!tally->process_wide || workers->size <= 1)
        return;
    struct qprof_workers_waits waits = workers->waits;
    int64_t observed = (int64_t)MAX(waits.observed, 1);
    entry->threads = qprof_worker_count(workers);
    entry->longest_preempted_ticks =
        MAX(tally->preempted_ticks, qprof_share_of(tally->ticks, (int64_t)waits.longest, observed));
    entry->guessed_ticks += qprof_share_of(tally->ticks, (int64_t)waits.contended, observed);
}

void qprof_live_update(const struct qprof_tally *tally, uint64_t now)
{
    struct qprof_live_entry *entry = tally->live;

    if (!entry)
        return;
    if (now >= atomic_load_explicit(&live.calibration_due, memory_order_relaxed))
        calibrate();
    entry->changing = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (!entry->calls)
        entry->first_began = tally->began;
    entry->last_ended = now;
    entry->calls = tally->calls;
    entry->iterations = tally->iterations;
    entry->ticks = tally->ticks;
    entry->union_ticks = tally->union_ticks;
    entry->innermost_ticks = tally->innermost_ticks;
    update_threads(entry, tally);
    entry->declared_flops = declared_total(&tally->declared_flops, tally->ticks);
    entry->declared_bytes = declared_total(&tally->declared_bytes, tally->ticks);
    if (qprof_records.traced)
        memcpy(entry->counts, tally->counts, sizeof entry->counts);
    if (qprof_records.traced && qprof_active_tracer()->failure())
        live.head->incomplete = true;
    entry->open = tally->depth > 0;
    atomic_signal_fence(memory_order_seq_cst);
    entry->changing = false;
}
