/* The time for which a thread could have run but was kept off its core: by other threads, by its cgroup's
 * quota or by a hypervisor. Sleeping and blocking are no part of it.
 *
 * Asking the kernel takes system calls, so a marker does it only when a check is due. Any gap between two
 * markers that could hold a time slice makes one due, so the wait is charged to the calls that it fell in.
 * The same checks tell what the kernel did meanwhile. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "region/kernel_use.h"

/* One thread's figures at its last check. Starts zeroed. */
struct qprof_preemption_state {
    uint64_t due; /* in ticks */
    uint64_t ticks;
    int64_t nanoseconds, cpu_nanoseconds;
    int64_t delay;         /* see qprof_run_delay() */
    int64_t charged_delay; /* the part of it that checks have returned */
    long sleeps, switches; /* voluntary and involuntary */

    struct qprof_kernel_reading {
        struct qprof_kernel_use use; /* running totals */
        int64_t cpu, sampled_system; /* the second is whole ticks of the scheduler */
    } own, process;
    int64_t last_sleep;    /* when a check last found one, in nanoseconds */
    uint64_t cost, credit; /* in ticks: of that check, and what early ones may still take */
};

struct qprof_preemption {
    uint64_t ticks;
    bool guessed; /* the thread also slept, and the kernel does not tell the two apart */
    struct qprof_kernel_use own, process;
};

/* The calling thread's preemption from its last check up to `now`, which it has just read. The first check
 * finds none. `process` is filled in only if every check asks for it. Keeps errno, and is no cancellation
 * point. */
struct qprof_preemption qprof_preemption_check(struct qprof_preemption_state *state, uint64_t now,
                                               bool reads_process);
