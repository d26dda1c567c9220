/* Memory and locks for code that runs while the program may hold any lock of its own. */
#ifndef QPROF_TRACE_RUNTIME_SYSTEM_H
#define QPROF_TRACE_RUNTIME_SYSTEM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/syscall.h"

enum {
    QPROF_PAGE_BYTES = 4096
};

/* Zeroed address space that takes memory only where it is touched, or NULL. */
void *qprof_reserve(size_t bytes, int protection);

/* Zero is unlocked. Not recursive. */
typedef atomic_int qprof_lock;
void qprof_acquire(qprof_lock *lock);
void qprof_release(qprof_lock *lock);

#endif
