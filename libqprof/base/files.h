/* Whole-file reads and writes. Each function returns 0 or a negative errno. */
#ifndef QPROF_BASE_FILES_H
#define QPROF_BASE_FILES_H

#include <stddef.h>

/* Read a file or pipe into a NUL-terminated buffer that the caller frees. `size` may be NULL.
 * Returns -EFBIG past `limit` bytes. On failure *text is NULL. */
int qprof_read_file(const char *path, size_t limit, char **text, size_t *size);

/* Write all of `data` to a descriptor. */
int qprof_write_all(int descriptor, const void *data, size_t size);

/* Create or replace `path`, so that a reader sees the old contents or the new and never a part. */
int qprof_replace_file(const char *path, const void *data, size_t size);

/* Create a directory and any missing parents. */
int qprof_make_directories(const char *path);

#endif
