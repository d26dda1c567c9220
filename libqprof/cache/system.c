#include "cache/system.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>

#include "base/syscall.h"

enum {
    LOCK_OPEN,
    LOCK_HELD,
    LOCK_AWAITED,
};

enum {
    LOCK_SPINS = 20000,
    LOCK_NAP_NANOSECONDS = 10000000,
    LOCK_NAPS = 500,
};

void *qprof_pages_new(size_t bytes)
{
    long address = qprof_syscall(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    return address < 0 ? NULL : (void *)address;
}

void qprof_pages_free(void *pages, size_t bytes)
{
    if (pages)
        qprof_syscall(SYS_munmap, pages, bytes);
}

int64_t qprof_system_nanoseconds(void)
{
    struct timespec now = {0};
    qprof_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void qprof_system_yield(void)
{
    qprof_syscall(SYS_sched_yield);
}

void qprof_system_wait(atomic_uint *word, unsigned expected, int64_t nanoseconds)
{
    struct timespec limit = {.tv_nsec = nanoseconds};
    qprof_syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, &limit);
}

void qprof_system_wake(atomic_uint *word)
{
    qprof_syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void qprof_system_lock(atomic_uint *lock)
{
    for (int spin = 0; spin < LOCK_SPINS; spin++) {
        unsigned open = LOCK_OPEN;
        if (atomic_load_explicit(lock, memory_order_relaxed) == LOCK_OPEN &&
            atomic_compare_exchange_weak(lock, &open, LOCK_HELD))
            return;
    }
    int64_t deadline = qprof_system_nanoseconds() + (int64_t)LOCK_NAPS * LOCK_NAP_NANOSECONDS;
    while (atomic_exchange(lock, LOCK_AWAITED) != LOCK_OPEN && qprof_system_nanoseconds() < deadline)
        qprof_system_wait(lock, LOCK_AWAITED, LOCK_NAP_NANOSECONDS);
}

void qprof_system_unlock(atomic_uint *lock)
{
    if (atomic_exchange(lock, LOCK_OPEN) == LOCK_AWAITED)
        qprof_system_wake(lock);
}
