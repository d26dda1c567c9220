#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Files in /proc and pipes do not state their size, so the buffer grows as it fills. */
static int read_all(int descriptor, size_t limit, char **text, size_t *length)
{
    size_t capacity = 0;

    for (;;) {
        if (*length + 1 >= capacity) {
            capacity = capacity ? 2 * capacity : 16384;
            char *larger = realloc(*text, capacity);
            if (!larger)
                return -ENOMEM;
            *text = larger;
        }
        ssize_t got = read(descriptor, *text + *length, capacity - *length - 1);
        if (got < 0 && errno != EINTR)
            return -errno;
        if (got == 0) {
            (*text)[*length] = '\0';
            return 0;
        }
        *length += got > 0 ? (size_t)got : 0;
        if (*length > limit)
            return -EFBIG;
    }
}

int qprof_read_file(const char *path, size_t limit, char **text, size_t *size)
{
    size_t length = 0;

    *text = NULL;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return -errno;
    int status = read_all(descriptor, limit, text, &length);
    close(descriptor);
    if (status < 0) {
        free(*text);
        *text = NULL;
    } else if (size) {
        *size = length;
    }
    return status;
}

int qprof_write_all(int descriptor, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return -errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

int qprof_replace_file(const char *path, const void *data, size_t size)
{
    char draft[PATH_MAX];

    if (snprintf(draft, sizeof draft, "%s.%ld.tmp", path, syscall(SYS_gettid)) >= (int)sizeof draft)
        return -ENAMETOOLONG;
    unlink(draft);
    int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return -errno;
    int status = qprof_write_all(descriptor, data, size);
    if (close(descriptor) < 0 && status == 0)
        status = -errno;
    if (status == 0 && rename(draft, path) < 0)
        status = -errno;
    if (status < 0)
        unlink(draft);
    return status;
}

int qprof_make_directories(const char *path)
{
    char partial[PATH_MAX];
    struct stat found;
    size_t length = strlen(path);

    if (length >= sizeof partial)
        return -ENAMETOOLONG;
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        memcpy(partial, path, end);
        partial[end] = '\0';
        if (stat(partial, &found) < 0 && mkdir(partial, 0777) < 0 && errno != EEXIST)
            return -errno;
    }
    if (stat(path, &found) < 0)
        return -errno;
    return S_ISDIR(found.st_mode) ? 0 : -ENOTDIR;
}
