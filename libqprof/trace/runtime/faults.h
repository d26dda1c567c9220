/* Faults of the program's own instructions, which happen in the middle of translated code. */
#ifndef QPROF_TRACE_RUNTIME_FAULTS_H
#define QPROF_TRACE_RUNTIME_FAULTS_H

#include <ucontext.h>

#include "trace/runtime/thread.h"

/* The index in a ucontext's gregs of each register. */
extern const uint8_t qprof_context_index[QPROF_REGISTER_COUNT];

/* In a signal handler: change the context of a fault in translated code so that it leaves through
 * qprof_fault_exit with the program's own registers and address. */
void qprof_unwind_fault(struct qprof_thread *thread, ucontext_t *context);

/* After that exit: count the part of the block that ran. Returns whether the block is quiet. */
bool qprof_count_up_to_fault(struct qprof_thread *thread);

#endif
