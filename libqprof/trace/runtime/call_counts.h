/* Counting the program's system calls by kind. */
#pragma once

#include "trace/runtime/thread.h"

/* For a call that has been made. `old_break` is where the heap ended before a brk. */
void qprof_count_system_call(struct qprof_thread *thread, long number, const uint64_t argument[6],
                             long result, uint64_t old_break);
