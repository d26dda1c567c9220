/* Finding out whether a process of a traced pass went on as a program that the tracer could not enter, and
 * that so left no pass file. Each leaves empty files, named by its id, in the pass's directory. */
#ifndef QPROF_JOIN_EXEC_MARKS_H
#define QPROF_JOIN_EXEC_MARKS_H

#include <stdbool.h>

/* This process has started under the tracer. */
void qprof_mark_process_start(const char *directory);

/* This process is about to call execve, or a child of vfork() has done so. Keeps errno. */
void qprof_mark_process_exec(const char *directory, long process);

/* Whether, in a pass that has ended, some execve led to no traced start. So does a vfork child's that
 * failed. */
bool qprof_exec_went_untraced(const char *directory);

#endif
