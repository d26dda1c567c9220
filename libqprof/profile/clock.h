/* A signal at steady intervals of one thread's own CPU time. A thread that sleeps gets none, so no system
 * call is ever interrupted. */
#ifndef QPROF_PROFILE_CLOCK_H
#define QPROF_PROFILE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct qprof_clock {
    void *event; /* the mapping that keeps a perf event alive, or NULL */
    bool has_timer;
    int timer;
};

/* Have every clock call `tick`, as a signal handler, with the address of the interrupted instruction.
 * Returns 0 or a negative errno. */
int qprof_clock_handle(void (*tick)(uint64_t address));

/* Start or stop the calling thread's clock. If it cannot be started, it never ticks. */
void qprof_clock_start(struct qprof_clock *clock);
void qprof_clock_stop(struct qprof_clock *clock);

#endif
