#ifndef QPROF_TRACE_RUNTIME_CLONE_H
#define QPROF_TRACE_RUNTIME_CLONE_H

#include "trace/runtime/thread.h"

/* The program's clone, fork or vfork system call, with signals blocked; `mask` is the program's. Threads
 * and forked processes are traced. A vfork child runs natively until it starts another program. */
long qprof_run_clone(struct qprof_thread *thread, uint64_t mask, bool quiet);

#endif
