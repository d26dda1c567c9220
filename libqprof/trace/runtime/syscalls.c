#include "trace/runtime/syscalls.h"

#include <asm/prctl.h>
#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>

#include "trace/runtime/blocks.h"
#include "trace/runtime/clone.h"
#include "trace/runtime/dispatch.h"
#include "trace/runtime/drain.h"
#include "trace/runtime/process.h"
#include "trace/runtime/progress.h"
#include "trace/runtime/saving.h"
#include "trace/runtime/signal_frame.h"
#include "trace/runtime/slow_clock.h"
#include "trace/runtime/switch.h"
#include "trace/runtime/variation.h"

enum {
    SYSCALL_BYTES = 2,
    CLONE3 = 435, /* older headers lack it */
};

static const int argument_registers[6] = {QPROF_RDI, QPROF_RSI, QPROF_RDX, QPROF_R10, QPROF_R8, QPROF_R9};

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
    default:
        return pass_through(thread);
    }
}

static void get_arguments(const struct qprof_thread *thread, uint64_t argument[6])
{
    for (int i = 0; i < 6; i++)
        argument[i] = thread->reg[argument_registers[i]];
}

static void set_call(struct qprof_thread *thread, long number, const uint64_t argument[6])
{
    thread->reg[QPROF_RAX] = (uint64_t)number;
    for (int i = 0; i < 6; i++)
        thread->reg[argument_registers[i]] = argument[i];
}

static long perform_slowly(struct qprof_thread *thread, bool quiet, long number, const uint64_t argument[6])
{
    struct qprof_stretched_call call;
    uint64_t changed[6];

    memcpy(changed, argument, sizeof changed);
    set_call(thread, qprof_stretch_call(number, changed, &call), changed);
    long result = perform(thread, quiet);
    set_call(thread, number, argument);
    qprof_end_stretched_call(&call);
    return result < 0 ? result : qprof_slow_call_result(number, argument, result);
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

static long perform_and_note(struct qprof_thread *thread, bool quiet)
{
    long number = (long)thread->reg[QPROF_RAX];
    uint64_t argument[6];
    uint64_t old_break = number == SYS_brk ? (uint64_t)qprof_syscall(SYS_brk, 0) : 0;

    /* The call may write or unmap pages, after which nothing tells whether they were zero pages. */
    if (!thread->settled && !thread->spinning)
        qprof_drain(thread);
    get_arguments(thread, argument);
    qprof_save_before_syscall(thread, number);
    long result =
        qprof_process.recount ? perform_slowly(thread, quiet, number, argument) : perform(thread, quiet);
    qprof_save_after_syscall(thread, number, result);
    if (result >= 0) {
        qprof_note_call_variation(number, argument);
        forget_pages(number, argument, (uint64_t)result, old_break);
    }
    return result;
}

void qprof_run_clock_call(struct qprof_thread *thread, long number)
{
    uint64_t argument[6];

    get_arguments(thread, argument);
    long result = ((long (*)(uint64_t, uint64_t))thread->pc)(argument[0], argument[1]);
    if (qprof_process.recount && (number == SYS_time || (int)result == 0))
        result = qprof_slow_call_result(number, argument, result);
    thread->reg[QPROF_RAX] = (uint64_t)result;
    thread->pc = *(const uint64_t *)thread->reg[QPROF_RSP];
    thread->reg[QPROF_RSP] += sizeof(uint64_t);
}

bool qprof_run_syscall(struct qprof_thread *thread, bool quiet)
{
    long result = SYSCALL_POSTPONED;
    uint64_t mask;

    thread->reg[QPROF_RCX] = thread->pc;
    thread->reg[QPROF_R11] = thread->flags;
    if (thread->reg[QPROF_RAX] != SYS_rt_sigreturn)
        result = qprof_process.failure ? SYSCALL_POSTPONED : perform_and_note(thread, quiet);
    else if (shut_out_signals(thread, &mask))
        return qprof_pop_signal_frame(thread);

    if (result == SYSCALL_POSTPONED)
        thread->pc -= SYSCALL_BYTES;
    else
        thread->reg[QPROF_RAX] = (uint64_t)result;
    return quiet;
}
