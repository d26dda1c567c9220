/* The program's system calls. */
#ifndef QPROF_TRACE_RUNTIME_SYSCALLS_H
#define QPROF_TRACE_RUNTIME_SYSCALLS_H

#include "trace/runtime/thread.h"

/* Make the system call that ends just before thread->pc, and update the thread's saved state as the
 * kernel would. Returns whether the thread goes on as quiet code. */
bool qprof_run_syscall(struct qprof_thread *thread, bool quiet);

/* Run the vDSO's function at thread->pc, which stands for that system call, and return from it. */
void qprof_run_clock_call(struct qprof_thread *thread, long number);

/* The program's clone, fork or vfork system call, with signals blocked; `mask` is the program's. Threads
 * and forked processes are traced. A vfork child runs natively until it starts another program. */
long qprof_run_clone(struct qprof_thread *thread, const struct qprof_call *call, uint64_t mask, bool quiet);

#endif
