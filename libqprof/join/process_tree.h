/* With LD_PRELOAD and no qplot, every program that a command starts is traced too, and each would write its
 * own whole run over the others'. So they leave pass files in a folder of the first process, the head, which
 * adds them up when it ends. A program with markers reports for itself, and the head then writes nothing. */
#pragma once

#include <stdbool.h>

#include "join/delivery.h"

struct qprof_process_tree {
    char folder[128]; /* "" if the process is in none */
    long head;
};

/* If the library is preloaded, join an ancestor's tree or found one. Takes no memory. */
void qprof_process_tree_join(struct qprof_process_tree *tree, const struct qprof_delivery *delivery,
                             char *const *envp);

/* qprof_report_deliver() for a member. `ends` is false if the process goes on, even as another program. */
void qprof_process_tree_deliver(const struct qprof_process_tree *tree, struct qprof_report *seen,
                                struct qprof_delivery *delivery, bool ends);

/* Finding out whether a process of a traced pass went on as a program that the tracer could not enter, and
 * that so left no pass file. Each leaves empty files, named by its id, in the pass's directory. */

/* This process has started under the tracer. */
void qprof_mark_process_start(const char *directory);

/* This process is about to call execve, or a child of vfork() has done so. Keeps errno. */
void qprof_mark_process_exec(const char *directory, long process);

/* Whether, in a pass that has ended, some execve led to no traced start. So does a vfork child's that
 * failed. */
bool qprof_exec_went_untraced(const char *directory);
