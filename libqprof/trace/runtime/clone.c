
#include <sched.h>

#include "trace/runtime/dispatch.h"
#include "trace/runtime/process.h"
#include "trace/runtime/progress.h"
#include "trace/runtime/saving.h"
#include "trace/runtime/signals.h"

static _Noreturn void run_thread(struct qprof_thread *thread)
{
    qprof_thread_adopt(thread);
    qprof_set_signal_mask(thread->signals.first_mask);
    qprof_wake(thread);
    qprof_resume(thread, qprof_dispatch(thread, thread->starts_quiet ? &qprof_quiet_miss_exit
                                                                     : &qprof_counted_miss_exit));
}

static long start_thread(struct qprof_thread *parent, const struct qprof_call *call, uint64_t flags,
                         uint64_t stack, uint64_t mask, bool quiet)
{
    struct qprof_thread *child = qprof_thread_new();

    if (!child) {
        qprof_give_up(
            "there is no memory to trace another thread; use fewer, or raise the limit (ulimit -v)");
        return SYSCALL_POSTPONED;
    }
    child->cpu = parent->cpu;
    qprof_set_result(&child->cpu, 0);
    *qprof_stack_pointer(&child->cpu) = stack;
    child->pc = parent->pc;
    child->signals.first_mask = mask;
    child->starts_quiet = quiet;
    child->stack_end = stack;
    qprof_paths_begin(child, parent);
    child->member =
        (struct qprof_team_member){.instructions = child->totals.counts.value[QPROF_TRACE_INSTRUCTIONS]};

    qprof_saving_add_threads(1);
    long result = qprof_clone(flags, child->stack_top, call, run_thread, child);
    if (result < 0) {
        qprof_saving_add_threads(-1);
        qprof_thread_retire(child);
        child->in_use = false;
    }
    return result;
}

static _Noreturn void run_vfork_child(struct qprof_thread *parent)
{
    qprof_set_signal_mask(parent->signals.first_mask);
    qprof_resume(parent, false);
}

/* The parent sleeps meanwhile, so the child can load its state from the parent's. */
static long start_vfork_child(struct qprof_thread *parent, const struct qprof_call *call, uint64_t flags,
                              uint64_t stack, uint64_t mask)
{
    uint64_t own_stack = *qprof_stack_pointer(&parent->cpu);

    qprof_rest(parent);
    qprof_core_pause(parent->core);
    qprof_set_result(&parent->cpu, 0);
    *qprof_stack_pointer(&parent->cpu) = stack;
    parent->resume = (const void *)parent->pc;
    parent->signals.first_mask = mask;
    long result = qprof_clone(flags, parent->stack + sizeof parent->stack / 2, call, run_vfork_child, parent);
    *qprof_stack_pointer(&parent->cpu) = own_stack;
    if (qprof_process.on_exec && result > 0)
        qprof_process.on_exec(result);
    return result;
}

static long start_process(struct qprof_thread *thread, const struct qprof_call *call, uint64_t flags,
                          uint64_t stack)
{
    qprof_settle(thread);
    qprof_collect(thread);
    qprof_acquire(&qprof_process.lock); /* so that the child's copy of what it guards is whole */
    long result = qprof_syscall(SYS_clone, flags, 0, call->argument[2], call->argument[3], call->argument[4]);
    qprof_release(&qprof_process.lock);
    if (result == 0) {
        *qprof_stack_pointer(&thread->cpu) = stack;
        qprof_profile_clear();
        qprof_stretches_clear();
        qprof_saving_stop();
        qprof_threads_after_fork(thread);
    }
    return result;
}

long qprof_run_clone(struct qprof_thread *thread, const struct qprof_call *call, uint64_t mask, bool quiet)
{
    bool is_clone = call->number == SYS_clone;
    uint64_t flags =
        is_clone ? call->argument[0] : SIGCHLD | (call->number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0);
    uint64_t stack = is_clone && call->argument[1] ? call->argument[1] : *qprof_stack_pointer(&thread->cpu);

    if (!(flags & CLONE_VM))
        return start_process(thread, call, flags, stack);
    if (flags & CLONE_VFORK)
        return start_vfork_child(thread, call, flags, stack, mask);
    return start_thread(thread, call, flags, stack, mask, quiet);
}
