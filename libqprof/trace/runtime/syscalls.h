#ifndef QPROF_TRACE_RUNTIME_SYSCALLS_H
#define QPROF_TRACE_RUNTIME_SYSCALLS_H

#include "trace/runtime/thread.h"

/* Make the system call that ends just before thread->pc, and update the thread's saved state as the
 * kernel would. Returns whether the thread goes on as quiet code. */
bool qprof_run_syscall(struct qprof_thread *thread, bool quiet);

/* Run the vDSO's function at thread->pc, which stands for that system call, and return from it. */
void qprof_run_clock_call(struct qprof_thread *thread, long number);

#endif
