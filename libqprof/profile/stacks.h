/* The call paths on which the time sampler has found threads. */
#pragma once

#include <stddef.h>

#include "isa/unwind.h"
#include "trace/shares.h"

/* Call once, on the main thread. Without memory, no path is kept. */
void qprof_stacks_start(void);

/* Say where a new thread's stack ends, and how far it may grow. */
void qprof_stacks_add_thread(const void *end, size_t bytes);

/* In a signal handler: the number of the innermost call that has led to `frame`, or 0. Its path lacks the
 * outer calls if the stack is deep or cannot be followed. As in the tracer, recursion adds none. */
uint32_t qprof_stack_call(struct qprof_frame frame);

void qprof_stacks_visit(void (*visit)(const struct qprof_call_record *call, void *data), void *data);
