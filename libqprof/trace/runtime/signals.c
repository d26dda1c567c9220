#include "trace/runtime/signals.h"

#include <errno.h>

#include "trace/runtime/arena.h"
#include "trace/runtime/process.h"
#include "trace/runtime/saving.h"

#define BIT(number) (UINT64_C(1) << ((number)-1))

enum {
    SIGNAL_LIMIT = 65,
    HAS_RESTORER = 0x04000000, /* SA_RESTORER, which glibc keeps to itself */
    SMALLEST_SIGNAL_STACK = 2048,
    AUTO_DISARM = INT32_MIN, /* SS_AUTODISARM */
};

/* The kernel kills a thread that faults with the signal blocked. */
static const uint64_t faults = BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGILL) | BIT(SIGTRAP);

/* Those whose default action leaves the process alive, or cannot be replaced. */
static const uint64_t harmless_or_fixed = BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH) |
                                          BIT(SIGTSTP) | BIT(SIGTTIN) | BIT(SIGTTOU) | BIT(SIGSTOP) |
                                          BIT(SIGKILL);

/* The program's actions, where the kernel has on_signal(). */
static struct qprof_action actions[SIGNAL_LIMIT];

static long kernel_action(int number, const struct qprof_action *action, struct qprof_action *old)
{
    return qprof_syscall(SYS_rt_sigaction, number, action, old, sizeof action->mask);
}

uint64_t qprof_set_signal_mask(uint64_t mask)
{
    uint64_t old = 0;

    qprof_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
    return old;
}

static bool has_handler(const struct qprof_action *action)
{
    return action->handler != (uint64_t)SIG_DFL && action->handler != (uint64_t)SIG_IGN;
}

static bool is_fatal(int number, const struct qprof_action *action)
{
    return action->handler == (uint64_t)SIG_DFL && number > 0 && number < SIGNAL_LIMIT &&
           !(BIT(number) & harmless_or_fixed);
}

/* The signal ends the process as soon as it is unblocked. */
static void raise_by_default(int number)
{
    kernel_action(number, &(struct qprof_action){0}, NULL);
    qprof_syscall(SYS_tgkill, qprof_syscall(SYS_getpid), qprof_syscall(SYS_gettid), number);
}

static uint64_t mask_in_handler(int number, const struct qprof_action *action, uint64_t blocked)
{
    return blocked | action->mask | (action->flags & SA_NODEFER ? 0 : BIT(number));
}

/* For a thread that is not traced, or a fault in the markers' own code. */
static void call_natively(int number, siginfo_t *info, ucontext_t *context)
{
    struct qprof_action action = actions[number];

    if (is_fatal(number, &action))
        raise_by_default(number);
    if (action.flags & SA_RESETHAND)
        kernel_action(number, &(struct qprof_action){0}, NULL);
    qprof_set_signal_mask(mask_in_handler(number, &action, *qprof_context_mask(context)));
    if (has_handler(&action))
        ((void (*)(int, siginfo_t *, void *))action.handler)(number, info, context);
}

static void raise_again(const struct qprof_thread *thread, const siginfo_t *info)
{
    qprof_syscall(SYS_rt_tgsigqueueinfo, qprof_syscall(SYS_getpid), thread->tid, info->si_signo, info);
}

static void hold(struct qprof_thread *thread, const siginfo_t *info, ucontext_t *context)
{
    uint64_t *mask = qprof_context_mask(context);
    uint64_t blocked = thread->signals.pending ? thread->signals.held.blocked : *mask;

    *mask = ~faults;
    if (thread->signals.pending) { /* a fault overtakes it */
        raise_again(thread, &thread->signals.held.info);
        *mask |= BIT(thread->signals.held.info.si_signo);
    }
    thread->signals.held =
        (struct qprof_held_signal){.info = *info, .blocked = blocked, .codes = qprof_context_codes(context)};
    thread->signals.pending = true;
    qprof_interrupt(thread);
}

static void on_signal(int number, siginfo_t *info, void *untyped_context)
{
    ucontext_t *context = untyped_context;
    uint64_t *pc = qprof_context_pc(context);
    struct qprof_thread *thread = qprof_current_thread();
    bool is_fault = (BIT(number) & faults) && info->si_code > 0 &&
                    (number != SIGTRAP || info->si_code == QPROF_BREAKPOINT_CODE);

    if (thread->tid != qprof_syscall(SYS_gettid) || (is_fault && !qprof_is_translated_code(*pc))) {
        call_natively(number, info, context);
        return;
    }
    hold(thread, info, context);
    if (is_fault)
        qprof_unwind_fault(thread, context);
    else if (*pc >= (uint64_t)qprof_guard_begin && *pc < (uint64_t)qprof_guard_end)
        *pc = (uint64_t)qprof_guard_postpone;
}

/* Needs qprof_process.lock. */
static long swap_action(int number, const struct qprof_action *action, struct qprof_action *old)
{
    struct qprof_action ours = {(uint64_t)on_signal, SA_SIGINFO | SA_ONSTACK | HAS_RESTORER,
                                (uint64_t)qprof_return_from_signal, UINT64_MAX};
    bool wraps = action && (has_handler(action) || (is_fatal(number, action) && qprof_is_saving())) &&
                 !qprof_process.failure;

    ours.flags |= action ? action->flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT) : 0;
    long result = kernel_action(number, wraps ? &ours : action, old);
    if (result < 0)
        return result;
    if (old->handler == ours.handler)
        *old = actions[number];
    if (action)
        actions[number] = *action;
    return 0;
}

long qprof_sigaction(int number, const struct qprof_action *action, struct qprof_action *old,
                     size_t mask_size)
{
    struct qprof_action wanted = action ? *action : (struct qprof_action){0}, previous = {0};

    if (mask_size != sizeof wanted.mask)
        return -EINVAL;
    qprof_acquire(&qprof_process.lock);
    long result = swap_action(number, action ? &wanted : NULL, &previous);
    qprof_release(&qprof_process.lock);
    if (result == 0 && old)
        *old = previous;
    return result;
}

/* Setting an action again wraps it while the tracer runs, and unwraps it once it has given up. */
void qprof_install_handlers(void)
{
    struct qprof_action action = {0};

    qprof_acquire(&qprof_process.lock);
    for (int number = 1; number < SIGNAL_LIMIT; number++)
        if (swap_action(number, NULL, &action) == 0 && (has_handler(&action) || is_fatal(number, &action)))
            swap_action(number, &action, &(struct qprof_action){0});
    qprof_release(&qprof_process.lock);
}

static bool is_on_signal_stack(struct qprof_thread *thread)
{
    const stack_t *stack = &thread->signals.stack;
    return !(stack->ss_flags & AUTO_DISARM) &&
           *qprof_stack_pointer(&thread->cpu) - (uint64_t)stack->ss_sp - 1 < stack->ss_size;
}

static stack_t describe_signal_stack(struct qprof_thread *thread)
{
    stack_t stack = thread->signals.stack;

    stack.ss_flags &= AUTO_DISARM;
    stack.ss_flags |= stack.ss_size == 0 ? SS_DISABLE : is_on_signal_stack(thread) ? SS_ONSTACK : 0;
    return stack;
}

long qprof_sigaltstack(struct qprof_thread *thread, const stack_t *stack, stack_t *old)
{
    stack_t previous = describe_signal_stack(thread);

    if (stack) {
        int mode = stack->ss_flags & ~AUTO_DISARM;
        if (is_on_signal_stack(thread))
            return -EPERM;
        if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)
            return -EINVAL;
        if (mode != SS_DISABLE && stack->ss_size < SMALLEST_SIGNAL_STACK)
            return -ENOMEM;
        thread->signals.stack = mode == SS_DISABLE ? (stack_t){.ss_flags = SS_DISABLE} : *stack;
    }
    if (old)
        *old = previous;
    return 0;
}

static void enter_handler(struct qprof_thread *thread, const struct qprof_action *action, bool quiet)
{
    stack_t *stack = &thread->signals.stack;
    bool switches = (action->flags & SA_ONSTACK) && stack->ss_size > 0 && !is_on_signal_stack(thread);

    qprof_push_signal_frame(thread, action, switches ? (uint64_t)stack->ss_sp + stack->ss_size : 0,
                            describe_signal_stack(thread), quiet);
    if (stack->ss_flags & AUTO_DISARM)
        *stack = (stack_t){.ss_flags = SS_DISABLE};
}

bool qprof_sigreturn(struct qprof_thread *thread)
{
    stack_t stack;
    uint64_t mask;
    bool quiet = qprof_pop_signal_frame(thread, &stack, &mask);

    qprof_sigaltstack(thread, &stack, NULL);
    qprof_set_signal_mask(mask);
    return quiet;
}

static void release_pending(struct qprof_thread *thread, uint64_t mask)
{
    thread->signals.pending = false;
    qprof_set_signal_mask(mask);
}

static bool is_self_inflicted(const struct qprof_held_signal *signal)
{
    return signal->block ||
           (signal->info.si_code == SI_TKILL && signal->info.si_pid == qprof_syscall(SYS_getpid));
}

void qprof_deliver_signal(struct qprof_thread *thread, bool quiet)
{
    int number = thread->signals.held.info.si_signo;
    struct qprof_action action = {0};

    qprof_sigaction(number, NULL, &action, sizeof action.mask);
    if (is_fatal(number, &action)) {
        qprof_save_at_fatal_signal(thread, is_self_inflicted(&thread->signals.held));
        raise_by_default(number);
        release_pending(thread, ~BIT(number));
        return;
    }
    if (!has_handler(&action)) { /* another thread has just changed it */
        release_pending(thread, thread->signals.held.blocked);
        return;
    }
    if (action.flags & SA_RESETHAND) {
        struct qprof_action reset = {(uint64_t)SIG_DFL, action.flags, action.restorer, action.mask};
        qprof_sigaction(number, &reset, NULL, sizeof reset.mask);
    }
    qprof_set_signal_mask(UINT64_MAX); /* if the stack has overflowed, the next step kills, as it should */
    enter_handler(thread, &action, quiet);
    release_pending(thread, mask_in_handler(number, &action, thread->signals.held.blocked));
}

void qprof_raise_fetch_fault(struct qprof_thread *thread)
{
    struct qprof_action action = {0};
    uint64_t blocked = qprof_set_signal_mask(UINT64_MAX);
    unsigned char resident;

    if (thread->signals.pending)
        return;
    qprof_sigaction(SIGSEGV, NULL, &action, sizeof action.mask);
    if (!has_handler(&action) || (blocked & BIT(SIGSEGV))) {
        qprof_set_signal_mask(blocked);
        qprof_give_up("the program jumped to memory that it cannot execute; run it under a debugger");
        return;
    }
    bool mapped = qprof_syscall(SYS_mincore, thread->pc & -(uint64_t)QPROF_PAGE_BYTES, 1, &resident) == 0;
    thread->signals.held = (struct qprof_held_signal){
        .info = {.si_signo = SIGSEGV, .si_code = mapped ? SEGV_ACCERR : SEGV_MAPERR},
        .blocked = blocked,
        .codes = qprof_fetch_fault_codes(thread->pc, mapped),
    };
    thread->signals.held.info.si_addr = (void *)thread->pc;
    thread->signals.pending = true;
}

void qprof_signals_hand_back(struct qprof_thread *thread)
{
    qprof_install_handlers();
    qprof_syscall(SYS_sigaltstack, &thread->signals.stack);
    if (thread->signals.pending) {
        if (!thread->signals.held.block) /* a fault will happen again by itself */
            raise_again(thread, &thread->signals.held.info);
        release_pending(thread, thread->signals.held.blocked);
    }
}
