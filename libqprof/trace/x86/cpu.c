/* The calling conventions of x86-64 Linux. */
#include <asm/prctl.h>

#include "trace/runtime/thread.h"

_Static_assert(QPROF_AT(cpu.reg) == THREAD_REG(0) && QPROF_AT(cpu.flags) == THREAD_FLAGS &&
                   QPROF_AT(cpu.spill) == THREAD_SPILL && QPROF_AT(cpu.spill_rax) == THREAD_SPILL_RAX &&
                   QPROF_AT(cpu.spill_flags) == THREAD_SPILL_FLAGS &&
                   QPROF_AT(cpu.vector_state) == THREAD_VECTOR_STATE && QPROF_AT(self) == THREAD_SELF &&
                   QPROF_AT(pc) == THREAD_PC && QPROF_AT(resume) == THREAD_RESUME &&
                   QPROF_AT(stack_top) == THREAD_STACK_TOP &&
                   QPROF_AT(marker_return) == THREAD_MARKER_RETURN &&
                   QPROF_AT(signals.pending) == THREAD_SIGNAL_PENDING && QPROF_AT(lookup) == THREAD_LOOKUP &&
                   QPROF_AT(buffer.cursor) == THREAD_CURSOR,
               "registers.h is out of step");

void qprof_cpu_adopt(struct qprof_thread *thread)
{
    thread->cpu.leave = qprof_leave;
    thread->cpu.miss[0] = qprof_counted_miss;
    thread->cpu.miss[1] = qprof_quiet_miss;
    thread->cpu.miss[2] = qprof_counts_only_miss;
    qprof_syscall(SYS_arch_prctl, ARCH_SET_GS, thread);
}

uint64_t *qprof_stack_pointer(struct qprof_cpu *cpu)
{
    return &cpu->reg[QPROF_RSP];
}

uint64_t *qprof_return_address(struct qprof_cpu *cpu)
{
    return (uint64_t *)cpu->reg[QPROF_RSP];
}

void qprof_set_result(struct qprof_cpu *cpu, long result)
{
    cpu->reg[QPROF_RAX] = (uint64_t)result;
}

uint64_t qprof_result_of(const struct qprof_cpu *cpu)
{
    return cpu->reg[QPROF_RAX];
}

struct qprof_frame qprof_frame_of(const struct qprof_thread *thread)
{
    return (struct qprof_frame){thread->pc, thread->cpu.reg[QPROF_RSP], thread->cpu.reg[QPROF_RBP], 0};
}

void qprof_return_from_function(struct qprof_thread *thread, long result)
{
    qprof_set_result(&thread->cpu, result);
    thread->pc = *qprof_return_address(&thread->cpu);
    thread->cpu.reg[QPROF_RSP] += sizeof(uint64_t);
}

uint64_t qprof_mark_of_call(const struct qprof_cpu *cpu)
{
    return cpu->reg[QPROF_RSP] + sizeof(uint64_t);
}

bool qprof_call_has_ended(const struct qprof_thread *thread, uint64_t mark)
{
    return thread->cpu.reg[QPROF_RSP] >= mark;
}

void qprof_change_timestamp(struct qprof_thread *thread, uint64_t (*change)(uint64_t ticks))
{
    struct qprof_cpu *cpu = &thread->cpu;
    uint64_t ticks = change(cpu->reg[QPROF_RDX] << 32 | cpu->reg[QPROF_RAX]);

    cpu->reg[QPROF_RDX] = ticks >> 32;
    cpu->reg[QPROF_RAX] = (uint32_t)ticks;
}

struct qprof_call qprof_call_of(const struct qprof_cpu *cpu)
{
    const uint64_t *reg = cpu->reg;
    return (struct qprof_call){
        (long)reg[QPROF_RAX],
        {reg[QPROF_RDI], reg[QPROF_RSI], reg[QPROF_RDX], reg[QPROF_R10], reg[QPROF_R8], reg[QPROF_R9]}};
}

void qprof_enter_kernel(struct qprof_thread *thread)
{
    thread->cpu.reg[QPROF_RCX] = thread->pc;
    thread->cpu.reg[QPROF_R11] = thread->cpu.flags;
}

const char *qprof_call_conflict(const struct qprof_call *call)
{
    if (call->number == SYS_arch_prctl &&
        (call->argument[0] == ARCH_SET_GS || call->argument[0] == ARCH_GET_GS))
        return "the program uses the gs segment, which the tracer needs; use counters or QPROF_MODEL";
    return NULL;
}
