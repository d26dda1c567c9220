#include "cache/system.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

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

static long call_kernel(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __x86_64__
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    int saved = errno;
    long result = syscall(number, a, b, c, d, e, f);
    errno = saved;
    return result;
#endif
}

void *qprof_pages_new(size_t bytes)
{
    long address = call_kernel(SYS_mmap, 0, (long)bytes, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address < 0 ? NULL : (void *)address;
}

void qprof_pages_free(void *pages, size_t bytes)
{
    if (pages)
        call_kernel(SYS_munmap, (long)pages, (long)bytes, 0, 0, 0, 0);
}

int64_t qprof_system_nanoseconds(void)
{
    struct timespec now = {0};
    call_kernel(SYS_clock_gettime, CLOCK_MONOTONIC, (long)&now, 0, 0, 0, 0);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void qprof_system_yield(void)
{
    call_kernel(SYS_sched_yield, 0, 0, 0, 0, 0, 0);
}

void qprof_system_wait(atomic_uint *word, unsigned expected, int64_t nanoseconds)
{
    struct timespec limit = {.tv_nsec = nanoseconds};
    call_kernel(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, expected, (long)&limit, 0, 0);
}

void qprof_system_wake(atomic_uint *word)
{
    call_kernel(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, INT_MAX, 0, 0, 0);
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
