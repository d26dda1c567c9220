/* Noticing that the program consults something that differs from run to run: a clock, a timer, random
 * numbers, its process number, the state of the system, or the progress of other threads and processes.
 * Its work may then differ too, so qplot counts it again. */
#ifndef QPROF_TRACE_RUNTIME_VARIATION_H
#define QPROF_TRACE_RUNTIME_VARIATION_H

#include <stdint.h>

/* `pass_directory` is where QPROF_VARIES_MARK is to be left, or NULL. */
void qprof_variation_start(const char *pass_directory);

void qprof_note_variation(void);

/* Do so if this system call, which has succeeded, is of that kind. */
void qprof_note_call_variation(long number, const uint64_t argument[6]);

#endif
