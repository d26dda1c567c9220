#include "qplot/passes/seal/history.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

int qplot_file_status(const char *path, struct statx *status)
{
    int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT;
    return statx(AT_FDCWD, *path ? path : "/", flags, STATX_BASIC_STATS | STATX_BTIME, status) ? -errno : 0;
}

bool qplot_path_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

bool qplot_path_is_kernels(const char *path)
{
    return qplot_path_within(path, "/proc") || qplot_path_within(path, "/sys") ||
           (qplot_path_within(path, "/dev") && !qplot_path_within(path, "/dev/shm"));
}

/* A stamp with no fraction comes from a file system that keeps whole seconds, and may have been cut. */
static bool is_since(const struct qprof_start *start, struct statx_timestamp stamp)
{
    if (stamp.tv_sec != start->time.tv_sec)
        return stamp.tv_sec > start->time.tv_sec;
    return stamp.tv_nsec == 0 || stamp.tv_nsec >= start->time.tv_nsec;
}

/* The file's name, if the listing covers its directory. */
static const char *name_if_covered(const struct qprof_start *start, const char *path)
{
    const char *slash = strrchr(path, '/');
    size_t length = strcmp(start->directory, "/") == 0 ? 0 : strlen(start->directory);

    return start->listed && slash == path + length && strncmp(path, start->directory, length) == 0 ? slash + 1
                                                                                                   : NULL;
}

/* -1 if it is not there. */
static int place_in_listing(const struct qprof_start *start, const char *path)
{
    const char *name = start ? name_if_covered(start, path) : NULL;
    int place = 0;

    if (!name)
        return -1;
    for (const char *entry = start->listing; *entry; entry += strlen(entry) + 1, place++)
        if (strcmp(entry, name) == 0)
            return place;
    return -1;
}

bool qplot_history_listed(const struct qprof_start *start, const char *path)
{
    return place_in_listing(start, path) >= 0;
}

off_t qplot_history_first_size(const struct qprof_start *start, const char *path)
{
    int place = place_in_listing(start, path);
    return place >= 0 && place < QPROF_START_SIZES ? start->sizes[place] : -1;
}

bool qplot_history_was_absent(const struct qprof_start *start, const char *path)
{
    return start && name_if_covered(start, path) && !qplot_history_listed(start, path);
}

bool qplot_history_changed(const struct qprof_start *start, const char *path, const struct statx *status)
{
    return start && !qplot_path_is_kernels(path) && is_since(start, status->stx_ctime);
}

bool qplot_history_created(const struct qprof_start *start, const char *path, const struct statx *status)
{
    if (!qplot_history_changed(start, path, status))
        return false;
    if (name_if_covered(start, path))
        return !qplot_history_listed(start, path);
    return (status->stx_mask & STATX_BTIME) && status->stx_btime.tv_nsec &&
           is_since(start, status->stx_btime);
}

bool qplot_history_may_have_removed(const struct qprof_start *start, const char *path)
{
    char parent[PATH_MAX];
    struct statx status;

    if (!start)
        return false;
    if (name_if_covered(start, path))
        return qplot_history_listed(start, path);
    snprintf(parent, sizeof parent, "%.*s", (int)(strrchr(path, '/') - path), path);
    return qplot_file_status(parent, &status) == 0 && qplot_history_changed(start, parent, &status) &&
           !qplot_history_created(start, parent, &status);
}
