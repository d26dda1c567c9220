#include "trace/runtime/syscalls.h"

#include <asm/prctl.h>
#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "trace/runtime/blocks.h"
#include "trace/runtime/clone.h"
#include "trace/runtime/dispatch.h"
#include "trace/runtime/process.h"
#include "trace/runtime/progress.h"
#include "trace/runtime/signal_frame.h"
#include "trace/runtime/switch.h"

enum {
    SYSCALL_BYTES = 2,
    CLONE3 = 435, /* older headers lack it */
};

/* Make the call as it is. It may block, so other threads must not wait for this one; but they
 * do wait for threads that have been woken and have yet to be scheduled. */
static long pass_through(struct qprof_thread *thread)
{
    if (qprof_thread_count() <= 1)
        return qprof_guarded_syscall(thread->reg);

    const uint64_t *reg = thread->reg;
    int futex = reg[QPROF_RAX] == SYS_futex ? (int)reg[QPROF_RSI] & FUTEX_CMD_MASK : -1;
    bool wakes = futex == FUTEX_WAKE || futex == FUTEX_WAKE_BITSET;
    bool is_private = reg[QPROF_RSI] & FUTEX_PRIVATE_FLAG;

    qprof_rest(thread);
    if (!wakes)
        qprof_core_pause(thread->core);
    long result = qprof_guarded_syscall(reg);
    if (wakes && is_private && result > 0)
        qprof_core_count_wakes(thread->core, (int)result);
    qprof_core_poll(thread->core);
    if ((futex == FUTEX_WAIT || futex == FUTEX_WAIT_BITSET) && is_private && result == 0)
        qprof_core_count_wakes(thread->core, -1);
    return result;
}

static void forget_code(uint64_t start, uint64_t length)
{
    uint64_t end = (start + length + QPROF_PAGE_BYTES - 1) & -(uint64_t)QPROF_PAGE_BYTES;

    if (qprof_mappings_forget(start, end))
        qprof_discard_blocks_in(start, end);
}

/* The lock is held across the call, so that nobody translates from memory that is going away. */
static long change_memory(struct qprof_thread *thread)
{
    const uint64_t *reg = thread->reg;

    qprof_acquire(&qprof_process.lock);
    long result = qprof_guarded_syscall(reg);
    if (result != SYSCALL_POSTPONED) {
        forget_code(reg[QPROF_RDI], reg[QPROF_RAX] == SYS_shmdt ? 1 : reg[QPROF_RSI]);
        if (reg[QPROF_RAX] == SYS_mremap && result > 0)
            forget_code((uint64_t)result, reg[QPROF_RDX]);
    }
    qprof_release(&qprof_process.lock);
    return result;
}

static long count_and_pass(struct qprof_thread *thread, enum qprof_trace_count count, bool counts)
{
    qprof_acquire(&thread->lock);
    thread->totals.value[count] += counts;
    qprof_release(&thread->lock);
    return pass_through(thread);
}

static long read_clock(struct qprof_thread *thread, enum qprof_clock_use use, bool quiet)
{
    if (!quiet)
        qprof_note_clock_use(thread, use);
    return count_and_pass(thread, QPROF_TRACE_CLOCK_READS, !quiet);
}

/* glibc's malloc draws eight bytes for its own checks, and they never reach the program. */
static bool is_mallocs_entropy(const uint64_t *reg)
{
    return reg[QPROF_RSI] == 8 && (unsigned)reg[QPROF_RDX] == GRND_NONBLOCK;
}

static long end_process(struct qprof_thread *thread)
{
    qprof_rest(thread);
    if (qprof_process.on_exec && thread->reg[QPROF_RAX] != SYS_exit_group)
        qprof_process.on_exec(qprof_syscall(SYS_getpid));
    if (qprof_process.on_sudden_end && !thread->signal_pending) {
        qprof_enter_markers(thread);
        qprof_process.on_sudden_end();
        qprof_leave_markers(thread);
    }
    long result = qprof_guarded_syscall(thread->reg);
    if (qprof_process.on_exec)
        qprof_process.on_exec(0);
    return result;
}

/* Block every signal, unless one has come already. */
static bool shut_out_signals(const struct qprof_thread *thread, uint64_t *mask)
{
    *mask = qprof_set_signal_mask(UINT64_MAX);
    return !thread->signal_pending;
}

static long end_thread(struct qprof_thread *thread)
{
    uint64_t mask;

    if (!shut_out_signals(thread, &mask))
        return SYSCALL_POSTPONED;
    qprof_thread_retire(thread);
    qprof_end_thread((long)thread->reg[QPROF_RDI], &thread->in_use);
}

static long start_child(struct qprof_thread *thread, bool quiet)
{
    uint64_t mask;

    if (!shut_out_signals(thread, &mask))
        return SYSCALL_POSTPONED;
    long result = qprof_run_clone(thread, mask, quiet);
    qprof_set_signal_mask(mask);
    return result;
}

static long set_segment(struct qprof_thread *thread)
{
    if (thread->reg[QPROF_RDI] != ARCH_SET_GS && thread->reg[QPROF_RDI] != ARCH_GET_GS)
        return pass_through(thread);
    qprof_give_up("the program uses the gs segment, which the tracer needs; use counters or QPROF_MODEL");
    return SYSCALL_POSTPONED;
}

static long perform(struct qprof_thread *thread, bool quiet)
{
    const uint64_t *reg = thread->reg;

    switch (reg[QPROF_RAX]) {
    case SYS_mmap:
        return reg[QPROF_R10] & MAP_FIXED ? change_memory(thread) : pass_through(thread);
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
    case SYS_mremap:
    case SYS_shmdt:
        return change_memory(thread);
    case SYS_rt_sigaction:
        return thread->signal_pending ? SYSCALL_POSTPONED
                                      : qprof_sigaction((int)reg[QPROF_RDI], (const void *)reg[QPROF_RSI],
                                                        (void *)reg[QPROF_RDX], reg[QPROF_R10]);
    case SYS_sigaltstack:
        return qprof_sigaltstack(thread, (const stack_t *)reg[QPROF_RDI], (stack_t *)reg[QPROF_RSI]);
    case SYS_clone:
    case SYS_fork:
    case SYS_vfork:
        return start_child(thread, quiet);
    case CLONE3:
        return -ENOSYS; /* as from an older kernel: every library then uses clone */
    case SYS_exit:
        return end_thread(thread);
    case SYS_exit_group:
    case SYS_execve:
    case SYS_execveat:
        return end_process(thread);
    case SYS_arch_prctl:
        return set_segment(thread);
    case SYS_sched_yield:
        qprof_wait_point(thread, quiet);
        return 0;
    case SYS_clock_gettime:
        return read_clock(thread, QPROF_READS_NAMED_CLOCK, quiet);
    case SYS_gettimeofday:
    case SYS_time:
        return read_clock(thread, QPROF_READS_CALENDAR, quiet);
    case SYS_times:
    case SYS_getrusage:
        return read_clock(thread, QPROF_READS_USAGE, quiet);
    case SYS_getpid:
        return count_and_pass(thread, QPROF_TRACE_ENTROPY_READS, !quiet);
    case SYS_getrandom:
        return count_and_pass(thread, QPROF_TRACE_ENTROPY_READS, !quiet && !is_mallocs_entropy(reg));
    default:
        return pass_through(thread);
    }
}

bool qprof_run_syscall(struct qprof_thread *thread, bool quiet)
{
    long result = SYSCALL_POSTPONED;
    uint64_t mask;

    thread->reg[QPROF_RCX] = thread->pc;
    thread->reg[QPROF_R11] = thread->flags;
    if (thread->reg[QPROF_RAX] != SYS_rt_sigreturn)
        result = qprof_process.failure ? SYSCALL_POSTPONED : perform(thread, quiet);
    else if (shut_out_signals(thread, &mask))
        return qprof_pop_signal_frame(thread);

    if (result == SYSCALL_POSTPONED)
        thread->pc -= SYSCALL_BYTES;
    else
        thread->reg[QPROF_RAX] = (uint64_t)result;
    return quiet;
}
