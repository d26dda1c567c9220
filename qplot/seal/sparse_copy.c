#include "qplot/seal/sparse_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "qplot/support/memory.h"

int qplot_hollows_add(struct qplot_hollows *hollows, const char *copy, const char *name, bool readable)
{
    struct stat status;

    if (hollows->count == 0 && (hollows->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
        return -errno;
    int watch = inotify_add_watch(hollows->events, copy, readable ? IN_DELETE_SELF : IN_ACCESS);
    if (watch < 0 || stat(copy, &status) != 0)
        return -errno;
    hollows->files = qplot_grow(hollows->files, hollows->count, sizeof *hollows->files);
    hollows->files[hollows->count++] =
        (struct qplot_hollow_file){status.st_ino, watch, readable, qplot_checked(strdup(name))};
    return 0;
}

const char *qplot_hollows_check(struct qplot_hollows *hollows)
{
    struct inotify_event event; /* one on a file, rather than a directory, carries no name */

    while (hollows->count && read(hollows->events, &event, sizeof event) == sizeof event) {
        for (size_t i = 0; i < hollows->count; i++) {
            struct qplot_hollow_file *file = &hollows->files[i];
            if (file->watch == event.wd && (event.mask & IN_ACCESS))
                hollows->read = file->name;
            if (file->watch == event.wd && (event.mask & IN_IGNORED))
                file->watch = -1; /* it was removed, and its inode may be used again */
        }
    }
    return hollows->read;
}

static struct qplot_hollow_file *find(struct qplot_hollows *hollows, const char *copy)
{
    struct stat status;

    qplot_hollows_check(hollows);
    if (hollows->count == 0 || stat(copy, &status) != 0)
        return NULL;
    for (size_t i = 0; i < hollows->count; i++)
        if (hollows->files[i].inode == status.st_ino && hollows->files[i].watch >= 0)
            return &hollows->files[i];
    return NULL;
}

static bool is_written_up_to(const char *copy, off_t length)
{
    int descriptor = open(copy, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool written = lseek(descriptor, 0, SEEK_HOLE) >= length;
    close(descriptor);
    return written;
}

/* Fortran replaces a file by writing from its start and then cutting off the rest. */
void qplot_hollows_cut(struct qplot_hollows *hollows, const char *copy, off_t length)
{
    struct qplot_hollow_file *file = find(hollows, copy);

    if (file && (length == 0 || (!file->readable && is_written_up_to(copy, length)))) {
        inotify_rm_watch(hollows->events, file->watch);
        file->watch = -1;
    }
}

void qplot_hollows_mapped(struct qplot_hollows *hollows, const char *copy, bool shared)
{
    const struct qplot_hollow_file *file = find(hollows, copy);

    if (file && (shared || !file->readable))
        hollows->read = file->name;
}
