#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int qprof_format_path(char out[PATH_MAX], const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(out, PATH_MAX, format, arguments);
    va_end(arguments);
    return length >= 0 && length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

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

/* Not by open() and read(), at which a thread can be cancelled. */
size_t qprof_read_start(const char *path, void *data, size_t size)
{
    long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (file < 0)
        return 0;
    long got = syscall(SYS_read, file, data, size);
    syscall(SYS_close, file);
    return got > 0 ? (size_t)got : 0;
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

    if (qprof_format_path(draft, "%s.%ld.tmp", path, syscall(SYS_gettid)) < 0)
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

int qprof_buffer_open(struct qprof_buffer *buffer)
{
    *buffer = (struct qprof_buffer){0};
    buffer->out = open_memstream(&buffer->text, &buffer->size);
    if (!buffer->out)
        return -ENOMEM;
    __fsetlocking(buffer->out, FSETLOCKING_BYCALLER);
    return 0;
}

int qprof_buffer_close(struct qprof_buffer *buffer, int status)
{
    int failed = ferror(buffer->out);

    failed |= fclose(buffer->out);
    return status < 0 ? status : failed || !buffer->text ? -ENOMEM : 0;
}

int qprof_buffer_save(struct qprof_buffer *buffer, int status, const char *path)
{
    status = qprof_buffer_close(buffer, status);
    if (status == 0)
        status = qprof_replace_file(path, buffer->text, buffer->size);
    free(buffer->text);
    return status;
}
