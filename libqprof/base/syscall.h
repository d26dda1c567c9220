/* System calls for the tracer and the cache model, which run inside the program's own threads. */
#pragma once

#include <sys/syscall.h>

/* Newer architectures lack these calls, which then get numbers that no call has. */
#ifndef SYS_fork
enum {
    SYS_fork = -1000,
    SYS_vfork,
    SYS_time,
    SYS_alarm,
    SYS_select,
    SYS_poll,
    SYS_epoll_wait
};
#endif

/* A system call with up to six arguments. Returns a negative errno on failure, and leaves errno alone. */
#define qprof_syscall(...) qprof_syscall_padded(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define qprof_syscall_padded(number, a, b, c, d, e, f, ...)                                                  \
    qprof_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long qprof_syscall6(long number, long a, long b, long c, long d, long e, long f);
