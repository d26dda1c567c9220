/* Crossings between the program and the tracer, written in switch.S. */
#ifndef QPROF_TRACE_RUNTIME_SWITCH_H
#define QPROF_TRACE_RUNTIME_SWITCH_H

#include "trace/runtime/thread.h"

/* The XSAVE components that the tracer's own code may change: x87, SSE, AVX and AVX-512. */
extern uint32_t qprof_vector_components;

/* Translated code jumps to these, with the home registers borrowed. The scratch register holds a
 * struct qprof_exit for qprof_leave, and an indirect branch's target for the other two. */
void qprof_leave(void);
void qprof_counted_miss(void);
void qprof_quiet_miss(void);

/* The return address of a call into libqprof.so. Tracing goes on at thread->marker_return. */
void qprof_marker_returned(void);

/* Jump here from a function's end to have its caller traced from there on. */
void qprof_take_over(void);

/* Load the calling thread's saved state and go on at thread->resume. */
_Noreturn void qprof_resume(bool translated);

/* The program's system call, or SYSCALL_POSTPONED. A signal handler that interrupts it between these
 * labels, which a restarted call also is, must send it to qprof_guard_postpone. */
long qprof_guarded_syscall(const uint64_t reg[QPROF_REGISTER_COUNT]);
extern const char qprof_guard_begin[], qprof_guard_end[], qprof_guard_postpone[];

/* The program's clone system call with these flags, but the child runs start(thread) on `stack`. */
long qprof_clone(uint64_t flags, void *stack, const uint64_t reg[QPROF_REGISTER_COUNT],
                 void (*start)(struct qprof_thread *), struct qprof_thread *thread);

/* Clear *in_use and end the calling thread, without using its stack in between. */
_Noreturn void qprof_end_thread(long status, atomic_int *in_use);

/* The restorer of the tracer's own signal handler. */
void qprof_return_from_signal(void);

#endif
