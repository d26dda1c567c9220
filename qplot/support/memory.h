/* Allocation for qplot, which, unlike the library, may end the process when memory runs out.
 * None of these returns NULL; the caller frees the result. */
#pragma once

#include <stdlib.h>

#include "base/files.h"

/* Return `pointer`, the result of some allocation, unless it is NULL. */
void *qplot_checked(void *pointer) __attribute__((returns_nonnull));

/* `count` zeroed elements. */
void *qplot_allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* Zeroed memory that forked children share. Release it with munmap(). */
void *qplot_allocate_shared(size_t size) __attribute__((returns_nonnull));

/* Make room for one more, zeroed, element after the `count` that `array` holds. The array must have been
 * grown only by this function, starting from NULL. */
void *qplot_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* qsort, for an array that is NULL while it is empty. */
static inline void qplot_sort(void *array, size_t count, size_t size,
                              int (*compare)(const void *, const void *))
{
    if (count)
        qsort(array, count, size, compare);
}

/* In a comparison function: let this key decide, unless it is equal in both. */
#define QPLOT_ORDER_BY(one, other)                                                                           \
    do {                                                                                                     \
        if ((one) != (other))                                                                                \
            return (one) < (other) ? -1 : 1;                                                                 \
    } while (0)

char *qplot_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Text built up with stdio. The first returns string->out, and the second all that was written there. */
FILE *qplot_string_begin(struct qprof_buffer *string);
char *qplot_string_end(struct qprof_buffer *string);
