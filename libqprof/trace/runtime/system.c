#include "trace/runtime/system.h"

#include <linux/futex.h>
#include <sys/mman.h>

void *qprof_reserve(size_t bytes, int protection)
{
    long address =
        qprof_syscall(SYS_mmap, 0, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

    if (address < 0)
        return NULL;
    qprof_syscall(SYS_madvise, address, bytes, MADV_NOHUGEPAGE); /* it is used sparsely */
    return (void *)address;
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
