/* System calls, memory and locks for code that runs while the program may hold any lock of its own. */
#ifndef QPROF_TRACE_RUNTIME_SYSTEM_H
#define QPROF_TRACE_RUNTIME_SYSTEM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

enum {
    QPROF_PAGE_BYTES = 4096
};

/* A system call with up to six arguments. Returns a negative errno on failure, and leaves errno alone. */
#define qprof_syscall(...) qprof_syscall_padded(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define qprof_syscall_padded(number, a, b, c, d, e, f, ...)                                                  \
    qprof_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long qprof_syscall6(long number, long a, long b, long c, long d, long e, long f);

/* Zeroed address space that takes memory only where it is touched, or NULL. */
void *qprof_reserve(size_t bytes, int protection);

double qprof_seconds_now(void);

/* Zero is unlocked. Not recursive. */
typedef atomic_int qprof_lock;
void qprof_acquire(qprof_lock *lock);
void qprof_release(qprof_lock *lock);

#endif
