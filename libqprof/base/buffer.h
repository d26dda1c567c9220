/* A stream into memory, so that a file is complete before any of it is written. */
#ifndef QPROF_BASE_BUFFER_H
#define QPROF_BASE_BUFFER_H

#include <errno.h>
#include <stdio.h>
#include <stdio_ext.h>

struct qprof_buffer {
    FILE *out;
    char *text; /* after closing; the caller frees it */
    size_t size;
};

/* Returns 0 or -ENOMEM. */
static inline int qprof_buffer_open(struct qprof_buffer *buffer)
{
    *buffer = (struct qprof_buffer){0};
    buffer->out = open_memstream(&buffer->text, &buffer->size);
    if (!buffer->out)
        return -ENOMEM;
    __fsetlocking(buffer->out, FSETLOCKING_BYCALLER);
    return 0;
}

/* Returns the writer's own `status` if that is a failure, and otherwise 0 or -ENOMEM. */
static inline int qprof_buffer_close(struct qprof_buffer *buffer, int status)
{
    int failed = ferror(buffer->out);

    failed |= fclose(buffer->out);
    return status < 0 ? status : failed || !buffer->text ? -ENOMEM : 0;
}

#endif
