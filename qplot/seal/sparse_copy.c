#include "qplot/seal/sparse_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "qplot/support/memory.h"

int qplot_sparse_add(struct qplot_sparse_copies *copies, const char *copy, const char *name, bool readable)
{
    struct stat status;

    if (copies->count == 0 && (copies->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
        return -errno;
    int watch = inotify_add_watch(copies->events, copy, readable ? IN_DELETE_SELF : IN_ACCESS);
    if (watch < 0 || stat(copy, &status) != 0)
        return -errno;
    copies->files = qplot_grow(copies->files, copies->count, sizeof *copies->files);
    copies->files[copies->count++] =
        (struct qplot_sparse_copy){status.st_ino, watch, readable, qplot_checked(strdup(name))};
    return 0;
}

const char *qplot_sparse_check(struct qplot_sparse_copies *copies)
{
    struct inotify_event event; /* one on a file, rather than a directory, carries no name */

    while (copies->count && read(copies->events, &event, sizeof event) == sizeof event) {
        for (size_t i = 0; i < copies->count; i++) {
            struct qplot_sparse_copy *file = &copies->files[i];
            if (file->watch == event.wd && (event.mask & IN_ACCESS))
                copies->read = file->name;
            if (file->watch == event.wd && (event.mask & IN_IGNORED))
                file->watch = -1; /* it was removed, and its inode may be used again */
        }
    }
    return copies->read;
}

static struct qplot_sparse_copy *find(struct qplot_sparse_copies *copies, const char *copy)
{
    struct stat status;

    qplot_sparse_check(copies);
    if (copies->count == 0 || stat(copy, &status) != 0)
        return NULL;
    for (size_t i = 0; i < copies->count; i++)
        if (copies->files[i].inode == status.st_ino && copies->files[i].watch >= 0)
            return &copies->files[i];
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
void qplot_sparse_cut(struct qplot_sparse_copies *copies, const char *copy, off_t length)
{
    struct qplot_sparse_copy *file = find(copies, copy);

    if (file && (length == 0 || (!file->readable && is_written_up_to(copy, length)))) {
        inotify_rm_watch(copies->events, file->watch);
        file->watch = -1;
    }
}

void qplot_sparse_mapped(struct qplot_sparse_copies *copies, const char *copy, bool shared)
{
    const struct qplot_sparse_copy *file = find(copies, copy);

    if (file && (shared || !file->readable))
        copies->read = file->name;
}
