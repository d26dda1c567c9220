/* What happens each time that a thread leaves translated code. */
#ifndef QPROF_TRACE_RUNTIME_DISPATCH_H
#define QPROF_TRACE_RUNTIME_DISPATCH_H

#include "trace/runtime/block.h"
#include "trace/runtime/thread.h"

/* Exits that belong to no block. */
extern struct qprof_exit qprof_counted_miss_exit, qprof_quiet_miss_exit, qprof_marker_return_exit,
    qprof_fault_exit;

/* Deal with the exit and set thread->resume. Returns whether that is translated code. */
bool qprof_dispatch(struct qprof_thread *thread, struct qprof_exit *exit);

/* Let the thread, which must be settled, call the functions of struct qprof_tracer, or stop it. */
void qprof_enter_markers(struct qprof_thread *thread);
void qprof_leave_markers(struct qprof_thread *thread);

/* The calling thread if it is traced and now in libqprof.so's code; otherwise NULL. */
struct qprof_thread *qprof_thread_in_markers(void);

#endif
