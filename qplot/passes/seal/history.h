/* What the run before a replay did to files, as far as their time stamps and its first listing tell.
 * With no earlier run (`start` is NULL) nothing has changed. Paths are canonical. */
#ifndef QPLOT_PASSES_SEAL_HISTORY_H
#define QPLOT_PASSES_SEAL_HISTORY_H

#include <stdbool.h>
#include <sys/stat.h>

#include "replay/start.h"

/* lstat, with the time of birth where the file system keeps it. Returns 0 or a negative errno. */
int qplot_file_status(const char *path, struct statx *status);

/* Whether `path` is `folder` or lies below it. */
bool qplot_path_within(const char *path, const char *folder);

/* Whether the kernel makes up the file: /proc, /sys and /dev, but not /dev/shm. */
bool qplot_path_is_kernels(const char *path);

/* Whether the file was created or changed since the run began. */
bool qplot_history_changed(const struct qprof_start *start, const char *path, const struct statx *status);

/* Whether the file is known to have been created since then. */
bool qplot_history_created(const struct qprof_start *start, const char *path, const struct statx *status);

/* Whether the file is known to have been there then. */
bool qplot_history_listed(const struct qprof_start *start, const char *path);

/* Whether something that is not there now may have been there then. */
bool qplot_history_may_have_removed(const struct qprof_start *start, const char *path);

/* Whether the run is known to have begun with nothing at this path. */
bool qplot_history_was_absent(const struct qprof_start *start, const char *path);

/* The size that the file had as the run began, or -1 if that is not known. */
off_t qplot_history_first_size(const struct qprof_start *start, const char *path);

#endif
