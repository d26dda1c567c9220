/* What the run before a replay did to files, as far as their time stamps and its first listing tell.
 * With no earlier run (`start` is NULL) nothing has changed. Paths are canonical. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "replay/start.h"

/* lstat, with the time of birth where the file system keeps it. Returns 0 or a negative errno. */
int qplot_file_status(const char *path, struct statx *status);

/* Whether `path` is `folder` or lies below it. */
bool qplot_path_within(const char *path, const char *folder);

/* Whether the kernel makes up the file: /proc, /sys and /dev, but not /dev/shm. */
bool qplot_path_is_kernels(const char *path);

/* What was noted of a path as the run began, or NULL. `start` must be given. */
const struct qprof_start_entry *qplot_history_entry(const struct qprof_start *start, const char *path);

/* Whether the file was created or changed since then. */
bool qplot_history_changed(const struct qprof_start *start, const char *path, const struct statx *status);

/* Whether the file is new since then, and is not known to have taken another's place. */
bool qplot_history_created(const struct qprof_start *start, const char *path, const struct statx *status);

/* Whether a way through this path may have led elsewhere then: by another link, or into another directory. */
bool qplot_history_replaced(const struct qprof_start *start, const char *path, const struct statx *status);

/* Whether anything was at a path then. `status` is of what is there now, or NULL. */
enum qplot_presence {
    QPLOT_WAS_ABSENT,
    QPLOT_WAS_PRESENT,
    QPLOT_PRESENCE_UNKNOWN,
};
enum qplot_presence qplot_history_presence(const struct qprof_start *start, const char *path,
                                           const struct statx *status);
