#include "trace/runtime/clone.h"

#include <sched.h>
#include <string.h>

#include "trace/runtime/dispatch.h"
#include "trace/runtime/process.h"
#include "trace/runtime/profile.h"
#include "trace/runtime/progress.h"
#include "trace/runtime/saving.h"
#include "trace/runtime/signals.h"
#include "trace/runtime/switch.h"

static _Noreturn void run_thread(struct qprof_thread *thread)
{
    qprof_thread_adopt(thread);
    qprof_set_signal_mask(thread->first_mask);
    qprof_wake(thread);
    qprof_resume(
        qprof_dispatch(thread, thread->starts_quiet ? &qprof_quiet_miss_exit : &qprof_counted_miss_exit));
}

static long start_thread(struct qprof_thread *parent, uint64_t flags, uint64_t stack, uint64_t mask,
                         bool quiet)
{
    struct qprof_thread *child = qprof_thread_new();

    if (!child) {
        qprof_give_up(
            "there is no memory to trace another thread; use fewer, or raise the limit (ulimit -v)");
        return SYSCALL_POSTPONED;
    }
    memcpy(child->reg, parent->reg, sizeof child->reg);
    memcpy(child->vector_state, parent->vector_state, sizeof child->vector_state);
    child->reg[QPROF_RAX] = 0;
    child->reg[QPROF_RSP] = stack;
    child->flags = parent->flags;
    child->pc = parent->pc;
    child->first_mask = mask;
    child->starts_quiet = quiet;

    qprof_saving_add_threads(1);
    long result = qprof_clone(flags, child->stack_top, parent->reg, run_thread, child);
    if (result < 0) {
        qprof_saving_add_threads(-1);
        qprof_thread_retire(child);
        child->in_use = false;
    }
    return result;
}

static _Noreturn void run_vfork_child(struct qprof_thread *parent)
{
    qprof_set_signal_mask(parent->first_mask);
    qprof_resume(false);
}

/* The parent sleeps meanwhile, so the child can load its state from the parent's. */
static long start_vfork_child(struct qprof_thread *parent, uint64_t flags, uint64_t stack, uint64_t mask)
{
    uint64_t number = parent->reg[QPROF_RAX], own_stack = parent->reg[QPROF_RSP];

    qprof_rest(parent);
    qprof_core_pause(parent->core);
    parent->reg[QPROF_RAX] = 0;
    parent->reg[QPROF_RSP] = stack;
    parent->resume = (const void *)parent->pc;
    parent->first_mask = mask;
    long result =
        qprof_clone(flags, parent->stack + sizeof parent->stack / 2, parent->reg, run_vfork_child, parent);
    parent->reg[QPROF_RAX] = number;
    parent->reg[QPROF_RSP] = own_stack;
    if (qprof_process.on_exec && result > 0)
        qprof_process.on_exec(result);
    return result;
}

static long start_process(struct qprof_thread *thread, uint64_t flags, uint64_t stack)
{
    const uint64_t *reg = thread->reg;

    qprof_settle(thread);
    qprof_collect(thread);
    qprof_acquire(&qprof_process.lock); /* so that the child's copy of what it guards is whole */
    long result = qprof_syscall(SYS_clone, flags, 0, reg[QPROF_RDX], reg[QPROF_R10], reg[QPROF_R8]);
    qprof_release(&qprof_process.lock);
    if (result == 0) {
        thread->reg[QPROF_RSP] = stack;
        qprof_profile_clear();
        qprof_saving_stop();
        qprof_threads_after_fork(thread);
    }
    return result;
}

long qprof_run_clone(struct qprof_thread *thread, uint64_t mask, bool quiet)
{
    const uint64_t *reg = thread->reg;
    bool is_clone = reg[QPROF_RAX] == SYS_clone;
    uint64_t flags =
        is_clone ? reg[QPROF_RDI] : SIGCHLD | (reg[QPROF_RAX] == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0);
    uint64_t stack = is_clone && reg[QPROF_RSI] ? reg[QPROF_RSI] : reg[QPROF_RSP];

    if (!(flags & CLONE_VM))
        return start_process(thread, flags, stack);
    if (flags & CLONE_VFORK)
        return start_vfork_child(thread, flags, stack, mask);
    return start_thread(thread, flags, stack, mask, quiet);
}
