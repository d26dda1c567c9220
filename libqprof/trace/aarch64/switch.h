/* What switch.S and the C around it need of each other. */
#pragma once

#include "trace/runtime/thread.h"

/* Load the thread's state, but for x16 and x17, and jump to thread->resume. */
_Noreturn void qprof_load_and_jump(struct qprof_thread *thread, bool translated);

/* Have the kernel load all of it and go on natively. No instruction can jump with every register in use. */
_Noreturn void qprof_resume_through_kernel(struct qprof_thread *thread);
_Noreturn void qprof_return_through_frame(void *frame);

/* qprof_guarded_syscall(), given the thread's flag for a pending signal. */
long qprof_syscall_unless(const struct qprof_call *call, const volatile int *pending);
