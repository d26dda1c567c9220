/* What the parts of the scripted kernel share. */
#pragma once

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

#pragma GCC visibility push(hidden)

enum {
    MILLISECOND = 1000000,
    TURN_MILLISECONDS = 4,
    MOST_DESCRIPTORS = 256,
    FIRST_COUNTER = 0x1000, /* no CPU has it, so rdpmc faults */
    MOST_READS = 200,       /* between two pieces of work */
    MOST_WORDS = 3 + 32,
    WIDTH = 48,
    PAGE_AGE = 777,
    UNCORE_COUNTERS = 4,
    MOST_RIVALS = 16,
};

extern struct script {
    long counters;      /* general ones, which a group is checked against when it opens */
    long pinned;        /* of those, how many are held by others */
    long low;           /* Intel's events of caches and memory accesses fit only so many of them */
    long amd;           /* there are no fixed counters, and event 3 takes a pair */
    long rivals;        /* groups of a parent process, each of which needs every counter */
    long sibling_limit; /* counters left during work, as under erratum HSD29 */
    long refuse;        /* an errno for every event */
    long refuse_uncore;
    long old_kernel; /* inherit_thread is unknown */
    long dead;       /* counters stay at zero */
    long filtered;   /* those that have no rate do */
    long real;       /* so do a group's members beyond so many, whose counters a hypervisor lacks */
    long rdpmc;      /* 1: allowed; 2: allowed, but the page has no times */
    long interrupt;  /* every so many rdpmc, the page changes and the value is stale */
    long noise;      /* CPUs that other processes keep busy */
    long away;       /* percent of the time on another kind of core */
    long ticking;    /* milliseconds of work between two reads, for programs that do no scripted work */
    long cpuid;      /* family * 256 + model: AMD's from family 0x17 on, and else Intel's */
} script;

extern struct event {
    long double rate, count;
    uint64_t start, enabled, running;
    long place; /* in the queue */
    struct perf_event_mmap_page *page;
    struct perf_event_attr attr;
    int leader;
    pid_t thread;
    int cpu, copies;
    bool open, live;
} events[MOST_DESCRIPTORS + MOST_RIVALS];

extern pthread_mutex_t lock;
extern _Atomic uint64_t worked; /* nanoseconds */
extern long last_place;

/* Each takes a group's leader. */
bool fits_alone(int leader);
void enable(int leader);
void publish(int leader);

#pragma GCC visibility pop

static inline bool is_member(int descriptor, int leader)
{
    return events[descriptor].open && events[descriptor].leader == leader;
}
