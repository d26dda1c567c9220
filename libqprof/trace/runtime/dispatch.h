/* What happens each time that a thread leaves translated code. */
#pragma once

#include "trace/runtime/block.h"
#include "trace/runtime/thread.h"

/* Exits that belong to no block. */
extern struct qprof_exit qprof_counted_miss_exit, qprof_quiet_miss_exit, qprof_gate_exit,
    qprof_marker_return_exit, qprof_fault_exit;

/* Deal with the exit and set thread->resume. Returns whether that is translated code. */
bool qprof_dispatch(struct qprof_thread *thread, struct qprof_exit *exit);

/* Let the thread, which must be settled, call the functions of struct qprof_tracer, or stop it. */
void qprof_enter_markers(struct qprof_thread *thread);
void qprof_leave_markers(struct qprof_thread *thread);

/* The calling thread if it is traced and now in libqprof.so's code; otherwise NULL. */
struct qprof_thread *qprof_thread_in_markers(void);

/* Make the system call that ends just before thread->pc, and update the thread's saved state as the
 * kernel would. Returns whether the thread goes on as quiet code. */
bool qprof_run_syscall(struct qprof_thread *thread, bool quiet);

/* Run the vDSO's function at thread->pc, which stands for that system call, and return from it. */
void qprof_run_clock_call(struct qprof_thread *thread, long number);

/* The program's clone, fork or vfork system call, with signals blocked; `mask` is the program's. Threads
 * and forked processes are traced. A vfork child runs natively until it starts another program. */
long qprof_run_clone(struct qprof_thread *thread, const struct qprof_call *call, uint64_t mask, bool quiet);
