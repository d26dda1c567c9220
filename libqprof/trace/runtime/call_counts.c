#include "trace/runtime/call_counts.h"

#include <sched.h>
#include <sys/mman.h>

/* Calls of no particular kind have 0. */
static const uint8_t kinds[] = {
    [SYS_read] = QPROF_TRACED_READS,
    [SYS_pread64] = QPROF_TRACED_READS,
    [SYS_readv] = QPROF_TRACED_READS,
    [SYS_preadv] = QPROF_TRACED_READS,
    [SYS_recvfrom] = QPROF_TRACED_READS,
    [SYS_recvmsg] = QPROF_TRACED_READS,
    [SYS_write] = QPROF_TRACED_WRITES,
    [SYS_pwrite64] = QPROF_TRACED_WRITES,
    [SYS_writev] = QPROF_TRACED_WRITES,
    [SYS_pwritev] = QPROF_TRACED_WRITES,
    [SYS_sendto] = QPROF_TRACED_WRITES,
    [SYS_sendmsg] = QPROF_TRACED_WRITES,
    [SYS_fsync] = QPROF_TRACED_SYNCS,
    [SYS_fdatasync] = QPROF_TRACED_SYNCS,
    [SYS_msync] = QPROF_TRACED_SYNCS,
    [SYS_openat] = QPROF_TRACED_OPENS,
    [SYS_mmap] = QPROF_TRACED_MEMORY_CALLS,
    [SYS_munmap] = QPROF_TRACED_MEMORY_CALLS,
    [SYS_mremap] = QPROF_TRACED_MEMORY_CALLS,
    [SYS_mprotect] = QPROF_TRACED_MEMORY_CALLS,
    [SYS_madvise] = QPROF_TRACED_MEMORY_CALLS,
    [SYS_brk] = QPROF_TRACED_MEMORY_CALLS,
    [SYS_nanosleep] = QPROF_TRACED_TIMED_SLEEPS,
    [SYS_clock_nanosleep] = QPROF_TRACED_TIMED_SLEEPS,
};

static uint64_t returned_bytes(long number, const uint64_t argument[6], uint64_t result, uint64_t old_break)
{
    if (number == SYS_munmap || (number == SYS_madvise && argument[2] == MADV_DONTNEED))
        return argument[1];
    return number == SYS_brk && result < old_break ? old_break - result : 0;
}

void qprof_count_system_call(struct qprof_thread *thread, long number, const uint64_t argument[6],
                             long result, uint64_t old_break)
{
    enum qprof_trace_event kind = (size_t)number < sizeof kinds ? kinds[number] : 0;

    if (number == SYS_futex || number == SYS_sched_yield)
        return;
    qprof_count_event(thread, QPROF_TRACED_SYSTEM_CALLS, 1);
    if (kind)
        qprof_count_event(thread, kind, 1);
    if (result < 0)
        return;
    if (kind == QPROF_TRACED_READS || kind == QPROF_TRACED_WRITES)
        qprof_count_event(thread, QPROF_TRACED_IO_BYTES, result);
    else if (kind == QPROF_TRACED_MEMORY_CALLS)
        qprof_count_event(thread, QPROF_TRACED_RETURNED_BYTES,
                          (int64_t)returned_bytes(number, argument, (uint64_t)result, old_break));
    else if (number == SYS_clone && result > 0 && argument[0] & CLONE_THREAD)
        qprof_count_event(thread, QPROF_TRACED_THREAD_STARTS, 1);
}
