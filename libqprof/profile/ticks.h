/* A tick at steady intervals of one thread's own CPU time. A thread that sleeps gets none, so its system
 * calls are not interrupted. */
#ifndef QPROF_PROFILE_TICKS_H
#define QPROF_PROFILE_TICKS_H

#include <stdint.h>

/* Have every thread's clock call `tick`, as a signal handler, with the interrupted instruction's address and
 * the CPU time that it stands for. Address 0 stands for system calls made from an unknown place.
 * Returns 0 or a negative errno. */
int qprof_ticks_handle(void (*tick)(uint64_t address, uint64_t nanoseconds));

/* Start or stop the calling thread's clock. If it cannot be started, it never ticks. */
void qprof_ticks_start(void);
void qprof_ticks_stop(void);

#endif
