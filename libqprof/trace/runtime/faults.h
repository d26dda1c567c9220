/* Faults of the program's own instructions, which happen in the middle of translated code. The first two
 * are parts of qprof_unwind_fault(). */
#pragma once

#include "isa/instruction.h"
#include "trace/runtime/block.h"
#include "trace/runtime/thread.h"

/* Set the thread's pc and its held signal from the address in translated code that the kernel reported,
 * which for a breakpoint may be the one after it. */
const struct qprof_fault_site *qprof_locate_fault(struct qprof_thread *thread, uint64_t reported,
                                                  bool is_after);

/* Once the cursor is in the thread's buffer again. */
void qprof_close_trips_at_fault(struct qprof_thread *thread);

/* After the exit: count the part of the block that ran. Returns whether the block is quiet. */
bool qprof_count_up_to_fault(struct qprof_thread *thread);
