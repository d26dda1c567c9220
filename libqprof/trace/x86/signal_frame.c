
#include <cpuid.h>
#include <errno.h>
#include <string.h>

/* Signal frames and contexts, as Linux has them on x86-64. */
#include <cpuid.h>
#include <string.h>

#include "trace/runtime/thread.h"

enum {
    RED_ZONE_BYTES = 128,
    PAGE_FAULT_TRAP = 14,
    USER_FETCH_ERROR = 0x14,
    HAS_EXTENDED_STATE = 1, /* UC_FP_XSTATE */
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

const char *qprof_cpu_start(void)
{
    unsigned a, b, c, d;

    __cpuid(1, a, b, c, d);
    if (!(c & bit_OSXSAVE))
        return "the tracer needs a CPU with XSAVE; in a virtual machine, choose the host's CPU model";
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    qprof_vector_components = a & X87_TO_AVX512;
    unsigned last = 31 - (unsigned)__builtin_clz(qprof_vector_components);
    if (last > 1) {
        __cpuid_count(0xd, last, a, b, c, d);
        vector_bytes = b + a;
    }
    return NULL;
}

uint64_t *qprof_context_pc(ucontext_t *context)
{
    return (uint64_t *)&context->uc_mcontext.gregs[REG_RIP];
}

struct qprof_fault_codes qprof_context_codes(const ucontext_t *context)
{
    const greg_t *gregs = context->uc_mcontext.gregs;
    return (struct qprof_fault_codes){gregs[REG_TRAPNO], gregs[REG_ERR], gregs[REG_CR2]};
}

struct qprof_fault_codes qprof_fetch_fault_codes(uint64_t address, bool mapped)
{
    return (struct qprof_fault_codes){PAGE_FAULT_TRAP, USER_FETCH_ERROR | mapped, address};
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

    memcpy(area, thread->cpu.vector_state, vector_bytes);
    memcpy(area + DESCRIPTION_OFFSET, &description, sizeof description);
    memcpy(area + vector_bytes, &end_mark, sizeof end_mark);
}

/* NULL gives the initial state, in which a handler starts. */
static void load_vector_state(struct qprof_thread *thread, const uint8_t *area)
{
    const uint32_t mxcsr = DEFAULT_MXCSR;
    uint8_t *header = thread->cpu.vector_state + HEADER_OFFSET;

    if (area)
        memcpy(thread->cpu.vector_state, area, vector_bytes);
    else
        memcpy(thread->cpu.vector_state + MXCSR_OFFSET, &mxcsr, sizeof mxcsr);
    header[0] &= area ? qprof_vector_components : 0;
    memset(header + 1, 0, HEADER_BYTES - 1);
}

static void save_context(const struct qprof_thread *thread, struct frame *frame, void *vector_state,
                         stack_t signal_stack, bool quiet)
{
    ucontext_t context = {.uc_flags = HAS_EXTENDED_STATE, .uc_stack = signal_stack};
    greg_t *gregs = context.uc_mcontext.gregs;

    for (int i = 0; i < QPROF_REGISTER_COUNT; i++)
        gregs[qprof_context_index[i]] = (greg_t)thread->cpu.reg[i];
    gregs[REG_RIP] = (greg_t)thread->pc;
    gregs[REG_EFL] = (greg_t)thread->cpu.flags;
    gregs[REG_CSGSFS] = USER_CODE_SEGMENT;
    gregs[REG_TRAPNO] = (greg_t)thread->signals.held.codes.trap_number;
    gregs[REG_ERR] = (greg_t)thread->signals.held.codes.error_code;
    gregs[REG_CR2] = (greg_t)thread->signals.held.codes.address;
    gregs[REG_OLDMASK] = (greg_t)thread->signals.held.blocked;
    context.uc_mcontext.fpregs = vector_state;
    context.uc_mcontext.__reserved1[0] = quiet;
    *qprof_context_mask(&context) = thread->signals.held.blocked;
    memcpy(frame->context, &context, sizeof frame->context);
}

void qprof_push_signal_frame(struct qprof_thread *thread, const struct qprof_action *action, uint64_t top,
                             stack_t signal_stack, bool quiet)
{
    top = top ? top : thread->cpu.reg[QPROF_RSP] - RED_ZONE_BYTES;
    uint64_t vector_state = (top - vector_bytes - sizeof(uint32_t)) & ~UINT64_C(63);
    struct frame *frame =
        (struct frame *)(((vector_state - sizeof *frame) & ~UINT64_C(15)) - 8); /* as after a call */

    save_vector_state(thread, (uint8_t *)vector_state);
    save_context(thread, frame, (void *)vector_state, signal_stack, quiet);
    frame->return_address = action->restorer;
    frame->info = thread->signals.held.info;

    load_vector_state(thread, NULL);
    thread->cpu.flags &= ~(uint64_t)(DIRECTION_FLAG | TRAP_FLAG);
    thread->cpu.reg[QPROF_RAX] = 0;
    thread->cpu.reg[QPROF_RDI] = (uint64_t)frame->info.si_signo;
    thread->cpu.reg[QPROF_RSI] = (uint64_t)&frame->info;
    thread->cpu.reg[QPROF_RDX] = (uint64_t)frame->context;
    thread->cpu.reg[QPROF_RSP] = (uint64_t)frame;
    thread->pc = action->handler;
}

bool qprof_pop_signal_frame(struct qprof_thread *thread, stack_t *signal_stack, uint64_t *mask)
{
    const struct frame *frame =
        (const struct frame *)(thread->cpu.reg[QPROF_RSP] - sizeof frame->return_address);
    ucontext_t context = {0};
    const greg_t *gregs = context.uc_mcontext.gregs;

    memcpy(&context, frame->context, sizeof frame->context);
    for (int i = 0; i < QPROF_REGISTER_COUNT; i++)
        thread->cpu.reg[i] = (uint64_t)gregs[qprof_context_index[i]];
    thread->pc = (uint64_t)gregs[REG_RIP];
    thread->cpu.flags =
        (thread->cpu.flags & ~(uint64_t)RESTORED_FLAGS) | ((uint64_t)gregs[REG_EFL] & RESTORED_FLAGS);
    load_vector_state(thread, (const uint8_t *)context.uc_mcontext.fpregs);
    *signal_stack = context.uc_stack;
    *mask = *qprof_context_mask(&context);
    return context.uc_mcontext.__reserved1[0] == 1;
}
