/* Which threads worked in a region that covers the whole process. They pass no marker, so the answer comes
 * from a census of all threads at each end of a call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct qprof_census_entry {
    int64_t id, work;
    int64_t flops; /* 0 unless the census is exact */
    int64_t delay; /* on run queues, in nanoseconds; 0 if unknown */
};

/* The work that each thread has done so far. A zeroed census is that of a process at its start. */
struct qprof_census {
    struct qprof_census_entry *threads; /* by rising id */
    size_t count, capacity;
    bool exact; /* work is instructions, without waiting; otherwise nanoseconds on a CPU */
    /* For CPU time only: the process's, which includes that of ended threads, and the time of day. */
    int64_t process_work, nanoseconds;
    int64_t switches; /* the process's involuntary ones */
    bool lacks_delays;
};

/* Add a thread. Returns 0 or -ENOMEM. */
int qprof_census_add(struct qprof_census *census, struct qprof_census_entry thread);

/* Replace the census with one of CPU time. A thread that spins looks busy in it. Keeps errno. */
void qprof_census_take(struct qprof_census *census, bool single_threaded);

/* The calling thread is the library's own, and does none of the program's work. */
void qprof_census_leave_out_caller(void);

/* What the censused calls of one region have shown. Starts zeroed. */
struct qprof_workers {
    struct qprof_workers_place {
        uint64_t weight; /* of the calls in which this many threads worked, counting from 1 */
        uint64_t work;   /* of the thread that had this place among those of its call */
    } * places;
    size_t size, capacity;
    uint64_t weight;         /* of all calls: their instructions if exact, and otherwise their nanoseconds */
    int64_t longest, uneven; /* if exact: the busiest thread's work in each call, and that beyond the mean */

    /* For how many ticks the working threads other than the main one were kept off their cores. */
    struct qprof_workers_waits {
        uint64_t sum, longest;
        uint64_t observed;  /* the region's ticks that these figures cover */
        uint64_t contended; /* those in which threads seem to have waited, for nobody knows how long */
    } waits;
};

/* Forget the calls, and keep the memory. */
void qprof_workers_clear(struct qprof_workers *workers);

/* Take in the call between two censuses. Without memory it is left out. */
void qprof_workers_add_call(struct qprof_workers *workers, const struct qprof_census *before,
                            const struct qprof_census *after);

/* Take in the waits between two censuses, in which the region ran for `ticks`: in one call from the first to
 * the second, or else in calls that had no census and are taken to have fared as the threads did overall. */
void qprof_workers_add_waits(struct qprof_workers *workers, const struct qprof_census *before,
                             const struct qprof_census *after, uint64_t ticks, bool one_call);

/* The most threads that worked at once, in calls that make up a tenth of the region or more. */
size_t qprof_worker_count(const struct qprof_workers *workers);

struct qprof_row;

/* Give a traced row whose threads never met at a barrier the balance of its whole calls. */
void qprof_fill_uneven_work(struct qprof_row *row, const struct qprof_workers *workers);

/* The mean number of working threads, when no more than `cpus` count. */
double qprof_workers_mean(const struct qprof_workers *workers, size_t cpus);
