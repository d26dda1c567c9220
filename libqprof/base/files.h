/* Whole-file reads and writes. Functions that return int give 0 or a negative errno. */
#pragma once

#include <limits.h>
#include <stdio.h>

int qprof_format_path(char out[PATH_MAX], const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Read a file or pipe into a NUL-terminated buffer that the caller frees. `size` may be NULL.
 * Returns -EFBIG past `limit` bytes. On failure *text is NULL. */
int qprof_read_file(const char *path, size_t limit, char **text, size_t *size);

/* Read up to `size` bytes without waiting, and return how many; 0 on failure. Takes no memory, is no
 * cancellation point, and works before libc is initialised. */
size_t qprof_read_start(const char *path, void *data, size_t size);

/* Write all of `data` to a descriptor. */
int qprof_write_all(int descriptor, const void *data, size_t size);

/* Create or replace `path`, so that a reader sees the old contents or the new and never a part. */
int qprof_replace_file(const char *path, const void *data, size_t size);

/* Create a directory and any missing parents. */
int qprof_make_directories(const char *path);

/* A stream into memory, so that a file is complete before any of it is written. It must stay where it is. */
struct qprof_buffer {
    FILE *out;
    char *text; /* after closing; the caller frees it */
    size_t size;
};

int qprof_buffer_open(struct qprof_buffer *buffer);

/* Returns the writer's own `status` if that is a failure, and otherwise 0 or -ENOMEM. */
int qprof_buffer_close(struct qprof_buffer *buffer, int status);

/* The same, and then replace `path` with the text if all is well. Frees the text. */
int qprof_buffer_save(struct qprof_buffer *buffer, int status, const char *path);
