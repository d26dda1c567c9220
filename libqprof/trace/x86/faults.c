/* Faults of the program's own instructions, which happen in the middle of translated code. */
#include "trace/runtime/faults.h"
#include "trace/runtime/dispatch.h"

const uint8_t qprof_context_index[QPROF_REGISTER_COUNT] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

static void go_home(struct qprof_thread *thread, greg_t *gregs, struct qprof_borrowed borrowed)
{
    if (borrowed.cursor != QPROF_REG_NONE) {
        thread->buffer.cursor = (uint64_t)gregs[qprof_context_index[borrowed.cursor]];
        gregs[qprof_context_index[borrowed.cursor]] = (greg_t)thread->cpu.reg[borrowed.cursor];
    }
    if (borrowed.scratch != QPROF_REG_NONE)
        gregs[qprof_context_index[borrowed.scratch]] = (greg_t)thread->cpu.reg[borrowed.scratch];
    thread->cpu.reg[QPROF_HOME_CURSOR] = (uint64_t)gregs[qprof_context_index[QPROF_HOME_CURSOR]];
    thread->cpu.reg[QPROF_HOME_SCRATCH] = (uint64_t)gregs[qprof_context_index[QPROF_HOME_SCRATCH]];
    gregs[qprof_context_index[QPROF_HOME_CURSOR]] = (greg_t)thread->buffer.cursor;
}

void qprof_unwind_fault(struct qprof_thread *thread, ucontext_t *context)
{
    greg_t *gregs = context->uc_mcontext.gregs;
    /* A breakpoint instruction, which ends its block, reports the address after it. */
    bool is_trap = thread->signals.held.info.si_signo == SIGTRAP;

    go_home(thread, gregs, qprof_locate_fault(thread, (uint64_t)gregs[REG_RIP], is_trap)->borrowed);
    qprof_close_trips_at_fault(thread);
    gregs[qprof_context_index[QPROF_HOME_SCRATCH]] = (greg_t)&qprof_fault_exit;
    gregs[REG_RIP] = (greg_t)qprof_leave;
}
