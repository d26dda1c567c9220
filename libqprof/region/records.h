/* What the markers record: regions, threads, and a tally for each region on each thread.
 *
 * A thread writes its own records without a lock. Nothing is ever freed, and whatever links records or may
 * move is changed under qprof_records.lock, so a report can be made while threads run; it may then catch a
 * call half recorded. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <uthash.h>

#include "base/system.h"
#include "region/footprints.h"
#include "region/histogram.h"
#include "region/offload.h"
#include "region/preemption.h"
#include "region/source.h"
#include "region/workers.h"

enum {
    QPROF_MAX_REGIONS = 1000000,
    QPROF_MAX_OPEN_CALLS = 1 << 20, /* on one thread */
    QPROF_RECENT_BITS = 11,
};

/* What lets a process-wide call overlap other threads' calls of the same region and count nothing twice;
 * see counting.c. */
struct qprof_overlap {
    pthread_mutex_t lock;
    _Atomic uint64_t step; /* of the process-wide calls */
    atomic_uint own_calls; /* open ones that cover their own thread */
    bool straddled;
    bool miscounted;
    uint64_t *enclosed; /* a total, then the open process-wide call's first reading */
};

struct qprof_region {
    /* The threads that have it open. A line to itself, since they all write it. */
    _Alignas(QPROF_RECORD_ALIGNMENT) _Atomic unsigned open_threads;

    _Alignas(QPROF_RECORD_ALIGNMENT) _Atomic unsigned most_open_threads;
    const struct qprof_region *parent;
    struct qprof_tally *tallies, *last_tally;
    size_t number; /* in order of first use */
    uint32_t profile_number;
    atomic_bool warned;
    bool left_open, was_reset;

    /* For process-wide calls. */
    _Atomic uint64_t workers_iterations; /* declared in the current one by threads with no region open */
    struct qprof_census census;          /* the latest, which during a censused call is that at its start */
    uint64_t censused_until;             /* in the main thread's process_wide_ticks */
    struct qprof_workers workers;
    struct qprof_overlap overlap;

    struct qprof_footprint_samples footprints;
    struct qprof_device_use device;

    UT_hash_handle hh;
    char name[];
};

/* A figure of QPROF_MODEL. */
struct qprof_declared {
    double in_call, sum;
    uint64_t ticks; /* of the calls that gave it */
    bool given, given_in_call;
};

/* A tally's totals when it had completed 2^k outermost calls. */
struct qprof_tally_checkpoint {
    struct qprof_tally_checkpoint *next;
    uint64_t calls, iterations, ticks, preempted_ticks;
    uint64_t counts[];
};

/* One thread's calls of one region. A recursive call counts, but only the outermost is measured. */
struct qprof_tally {
    struct qprof_region *region;
    const char *name;    /* the region's */
    const char *literal; /* the same text at an address where it can never change */

    /* The outermost open call. */
    uint32_t depth;
    uint32_t ignored_calls; /* open ones, past QPROF_MAX_OPEN_CALLS */
    bool process_wide;
    bool opened_first; /* no other thread had the region open */
    bool censused;
    bool read_own_thread;
    bool declared_in_call;
    uint64_t began;
    uint64_t call_recursions, call_iterations, call_preempted_ticks;
    uint64_t overlap_step;
    uint64_t round; /* under the tracer, the calls before it, which a reset does not change */
    struct qprof_usual_footprint usual_footprint;

    /* Completed calls. A reset zeroes all from here up to the histogram. */
    uint64_t calls, outermost_calls, iterations;
    uint64_t ticks;
    uint64_t process_wide_ticks; /* a part of `ticks` */
    uint64_t preempted_ticks;    /* likewise */
    uint64_t guessed_ticks;      /* a part of that */
    uint64_t innermost_ticks;    /* during which no later region was open on the thread */
    /* The times at which this thread was the last to close the region, less those at which it was the
     * first to open it. Summed over threads, that is the time for which it was open on any. */
    uint64_t union_ticks;
    struct qprof_kernel_use kernel;

    uint64_t last_preempted; /* when it was last charged by a check */
    uint64_t census_due;     /* in process_wide_ticks */
    uint64_t checkpoint_due; /* in outermost_calls */
    struct qprof_histogram histogram;
    struct qprof_declared declared_flops, declared_bytes;
    struct qprof_tally_checkpoint *checkpoints, *spare_checkpoints;
    bool from_main_thread;
    struct qprof_live_entry *live;

    struct qprof_tally *next; /* of the same region */
    UT_hash_handle hh;        /* of the same thread */

    /* With a source of counts: the total, then the open call's first reading of the thread. */
    uint64_t counts[];
};

/* A new thread takes over the record of one that has ended, so there are as many as there were at once. */
struct qprof_marking_thread {
    bool in_marker; /* a signal handler's markers, or an allocator's, must then be ignored */
    bool is_main;
    bool in_use;
    bool attached;
    size_t open_count, open_capacity;
    struct qprof_tally **open; /* in order of opening */
    uint64_t last_marker;      /* its time */
    struct qprof_preemption_state preemption;

    struct qprof_tally *recent[1 << QPROF_RECENT_BITS]; /* by the address of a name, which may be reused */
    struct qprof_tally *tallies;                        /* by name */
    void *attachment;                                   /* to the source of counts */
    struct qprof_open_footprints footprints;
    struct qprof_marking_thread *next;
    uint64_t readings[]; /* room for one of the thread and one of the process */
};

struct qprof_records {
    /* The innermost process-wide region, which stands in where another thread has none open. */
    struct qprof_region *_Atomic enclosing;

    pthread_mutex_t lock;         /* recursive, since exit() may be called from a signal handler */
    struct qprof_region *regions; /* by name, in order of first use */
    struct qprof_marking_thread *threads;

    /* Every marker reads from here on, so this is off the line that the main thread keeps writing. The first
     * four are set before any thread has a record. */
    _Alignas(QPROF_RECORD_ALIGNMENT) const struct qprof_count_source *source; /* NULL for time alone */
    bool traced;
    bool keep_checkpoints;
    bool is_rank;

    bool live; /* tallies are copied to a live file */

    atomic_bool workers_have_marked;
    _Atomic uint64_t partial_report_due; /* the time after which a QPROF_END writes one */
    double marker_ticks;                 /* that a BEGIN and an END take together; 0 until it is measured */

    const struct qprof_region *parents_regions; /* in a pass: those that there were before fork() */
};

extern struct qprof_records qprof_records __attribute__((visibility("hidden")));

/* Start with no records. Any earlier ones, which a forked child has, stay readable. */
void qprof_records_reset(void);

/* A record for the calling thread, or NULL without memory. */
struct qprof_marking_thread *qprof_thread_claim(void);
void qprof_thread_release(struct qprof_marking_thread *thread);

/* The thread's tally of that name, or NULL. */
struct qprof_tally *qprof_tally_find(const struct qprof_marking_thread *thread, const char *name);

/* The same, made if it is new. Returns NULL, with one warning for the process, when there is no room. */
struct qprof_tally *qprof_tally_get(struct qprof_marking_thread *thread, const char *name);

/* Make room for another open call. Returns false, with one warning for the process, if there is none. */
bool qprof_thread_grow(struct qprof_marking_thread *thread);

/* Note the tally's totals as its next checkpoint. */
void qprof_tally_checkpoint(struct qprof_tally *tally);

/* Forget the completed calls. Only the tally's own thread may do so. */
void qprof_tally_reset(struct qprof_tally *tally);

/* What follows the region's name in its row. A pass's processes are added up by name, and the rows that a
 * parent had before it forked must stay its own. */
const char *qprof_row_suffix(const struct qprof_region *region);

/* Print `region "NAME" PROBLEM`, unless there has been a warning about this region or too many about others.
 */
void qprof_region_warn(struct qprof_region *region, const char *problem);

/* A declared total stands if the calls that gave it took nine tenths of the time. */
static inline bool qprof_declared_enough(uint64_t declared_ticks, uint64_t ticks)
{
    return declared_ticks >= ticks - ticks / 10;
}

static inline size_t qprof_count_words(void)
{
    return qprof_records.source ? qprof_records.source->words : 0;
}

/* Reading counts, and taking a census of threads, at the two ends of a region's outermost call. */

/* Whether the call that `tally` is opening needs more than the clock. */
static inline bool qprof_call_needs_counting(const struct qprof_tally *tally)
{
    return qprof_records.source || (tally->process_wide && tally->process_wide_ticks >= tally->census_due);
}

/* Whether the call that `tally` is closing does. */
static inline bool qprof_call_was_counted(const struct qprof_tally *tally)
{
    return qprof_records.source || tally->censused;
}

void qprof_counting_begin(struct qprof_marking_thread *thread, struct qprof_tally *tally);
void qprof_counting_end(struct qprof_marking_thread *thread, struct qprof_tally *tally, uint64_t now);
