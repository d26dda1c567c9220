/* The little that the model needs of the kernel. None of it touches errno or takes a lock of libc's. */
#ifndef QPROF_CACHE_SYSTEM_H
#define QPROF_CACHE_SYSTEM_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed memory that costs nothing until it is touched, or NULL. */
void *qprof_pages_new(size_t bytes);
void qprof_pages_free(void *pages, size_t bytes);

int64_t qprof_system_nanoseconds(void);
void qprof_system_yield(void);

/* Sleep while *word is `expected`, for at most `nanoseconds` (under a second). May return early. */
void qprof_system_wait(atomic_uint *word, unsigned expected, int64_t nanoseconds);
void qprof_system_wake(atomic_uint *word);

/* A lock for short stretches, open when zeroed. It is taken from a holder that seems to have died. */
void qprof_system_lock(atomic_uint *lock);
void qprof_system_unlock(atomic_uint *lock);

#endif
