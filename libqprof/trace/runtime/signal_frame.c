#include "trace/runtime/signal_frame.h"

#include <cpuid.h>
#include <errno.h>
#include <string.h>

#include "trace/runtime/faults.h"
#include "trace/runtime/switch.h"

enum {
    RED_ZONE_BYTES = 128,
    SMALLEST_SIGNAL_STACK = 2048,
    AUTO_DISARM = INT32_MIN, /* SS_AUTODISARM */
    HAS_EXTENDED_STATE = 1,  /* UC_FP_XSTATE */
    USER_CODE_SEGMENT = 0x33,
    TRAP_FLAG = 0x100,
    DIRECTION_FLAG = 0x400,
    RESTORED_FLAGS = 0xcd5, /* the arithmetic ones and the direction */

    /* The XSAVE area. */
    X87_TO_AVX512 = 0xe7,
    MXCSR_OFFSET = 24,
    DEFAULT_MXCSR = 0x1f80,
    DESCRIPTION_OFFSET = 464,
    HEADER_OFFSET = 512,
    HEADER_BYTES = 64,
};

/* The kernel's ucontext ends with a 64-bit mask, where glibc's goes on. */
struct frame {
    uint64_t return_address;
    char context[offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t)];
    siginfo_t info;
};

uint32_t qprof_vector_components;
static uint32_t vector_bytes = HEADER_OFFSET + HEADER_BYTES;

bool qprof_vector_state_start(void)
{
    unsigned a, b, c, d;

    __cpuid(1, a, b, c, d);
    if (!(c & bit_OSXSAVE))
        return false;
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    qprof_vector_components = a & X87_TO_AVX512;
    unsigned last = 31 - (unsigned)__builtin_clz(qprof_vector_components);
    if (last > 1) {
        __cpuid_count(0xd, last, a, b, c, d);
        vector_bytes = b + a;
    }
    return true;
}

static bool is_on_signal_stack(const struct qprof_thread *thread)
{
    const stack_t *stack = &thread->signal_stack;
    return !(stack->ss_flags & AUTO_DISARM) &&
           thread->reg[QPROF_RSP] - (uint64_t)stack->ss_sp - 1 < stack->ss_size;
}

static stack_t describe_signal_stack(const struct qprof_thread *thread)
{
    stack_t stack = thread->signal_stack;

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
        thread->signal_stack = mode == SS_DISABLE ? (stack_t){.ss_flags = SS_DISABLE} : *stack;
    }
    if (old)
        *old = previous;
    return 0;
}

static void save_vector_state(const struct qprof_thread *thread, uint8_t *area)
{
    const uint32_t end_mark = FP_XSTATE_MAGIC2;
    const struct _fpx_sw_bytes description = {
        .magic1 = FP_XSTATE_MAGIC1,
        .extended_size = vector_bytes + sizeof end_mark,
        .xstate_bv = qprof_vector_components,
        .xstate_size = vector_bytes,
    };

    memcpy(area, thread->vector_state, vector_bytes);
    memcpy(area + DESCRIPTION_OFFSET, &description, sizeof description);
    memcpy(area + vector_bytes, &end_mark, sizeof end_mark);
}

/* NULL gives the initial state, in which a handler starts. */
static void load_vector_state(struct qprof_thread *thread, const uint8_t *area)
{
    const uint32_t mxcsr = DEFAULT_MXCSR;
    uint8_t *header = thread->vector_state + HEADER_OFFSET;

    if (area)
        memcpy(thread->vector_state, area, vector_bytes);
    else
        memcpy(thread->vector_state + MXCSR_OFFSET, &mxcsr, sizeof mxcsr);
    header[0] &= area ? qprof_vector_components : 0;
    memset(header + 1, 0, HEADER_BYTES - 1);
}

static void save_context(const struct qprof_thread *thread, struct frame *frame, void *vector_state,
                         bool quiet)
{
    ucontext_t context = {.uc_flags = HAS_EXTENDED_STATE, .uc_stack = describe_signal_stack(thread)};
    greg_t *gregs = context.uc_mcontext.gregs;

    for (int i = 0; i < QPROF_REGISTER_COUNT; i++)
        gregs[qprof_context_index[i]] = (greg_t)thread->reg[i];
    gregs[REG_RIP] = (greg_t)thread->pc;
    gregs[REG_EFL] = (greg_t)thread->flags;
    gregs[REG_CSGSFS] = USER_CODE_SEGMENT;
    gregs[REG_TRAPNO] = (greg_t)thread->signal.trap_number;
    gregs[REG_ERR] = (greg_t)thread->signal.error_code;
    gregs[REG_CR2] = (greg_t)thread->signal.fault_address;
    gregs[REG_OLDMASK] = (greg_t)thread->signal.blocked;
    context.uc_mcontext.fpregs = vector_state;
    context.uc_mcontext.__reserved1[0] = quiet;
    *qprof_context_mask(&context) = thread->signal.blocked;
    memcpy(frame->context, &context, sizeof frame->context);
}

void qprof_push_signal_frame(struct qprof_thread *thread, const struct qprof_action *action, bool quiet)
{
    stack_t *stack = &thread->signal_stack;
    bool switches = (action->flags & SA_ONSTACK) && stack->ss_size > 0 && !is_on_signal_stack(thread);
    uint64_t top =
        switches ? (uint64_t)stack->ss_sp + stack->ss_size : thread->reg[QPROF_RSP] - RED_ZONE_BYTES;
    uint64_t vector_state = (top - vector_bytes - sizeof(uint32_t)) & ~UINT64_C(63);
    struct frame *frame =
        (struct frame *)(((vector_state - sizeof *frame) & ~UINT64_C(15)) - 8); /* as after a call */

    save_vector_state(thread, (uint8_t *)vector_state);
    save_context(thread, frame, (void *)vector_state, quiet);
    frame->return_address = action->restorer;
    frame->info = thread->signal.info;
    if (stack->ss_flags & AUTO_DISARM)
        *stack = (stack_t){.ss_flags = SS_DISABLE};

    load_vector_state(thread, NULL);
    thread->flags &= ~(uint64_t)(DIRECTION_FLAG | TRAP_FLAG);
    thread->reg[QPROF_RAX] = 0;
    thread->reg[QPROF_RDI] = (uint64_t)frame->info.si_signo;
    thread->reg[QPROF_RSI] = (uint64_t)&frame->info;
    thread->reg[QPROF_RDX] = (uint64_t)frame->context;
    thread->reg[QPROF_RSP] = (uint64_t)frame;
    thread->pc = action->handler;
}

bool qprof_pop_signal_frame(struct qprof_thread *thread)
{
    const struct frame *frame = (const struct frame *)(thread->reg[QPROF_RSP] - sizeof frame->return_address);
    ucontext_t context = {0};
    const greg_t *gregs = context.uc_mcontext.gregs;

    memcpy(&context, frame->context, sizeof frame->context);
    for (int i = 0; i < QPROF_REGISTER_COUNT; i++)
        thread->reg[i] = (uint64_t)gregs[qprof_context_index[i]];
    thread->pc = (uint64_t)gregs[REG_RIP];
    thread->flags = (thread->flags & ~(uint64_t)RESTORED_FLAGS) | ((uint64_t)gregs[REG_EFL] & RESTORED_FLAGS);
    load_vector_state(thread, (const uint8_t *)context.uc_mcontext.fpregs);
    qprof_sigaltstack(thread, &context.uc_stack, NULL);
    qprof_set_signal_mask(*qprof_context_mask(&context));
    return context.uc_mcontext.__reserved1[0] == 1;
}
