#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "join/process_tree.h"

static const char exec_suffix[] = ".exec", start_suffix[] = ".start";

static bool name_mark(char path[PATH_MAX], const char *directory, long process, const char *suffix)
{
    return qprof_format_path(path, "%s/%ld%s", directory, process, suffix) == 0;
}

static void leave_mark(const char *directory, long process, const char *suffix)
{
    char path[PATH_MAX];
    int file =
        name_mark(path, directory, process, suffix) ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;

    if (file >= 0)
        close(file);
}

void qprof_mark_process_start(const char *directory)
{
    leave_mark(directory, getpid(), start_suffix);
}

void qprof_mark_process_exec(const char *directory, long process)
{
    int saved_errno = errno;
    char path[PATH_MAX];

    /* A child's start, which may be marked already, is that of its new program. This process's is not. */
    if (process == getpid() && name_mark(path, directory, process, start_suffix))
        unlink(path);
    leave_mark(directory, process, exec_suffix);
    errno = saved_errno;
}

bool qprof_exec_went_untraced(const char *directory)
{
    DIR *entries = opendir(directory);
    bool broken = false;

    for (const struct dirent *entry; entries && !broken && (entry = readdir(entries));) {
        char path[PATH_MAX], *suffix;
        long process = strtol(entry->d_name, &suffix, 10);
        broken = strcmp(suffix, exec_suffix) == 0 && name_mark(path, directory, process, start_suffix) &&
                 access(path, F_OK) != 0;
    }
    if (entries)
        closedir(entries);
    return broken;
}
