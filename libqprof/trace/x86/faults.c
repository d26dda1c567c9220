/* Faults of the program's own instructions, which happen in the middle of translated code. */

#include "trace/cost.h"
#include "trace/runtime/blocks.h"
#include "trace/runtime/dispatch.h"
#include "trace/runtime/process.h"
#include "trace/runtime/record.h"
#include "trace/runtime/tally.h"

const uint8_t qprof_context_index[QPROF_REGISTER_COUNT] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

static const struct qprof_fault_site *site_of(const struct qprof_block *block, uint64_t translated_address)
{
    const struct qprof_fault_site *site = block->sites + block->site_count - 1;

    while (site > block->sites && (uint64_t)block->code + site->code_offset > translated_address)
        site--;
    return site;
}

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
    struct qprof_held_signal *signal = &thread->signals.held;
    /* A breakpoint instruction, which ends its block, reports the address after it. */
    bool is_trap = signal->info.si_signo == SIGTRAP;
    uint64_t address = (uint64_t)gregs[REG_RIP] - is_trap;

    signal->block = qprof_block_with_code(address);
    signal->site = site_of(signal->block, address);
    thread->pc = signal->block->pc + (is_trap ? signal->block->size : signal->site->offset);
    if (signal->info.si_addr == (void *)gregs[REG_RIP])
        signal->info.si_addr = (void *)thread->pc;
    go_home(thread, gregs, signal->site->borrowed);
    if (qprof_tally(signal->block->tally)->step > 1 && !signal->site->in_prologue) /* it counts its trips */
        thread->counter[signal->block->tally] = thread->countdown.base + (int64_t)thread->buffer.cursor;
    gregs[qprof_context_index[QPROF_HOME_SCRATCH]] = (greg_t)&qprof_fault_exit;
    gregs[REG_RIP] = (greg_t)qprof_leave;
}

static void count_part(struct qprof_thread *thread, const struct qprof_block *block, unsigned from,
                       unsigned to, int times)
{
    struct qprof_trace_counts cost = {0};
    struct qprof_instruction instruction;

    for (; from < to && qprof_decode(block->bytes + from, to - from, block->pc + from, &instruction);
         from += instruction.length)
        qprof_count_instruction(&cost, &instruction);
    qprof_acquire(&qprof_process.lock);
    if (qprof_tallies_have_room())
        thread->counter[qprof_tally_for(&cost, NULL)] += times;
    qprof_release(&qprof_process.lock);
}

/* Finish the record that the loop's prologue began, with the trips that were completed. */
static void close_affine_loop(struct qprof_thread *thread, const struct qprof_affine_loop_record *loop,
                              unsigned offset)
{
    uint64_t stepped_already = offset > loop->counter_offset ? (uint64_t)loop->counter_step : 0;

    thread->buffer.cursor += loop->record.entries;
    thread->buffer.address[thread->buffer.cursor - 1] = thread->cpu.reg[loop->counter] - stepped_already;
}

bool qprof_count_up_to_fault(struct qprof_thread *thread)
{
    const struct qprof_block *block = thread->signals.held.block;
    unsigned offset = (unsigned)(thread->pc - block->pc);

    if (block->quiet || thread->signals.held.site->in_prologue)
        return block->quiet;
    if (block->affine) {
        close_affine_loop(thread, block->affine, offset);
        count_part(thread, block, 0, offset, 1);
    } else {
        count_part(thread, block, offset, block->size, -1);
    }
    return false;
}
