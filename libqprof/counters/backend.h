/* The interface behind which perf_event and PAPI count groups of events. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "counters/event.h"

enum {
    QPROF_MAX_MEMBERS = 32
};

/* A group's part of a reading, laid out as the kernel's group read is. Times are in nanoseconds. */
enum {
    QPROF_SLOT_MEMBERS, /* anything but the group's size marks a failed read; in a total, the calls lost */
    QPROF_SLOT_ENABLED,
    QPROF_SLOT_RUNNING,
    QPROF_SLOT_COUNTS,
    QPROF_MAX_GROUP_WORDS = QPROF_SLOT_COUNTS + QPROF_MAX_MEMBERS,
};

/* Events of one kind that count at the same time. */
struct qprof_group {
    const struct qprof_backend *backend;
    enum qprof_event_kind kind;
    const struct qprof_event *members[QPROF_MAX_MEMBERS];
    size_t size;
    size_t offset; /* of its part of a reading */
};

enum qprof_reach {
    QPROF_REACH_SELF,     /* the calling thread */
    QPROF_REACH_THREADS,  /* thread `id`, and the threads that it and they go on to create */
    QPROF_REACH_FAMILY,   /* those, and child processes too */
    QPROF_REACH_PROGRAMS, /* the child processes alone, each from its exec */
    QPROF_REACH_CPU,      /* everything on the socket of CPU `id` */
};

struct qprof_target {
    enum qprof_reach reach;
    int id;
    bool pinned; /* ahead of the groups that take turns; if it does not fit, its reads fail */
};

/* An open group. Each back end's own structure starts with this. */
struct qprof_handle {
    const struct qprof_group *group;
};

struct qprof_backend {
    /* Start counting. Returns 0 or a negative errno; -EINVAL is also the answer to a reach that it lacks. */
    int (*open)(const struct qprof_group *group, struct qprof_target target, struct qprof_handle **out);

    /* Write the group's part of a reading, and keep errno. Only the thread itself may read QPROF_REACH_SELF,
     * but for a group of kind QPROF_EVENT_SHARED. */
    void (*read)(struct qprof_handle *handle, uint64_t *words);

    void (*close)(struct qprof_handle *handle);
};

extern const struct qprof_backend qprof_perf_backend, qprof_papi_backend;

static inline size_t qprof_group_words(const struct qprof_group *group)
{
    return QPROF_SLOT_COUNTS + group->size;
}

/* PAPI's groups hold their counters all the time. */
static inline bool qprof_group_takes_turns_at_core(const struct qprof_group *group)
{
    return group->kind == QPROF_EVENT_CORE && group->backend != &qprof_papi_backend;
}

static inline bool qprof_group_follows_threads(const struct qprof_group *group)
{
    return group->kind == QPROF_EVENT_CORE || group->kind == QPROF_EVENT_SOFTWARE;
}

/* Reading counters with no system call, through the page that the kernel keeps for each event. */

typedef const volatile struct perf_event_mmap_page qprof_user_page;

/* Whether this architecture and kernel let the page's event be read from user mode. */
bool qprof_user_page_serves(qprof_user_page *page);

/* Write a group's part of a reading from its members' pages, in the counted thread. Returns false if the
 * kernel must be asked instead: the group is rotated out, or kept changing. */
bool qprof_user_page_read(qprof_user_page *const *pages, size_t count, uint64_t *words);

/* What the kernel says of its PMUs, each of which is a device under /sys/bus/event_source/devices. */

bool qprof_device_has(const char *device, const char *file);

/* Write the name of the device with that perf_event type, or "". */
void qprof_device_of_type(unsigned type, char *device, size_t size);

/* Write the CPUs on which an uncore device is opened, one for each socket, and return how many. */
size_t qprof_device_cpus(const char *device, int *cpus, size_t most);

/* Whether the CPU has several kinds of core, each with a PMU of its own. */
bool qprof_cores_are_hybrid(void);
