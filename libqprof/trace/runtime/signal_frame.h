/* The frame that a signal handler finds on its stack, laid out as the kernel does it, so that handlers
 * and unwinders can read and change it. */
#ifndef QPROF_TRACE_RUNTIME_SIGNAL_FRAME_H
#define QPROF_TRACE_RUNTIME_SIGNAL_FRAME_H

#include <ucontext.h>

#include "trace/runtime/signals.h"

/* Learn which vector state this CPU has. Returns false if it has no XSAVE. */
bool qprof_vector_state_start(void);

/* The kernel's mask is the first 64 bits of glibc's. */
static inline uint64_t *qprof_context_mask(ucontext_t *context)
{
    return &context->uc_sigmask.__val[0];
}

/* Save the thread's state on the program's stack, and set it up to call the handler. */
void qprof_push_signal_frame(struct qprof_thread *thread, const struct qprof_action *action, bool quiet);

/* The program's rt_sigreturn system call, with signals blocked. Returns what was pushed as `quiet`. */
bool qprof_pop_signal_frame(struct qprof_thread *thread);

/* The program's sigaltstack system call. The kernel knows only the tracer's own signal stack. */
long qprof_sigaltstack(struct qprof_thread *thread, const stack_t *stack, stack_t *old);

#endif
