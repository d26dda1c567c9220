#include "trace/runtime/system.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>

long qprof_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

void *qprof_reserve(size_t bytes, int protection)
{
    long address =
        qprof_syscall(SYS_mmap, 0, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

    if (address < 0)
        return NULL;
    qprof_syscall(SYS_madvise, address, bytes, MADV_NOHUGEPAGE); /* it is used sparsely */
    return (void *)address;
}

double qprof_seconds_now(void)
{
    struct timespec now = {0};

    qprof_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

enum {
    UNLOCKED,
    LOCKED,
    CONTENDED
};

void qprof_acquire(qprof_lock *lock)
{
    int expected = UNLOCKED;

    if (atomic_compare_exchange_strong(lock, &expected, LOCKED))
        return;
    while (atomic_exchange(lock, CONTENDED) != UNLOCKED)
        qprof_syscall(SYS_futex, lock, FUTEX_WAIT_PRIVATE, CONTENDED);
}

void qprof_release(qprof_lock *lock)
{
    if (atomic_exchange(lock, UNLOCKED) == CONTENDED)
        qprof_syscall(SYS_futex, lock, FUTEX_WAKE_PRIVATE, 1);
}
