/* A child may be killed at any time, so it saves its counts at every system call, where an idle worker
 * waits. Its ancestors see them too, and so know which of their regions only waited for it. */
#pragma once

#include "trace/runtime/thread.h"
#include "trace/saved.h"

/* Save the work done from now on. The process has one thread. */
void qprof_saving_start(const struct qprof_saving *places);

/* In a forked child, whose places are still its parent's. */
void qprof_saving_stop(void);

/* Whether it does so at every system call. The first process of a pass does only at its end. */
bool qprof_is_saving(void);

/* Call before a new thread starts, with 1, and with -1 if it could not. */
void qprof_saving_add_threads(int count);

/* Call around a system call of the program's, with its number. */
void qprof_save_before_syscall(struct qprof_thread *thread, uint64_t number);
void qprof_save_after_syscall(struct qprof_thread *thread, uint64_t number, long result);

/* A signal is about to end the process. Unless the process brought that on itself, it may have cut work
 * short at a point that no other run would share, and then the saved work stays incomplete. */
void qprof_save_at_fatal_signal(struct qprof_thread *thread, bool self_inflicted);
