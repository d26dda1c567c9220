/* What the supervisor does for each use that a call may make of a path. Each function leaves the call
 * answered, or its path fit to go to the kernel, or stops the command. */
#pragma once

#include "qplot/seal/supervisor.h"

struct qplot_path_use {
    struct qplot_supervisor *supervisor;
    struct qplot_call *call;
    int argument; /* the one that points to the path */
    struct qplot_file_place place;
};

/* Fill in the place, as qplot_view_find() does. */
void qplot_path_find(struct qplot_path_use *use, const char *base, const char *path, bool follow);

void qplot_path_look(struct qplot_path_use *use);
void qplot_path_examine(struct qplot_path_use *use); /* a look that takes nothing of the contents */
void qplot_path_execute(struct qplot_path_use *use);
void qplot_path_open(struct qplot_path_use *use, int flags);
void qplot_path_create(struct qplot_path_use *use); /* which fails if something is there */
void qplot_path_remove(struct qplot_path_use *use, bool directory);
void qplot_path_truncate(struct qplot_path_use *use, off_t length);

/* If running this real program would start processes on other nodes in a way that lets them be guarded, see
 * to that and return true. */
bool qplot_path_launch(struct qplot_path_use *use);

/* Change its mode, owner, times or attributes. */
void qplot_path_touch(struct qplot_path_use *use);

/* Give a file a second name. */
void qplot_path_link(struct qplot_path_use *from, struct qplot_path_use *to);

/* `flags` are those of renameat2(). */
void qplot_path_rename(struct qplot_path_use *from, struct qplot_path_use *to, unsigned flags);

/* Descriptors that were opened for reading on a real file before it was copied would miss what the command
 * then writes. So the process that causes the copy is made to open them again, by system calls that are put
 * before its own. */

/* Say that the place has just been copied, for a call that `writes` to it or not. The call may be put off. */
void qplot_reopen_begin(struct qplot_path_use *use, bool writes);

/* Put off a call if its thread has a descriptor left to open again. Returns whether it did. */
bool qplot_reopen_continue(struct qplot_supervisor *supervisor, struct qplot_call *call);
