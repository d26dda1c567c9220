/* The perf_event back end. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/arch.h"
#include "counters/backend.h"

enum {
    MOST_READ_TRIES = 2000,
    RETRY_NANOSECONDS = 20000,
    HIGH_DESCRIPTOR = 4096,
    /* Bit 35 of the flags, which headers before Linux 5.13 do not name. */
    INHERIT_THREAD_BIT = 35,
};

struct perf_handle {
    struct qprof_handle base;
    size_t open_count;
    bool mapped; /* every member has a page that serves */
    bool lost;   /* the program closed our descriptors, whose numbers may be its own by now */
    int descriptors[QPROF_MAX_MEMBERS];
    qprof_user_page *pages[QPROF_MAX_MEMBERS];
    uint64_t leader_id;
};

static void set_inherit_thread(struct perf_event_attr *attr)
{
    __u64 *flags = &attr->read_format + 1;
    *flags |=
        1ull << (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? INHERIT_THREAD_BIT : 63 - INHERIT_THREAD_BIT);
}

/* Twenty events on each of a hundred threads would use up the usual 1,024 descriptors; and if the program
 * closed ours, its next file would get their number and we would read its data. So they move above its limit,
 * which is lifted only for that moment, or else to numbers that it is unlikely to reach. */
static int keep_out_of_the_way(int descriptor)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct rlimit limit = {0};
    int moved = -1;

    pthread_mutex_lock(&lock);
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur < limit.rlim_max && limit.rlim_cur <= HIGH_DESCRIPTOR &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0) {
        moved = fcntl(descriptor, F_DUPFD_CLOEXEC, (int)limit.rlim_cur);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    if (moved < 0)
        moved = fcntl(descriptor, F_DUPFD_CLOEXEC, (int)MIN(limit.rlim_cur / 2, HIGH_DESCRIPTOR));
    pthread_mutex_unlock(&lock);
    close(descriptor);
    return moved < 0 ? -EMFILE : moved;
}

static int open_event(const struct qprof_event *event, struct qprof_target target, int leader)
{
    struct perf_event_attr attr = event->attr;
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.disabled = leader < 0; /* so that all members start together */
    attr.pinned = leader < 0 && target.pinned;
    attr.enable_on_exec = leader < 0 && target.reach == QPROF_REACH_PROGRAMS;
    attr.inherit = target.reach != QPROF_REACH_SELF && target.reach != QPROF_REACH_CPU;
    if (target.reach == QPROF_REACH_THREADS)
        set_inherit_thread(&attr);

    bool on_cpu = target.reach == QPROF_REACH_CPU;
    long descriptor = syscall(SYS_perf_event_open, &attr, on_cpu ? -1 : target.id, on_cpu ? target.id : -1,
                              leader, PERF_FLAG_FD_CLOEXEC);
    return descriptor < 0 ? -errno : keep_out_of_the_way((int)descriptor);
}

static void unmap_pages(struct perf_handle *handle)
{
    for (size_t i = 0; i < handle->open_count && handle->pages[i]; i++) {
        munmap((void *)handle->pages[i], (size_t)getpagesize());
        handle->pages[i] = NULL;
    }
    handle->mapped = false;
}

static void map_pages(struct perf_handle *handle)
{
    handle->mapped = true;
    for (size_t i = 0; i < handle->open_count && handle->mapped; i++) {
        void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, handle->descriptors[i], 0);
        handle->pages[i] = page == MAP_FAILED ? NULL : page;
        if (!handle->pages[i] || !qprof_user_page_serves(handle->pages[i]))
            unmap_pages(handle);
    }
}

static bool still_ours(const struct perf_handle *handle)
{
    uint64_t id;
    return !handle->lost && ioctl(handle->descriptors[0], PERF_EVENT_IOC_ID, &id) == 0 &&
           id == handle->leader_id;
}

static void perf_close(struct qprof_handle *base)
{
    struct perf_handle *handle = (struct perf_handle *)base;
    unmap_pages(handle);
    /* The leader goes last: without it, its members would become groups of their own. */
    if (handle->open_count && still_ours(handle))
        while (handle->open_count)
            close(handle->descriptors[--handle->open_count]);
    free(handle);
}

static int open_members(struct perf_handle *handle, struct qprof_target target)
{
    const struct qprof_group *group = handle->base.group;
    for (size_t i = 0; i < group->size; i++) {
        int descriptor = open_event(group->members[i], target, i ? handle->descriptors[0] : -1);
        if (descriptor < 0)
            return descriptor;
        handle->descriptors[handle->open_count++] = descriptor;
        if (i == 0)
            ioctl(descriptor, PERF_EVENT_IOC_ID, &handle->leader_id);
    }
    if (target.reach == QPROF_REACH_PROGRAMS)
        return 0;
    return ioctl(handle->descriptors[0], PERF_EVENT_IOC_ENABLE, 0) < 0 ? -errno : 0;
}

static int perf_open(const struct qprof_group *group, struct qprof_target target, struct qprof_handle **out)
{
    struct perf_handle *handle = calloc(1, sizeof *handle);
    *out = NULL;
    if (!handle)
        return -ENOMEM;
    handle->base.group = group;
    int status = open_members(handle, target);
    if (status < 0) {
        perf_close(&handle->base);
        return status;
    }
    if (target.reach == QPROF_REACH_SELF && group->kind == QPROF_EVENT_CORE)
        map_pages(handle);
    *out = &handle->base;
    return 0;
}

/* Unlike read(), this is no cancellation point and leaves errno alone. It also saves a return, each of which
 * is mispredicted after a system call. */
static inline long read_directly(int descriptor, void *buffer, size_t size)
{
    return qprof_inline_syscall(SYS_read, descriptor, (long)buffer, (long)size, 0, 0, 0);
}

/* Returns 0, or a negative errno. */
static inline long read_group(const struct perf_handle *handle, uint64_t *words)
{
    size_t bytes = (QPROF_SLOT_COUNTS + handle->open_count) * sizeof *words;
    long got = handle->lost ? -EBADF : read_directly(handle->descriptors[0], words, bytes);
    return got < 0 ? got : got == (long)bytes && words[QPROF_SLOT_MEMBERS] == handle->open_count ? 0 : -EIO;
}

/* ECHILD lasts while an ending thread's copy of the group is half taken down. */
__attribute__((cold, noinline)) static void recover(struct perf_handle *handle, uint64_t *words, long status)
{
    int saved_errno = errno;
    for (int tries = 0; status == -ECHILD && tries < MOST_READ_TRIES; tries++) {
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = RETRY_NANOSECONDS},
                NULL);
        status = read_group(handle, words);
    }
    if (status < 0) {
        handle->lost = !still_ours(handle);
        words[QPROF_SLOT_MEMBERS] = 0;
    }
    errno = saved_errno;
}

static void perf_read(struct qprof_handle *base, uint64_t *words)
{
    struct perf_handle *handle = (struct perf_handle *)base;
    if (handle->mapped && qprof_user_page_read(handle->pages, handle->open_count, words))
        return;
    long status = read_group(handle, words);
    if (status < 0)
        recover(handle, words, status);
}

const struct qprof_backend qprof_perf_backend = {perf_open, perf_read, perf_close};
