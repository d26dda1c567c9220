/* What the kernel did for some threads, and how long they slept. */
#pragma once

#include <stdint.h>

/* Times are in nanoseconds. The kernel tells its own time from the program's only at its ticks, 100 to 1,000
 * times a second, so that of a brief stretch is right only on average. */
struct qprof_kernel_use {
    int64_t system, faults, sleeps;
    int64_t grown_kibibytes; /* by which the process's peak memory rose */
    int64_t asleep;          /* of the thread that took the readings */
    int64_t others_cpu;      /* of the other threads that are covered */
};

static inline void qprof_kernel_use_add(struct qprof_kernel_use *sum, const struct qprof_kernel_use *more)
{
    sum->system += more->system;
    sum->faults += more->faults;
    sum->sleeps += more->sleeps;
    sum->grown_kibibytes += more->grown_kibibytes;
    sum->asleep += more->asleep;
    sum->others_cpu += more->others_cpu;
}

struct qprof_row;

/* Set the figures of a row that has its seconds, threads and preempted time. */
void qprof_fill_kernel_use(struct qprof_row *row, const struct qprof_kernel_use *use);
