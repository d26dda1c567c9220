
#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>

#include "trace/runtime/blocks.h"
#include "trace/runtime/call_counts.h"
#include "trace/runtime/dispatch.h"
#include "trace/runtime/process.h"
#include "trace/runtime/progress.h"
#include "trace/runtime/saving.h"
#include "trace/runtime/signals.h"
#include "trace/runtime/slow_clock.h"
#include "trace/runtime/variation.h"

enum {
    CLONE3 = 435, /* older headers lack it */
};

/* Make the call as it is. It may block, so other threads must not wait for this one; but they
 * do wait for threads that have been woken and have yet to be scheduled. */
static long pass_through(struct qprof_thread *thread, const struct qprof_call *call)
{
    if (qprof_thread_count() <= 1)
        return qprof_guarded_syscall(call);

    int futex = call->number == SYS_futex ? (int)call->argument[1] & FUTEX_CMD_MASK : -1;
    bool wakes = futex == FUTEX_WAKE || futex == FUTEX_WAKE_BITSET;
    bool is_private = call->argument[1] & FUTEX_PRIVATE_FLAG;

    qprof_rest(thread);
    if (!wakes)
        qprof_core_pause(thread->core);
    long result = qprof_guarded_syscall(call);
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
static long change_memory(const struct qprof_call *call)
{
    qprof_acquire(&qprof_process.lock);
    long result = qprof_guarded_syscall(call);
    if (result != SYSCALL_POSTPONED) {
        forget_code(call->argument[0], call->number == SYS_shmdt ? 1 : call->argument[1]);
        if (call->number == SYS_mremap && result > 0)
            forget_code((uint64_t)result, call->argument[2]);
    }
    qprof_release(&qprof_process.lock);
    return result;
}

static long end_process(struct qprof_thread *thread, const struct qprof_call *call)
{
    qprof_rest(thread);
    if (qprof_process.on_exec && call->number != SYS_exit_group)
        qprof_process.on_exec(qprof_syscall(SYS_getpid));
    if (qprof_process.on_sudden_end && !thread->signals.pending) {
        qprof_enter_markers(thread);
        qprof_process.on_sudden_end();
        qprof_leave_markers(thread);
    }
    long result = qprof_guarded_syscall(call);
    if (qprof_process.on_exec)
        qprof_process.on_exec(0);
    return result;
}

/* Block every signal, unless one has come already. */
static bool shut_out_signals(const struct qprof_thread *thread, uint64_t *mask)
{
    *mask = qprof_set_signal_mask(UINT64_MAX);
    return !thread->signals.pending;
}

static long end_thread(struct qprof_thread *thread, const struct qprof_call *call)
{
    uint64_t mask;

    if (!shut_out_signals(thread, &mask))
        return SYSCALL_POSTPONED;
    qprof_thread_retire(thread);
    qprof_end_thread((long)call->argument[0], &thread->in_use);
}

static long start_child(struct qprof_thread *thread, const struct qprof_call *call, bool quiet)
{
    uint64_t mask;

    if (!shut_out_signals(thread, &mask))
        return SYSCALL_POSTPONED;
    long result = qprof_run_clone(thread, call, mask, quiet);
    qprof_set_signal_mask(mask);
    return result;
}

static long perform(struct qprof_thread *thread, const struct qprof_call *call, bool quiet)
{
    const char *conflict = qprof_call_conflict(call);

    if (conflict) {
        qprof_give_up(conflict);
        return SYSCALL_POSTPONED;
    }
    switch (call->number) {
    case SYS_mmap:
        return call->argument[3] & MAP_FIXED ? change_memory(call) : pass_through(thread, call);
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
    case SYS_mremap:
    case SYS_shmdt:
        return change_memory(call);
    case SYS_rt_sigaction:
        return thread->signals.pending
                   ? SYSCALL_POSTPONED
                   : qprof_sigaction((int)call->argument[0], (const void *)call->argument[1],
                                     (void *)call->argument[2], call->argument[3]);
    case SYS_sigaltstack:
        return qprof_sigaltstack(thread, (const stack_t *)call->argument[0], (stack_t *)call->argument[1]);
    case SYS_clone:
    case SYS_fork:
    case SYS_vfork:
        return start_child(thread, call, quiet);
    case CLONE3:
        return -ENOSYS; /* as from an older kernel: every library then uses clone */
    case SYS_exit:
        return end_thread(thread, call);
    case SYS_exit_group:
    case SYS_execve:
    case SYS_execveat:
        return end_process(thread, call);
    case SYS_sched_yield:
        qprof_wait_point(thread, quiet);
        return 0;
    default:
        return pass_through(thread, call);
    }
}

static long perform_slowly(struct qprof_thread *thread, const struct qprof_call *call, bool quiet)
{
    struct qprof_stretched_call stretched;
    struct qprof_call changed = *call;

    changed.number = qprof_stretch_call(call->number, changed.argument, &stretched);
    long result = perform(thread, &changed, quiet);
    qprof_end_stretched_call(&stretched);
    return result < 0 ? result : qprof_slow_call_result(call->number, call->argument, result);
}

/* Memory that a call has mapped or given back starts out unwritten. */
static void forget_pages(long number, const uint64_t argument[6], uint64_t result, uint64_t old_break)
{
    if (number == SYS_mmap || number == SYS_mremap)
        qprof_forget_pages(result, argument[number == SYS_mmap ? 1 : 2]);
    else if (number == SYS_madvise)
        qprof_forget_pages(argument[0], argument[1]);
    else if (number == SYS_brk && result > old_break)
        qprof_forget_pages(old_break, result - old_break);
}

static long perform_and_note(struct qprof_thread *thread, const struct qprof_call *call, bool quiet)
{
    long number = call->number;
    uint64_t old_break = number == SYS_brk ? (uint64_t)qprof_syscall(SYS_brk, 0) : 0;

    /* The call may write or unmap pages, after which nothing tells whether they were zero pages. */
    if (!thread->totals.settled && !thread->spinning)
        qprof_drain(thread);
    qprof_save_before_syscall(thread, number);
    long result = qprof_process.recount ? perform_slowly(thread, call, quiet) : perform(thread, call, quiet);
    qprof_save_after_syscall(thread, number, result);
    if (!quiet && result != SYSCALL_POSTPONED && !qprof_process.recount)
        qprof_count_system_call(thread, number, call->argument, result, old_break);
    if (result >= 0) {
        qprof_note_call_variation(number, call->argument);
        forget_pages(number, call->argument, (uint64_t)result, old_break);
        if (number == SYS_mmap)
            qprof_note_mapping(thread, (uint64_t)result, call->argument[1], call->argument[3]);
        else if (number == SYS_mremap)
            qprof_note_mapping(thread, (uint64_t)result, call->argument[2], 0);
    }
    return result;
}

void qprof_run_clock_call(struct qprof_thread *thread, long number)
{
    struct qprof_call call = qprof_call_of(&thread->cpu);
    long result = ((long (*)(uint64_t, uint64_t))thread->pc)(call.argument[0], call.argument[1]);
    clockid_t clock = (clockid_t)call.argument[0];

    /* The vDSO leaves clocks of CPU time to the kernel. */
    if (number == SYS_clock_gettime &&
        (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID))
        qprof_count_system_call(thread, number, call.argument, (int)result, 0);
    if (qprof_process.recount && (number == SYS_time || (int)result == 0))
        result = qprof_slow_call_result(number, call.argument, result);
    qprof_return_from_function(thread, result);
}

bool qprof_run_syscall(struct qprof_thread *thread, bool quiet)
{
    struct qprof_call call = qprof_call_of(&thread->cpu);
    long result = SYSCALL_POSTPONED;
    uint64_t mask;

    qprof_enter_kernel(thread);
    if (call.number != SYS_rt_sigreturn)
        result = qprof_process.failure ? SYSCALL_POSTPONED : perform_and_note(thread, &call, quiet);
    else if (shut_out_signals(thread, &mask))
        return qprof_sigreturn(thread);

    if (result == SYSCALL_POSTPONED)
        thread->pc -= QPROF_SYSCALL_BYTES;
    else
        qprof_set_result(&thread->cpu, result);
    return quiet;
}
