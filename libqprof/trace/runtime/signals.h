/* The program's signal handlers run translated, like the rest of it. The kernel delivers a signal to the
 * tracer, which holds it, with all others blocked, until the thread stands between two of the program's
 * instructions, and then does what the kernel would have done. */
#pragma once

#include "trace/runtime/thread.h"

/* Take over the handlers that are already set; and in a process that saves its work, the signals that
 * would end it. */
void qprof_install_handlers(void);

/* The program's rt_sigaction system call. */
long qprof_sigaction(int number, const struct qprof_action *action, struct qprof_action *old,
                     size_t mask_size);

/* The program's sigaltstack system call. The kernel knows only the tracer's own signal stack. */
long qprof_sigaltstack(struct qprof_thread *thread, const stack_t *stack, stack_t *old);

/* The program's rt_sigreturn system call, with signals blocked. Returns whether quiet code goes on. */
bool qprof_sigreturn(struct qprof_thread *thread);

/* Set the calling thread's mask, and return the old one. */
uint64_t qprof_set_signal_mask(uint64_t mask);

/* Start the program's handler for the pending signal, by changing the thread's saved state. */
void qprof_deliver_signal(struct qprof_thread *thread, bool quiet);

/* The program has jumped to memory that it cannot execute. */
void qprof_raise_fetch_fault(struct qprof_thread *thread);

/* Give the kernel the program's own handlers and this thread's own signal stack and pending signal. */
void qprof_signals_hand_back(struct qprof_thread *thread);
