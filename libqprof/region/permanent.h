/* Memory for the markers, which is never freed. It is not malloc's, since a marker in a signal handler may
 * have interrupted that. Any thread may call these, and they keep errno. */
#ifndef QPROF_REGION_PERMANENT_H
#define QPROF_REGION_PERMANENT_H

#include <stddef.h>

enum {
    QPROF_RECORD_ALIGNMENT = 64, /* so that no two threads write to one cache line */
};

/* Zeroed and so aligned, or NULL without memory. */
void *qprof_permanent_new(size_t size);

/* A copy of an array with twice its *capacity, which is updated; or NULL without memory. */
void *qprof_permanent_grow(const void *array, size_t *capacity, size_t element_size);

#endif
