#ifndef QPROF_TRACE_RUNTIME_DRAIN_H
#define QPROF_TRACE_RUNTIME_DRAIN_H

#include "trace/runtime/thread.h"

/* Hand the calling thread's buffer to the cache model, count what its records stand for, and empty it. */
void qprof_drain(struct qprof_thread *thread);

/* Empty the buffer without modelling it, leaving room for `room` entries before the next check fires. */
void qprof_reset_buffer(struct qprof_thread *thread, unsigned room);

#endif
