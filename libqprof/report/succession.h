/* Finding out whether a process of a traced pass went on as a program that the tracer could not enter, and
 * that so left no pass file. Each leaves empty files, named by its id, in the pass's directory. */
#ifndef QPROF_REPORT_SUCCESSION_H
#define QPROF_REPORT_SUCCESSION_H

#include <stdbool.h>

/* This process has started under the tracer. */
void qprof_succession_mark_start(const char *directory);

/* This process is about to call execve, or a child of vfork() has done so. Keeps errno. */
void qprof_succession_mark_exec(const char *directory, long process);

/* Whether, in a pass that has ended, some execve led to no traced start. So does a vfork child's that
 * failed. */
bool qprof_succession_is_broken(const char *directory);

#endif
