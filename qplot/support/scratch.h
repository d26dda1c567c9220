/* Temporary folders. */
#pragma once

#include "base/message.h"

/* Make a folder that only this user can enter, inside `parent`, or inside TMPDIR if that is NULL.
 * It goes when this process ends, even by a crash or SIGKILL.
 * Returns 0 with its canonical path in *folder, or a negative errno with *folder NULL. */
int qplot_scratch_make(const char *parent, char **folder, struct qprof_error *error);

/* Remove such a folder with all that it holds, and free the path, which may be NULL. Follows no links. */
void qplot_scratch_remove(char *folder);

/* The same for a file or folder inside one. */
void qplot_remove_tree(const char *path);
