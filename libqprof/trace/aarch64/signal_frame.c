/* Signal frames and contexts, as Linux has them on aarch64. A context ends in a list of records. */
#include <string.h>

#include "isa/aarch64/encoding.h"
#include "trace/aarch64/switch.h"

enum {
    HAS_RESTORER = 0x04000000, /* SA_RESTORER, which glibc keeps to itself */
    FRAME_POINTER = 29,
    NEON_BYTES = 16,
    END_BYTES = 16, /* of the empty record that ends a list */
    LIST_BYTES = sizeof(((mcontext_t *)0)->__reserved),
    INSTRUCTION_ABORT = 0x20,
    SYNDROME_CLASS_SHIFT = 26,
    TRANSLATION_FAULT = 0x2000007,
    PERMISSION_FAULT = 0x200000f,
};

static const uint64_t flag_bits = 0xf0000000;

struct frame {
    siginfo_t info;
    ucontext_t context; /* a long list goes on past its end */
};

static const struct _aarch64_ctx *find_record(const ucontext_t *context, uint32_t magic)
{
    const struct _aarch64_ctx *record = (const void *)context->uc_mcontext.__reserved;

    while (record->size && record->magic != magic)
        record = record->magic == EXTRA_MAGIC ? (const void *)((const struct extra_context *)record)->datap
                                              : (const char *)record + record->size;
    return record->size ? record : NULL;
}

uint64_t *qprof_context_pc(ucontext_t *context)
{
    return (uint64_t *)&context->uc_mcontext.pc;
}

struct qprof_fault_codes qprof_context_codes(const ucontext_t *context)
{
    const struct esr_context *syndrome = (const void *)find_record(context, ESR_MAGIC);

    return (struct qprof_fault_codes){syndrome ? syndrome->esr : 0, context->uc_mcontext.fault_address};
}

struct qprof_fault_codes qprof_fetch_fault_codes(uint64_t address, bool mapped)
{
    return (struct qprof_fault_codes){(uint64_t)INSTRUCTION_ABORT << SYNDROME_CLASS_SHIFT |
                                          (mapped ? PERMISSION_FAULT : TRANSLATION_FAULT),
                                      address};
}

static size_t vector_bytes_of(const struct qprof_cpu *cpu)
{
    return cpu->has_sve_state ? qprof_cpu_sizes()->vector_bytes : NEON_BYTES;
}

static size_t sve_record_bytes(const struct qprof_cpu *cpu)
{
    return cpu->has_sve_state ? (SVE_SIG_CONTEXT_SIZE(vector_bytes_of(cpu) / NEON_BYTES) + 15) & ~(size_t)15
                              : 0;
}

static void *add_record(uint8_t **at, uint32_t magic, size_t size)
{
    struct _aarch64_ctx *record = memset(*at, 0, size);

    *record = (struct _aarch64_ctx){magic, magic ? (uint32_t)size : 0};
    *at += size;
    return record;
}

static void save_sve_state(const struct qprof_cpu *cpu, const uint8_t *list, uint8_t **at)
{
    size_t bytes = vector_bytes_of(cpu), quadwords = bytes / NEON_BYTES, size = sve_record_bytes(cpu);

    if (*at + size + END_BYTES > list + LIST_BYTES) {
        struct extra_context *extra = add_record(at, EXTRA_MAGIC, sizeof *extra);
        add_record(at, 0, END_BYTES);
        extra->datap = (uint64_t)*at;
        extra->size = (uint32_t)size + END_BYTES;
    }
    struct sve_context *sve = add_record(at, SVE_MAGIC, size);
    sve->vl = (uint16_t)bytes;
    memcpy((char *)sve + SVE_SIG_ZREGS_OFFSET, cpu->vectors, 32 * bytes);
    memcpy((char *)sve + SVE_SIG_PREGS_OFFSET(quadwords), cpu->predicates, 17 * bytes / 8);
}

static void save_records(const struct qprof_cpu *cpu, uint64_t syndrome, uint8_t *list)
{
    uint8_t *at = list;
    struct fpsimd_context *neon = add_record(&at, FPSIMD_MAGIC, sizeof *neon);

    neon->fpsr = (uint32_t)cpu->fp_status;
    neon->fpcr = (uint32_t)cpu->fp_control;
    for (size_t i = 0; i < 32; i++)
        memcpy(&neon->vregs[i], cpu->vectors + i * vector_bytes_of(cpu), NEON_BYTES);
    if (syndrome)
        ((struct esr_context *)add_record(&at, ESR_MAGIC, sizeof(struct esr_context)))->esr = syndrome;
    if (cpu->has_sve_state)
        save_sve_state(cpu, list, &at);
    add_record(&at, 0, END_BYTES);
}

/* As in the kernel, a handler's changes to NEON's registers override those to SVE's. */
static void load_records(struct qprof_cpu *cpu, const ucontext_t *context)
{
    const struct fpsimd_context *neon = (const void *)find_record(context, FPSIMD_MAGIC);
    const struct _aarch64_ctx *sve = find_record(context, SVE_MAGIC);

    if (!neon)
        return;
    cpu->has_sve_state = sve && sve->size > sizeof(struct sve_context);
    size_t bytes = vector_bytes_of(cpu);
    if (cpu->has_sve_state) {
        memcpy(cpu->vectors, (const char *)sve + SVE_SIG_ZREGS_OFFSET, 32 * bytes);
        memcpy(cpu->predicates, (const char *)sve + SVE_SIG_PREGS_OFFSET(bytes / NEON_BYTES), 17 * bytes / 8);
    }
    cpu->fp_status = neon->fpsr;
    cpu->fp_control = neon->fpcr;
    for (size_t i = 0; i < 32; i++)
        memcpy(cpu->vectors + i * bytes, &neon->vregs[i], NEON_BYTES);
}

static size_t frame_bytes(const struct qprof_cpu *cpu)
{
    size_t sve = sve_record_bytes(cpu);

    return sizeof(struct frame) + (sve > LIST_BYTES - 2 * sizeof(struct fpsimd_context) ? sve : 0);
}

static void save_context(const struct qprof_thread *thread, ucontext_t *context,
                         struct qprof_fault_codes codes)
{
    mcontext_t *machine = &context->uc_mcontext;

    memset(context, 0, offsetof(ucontext_t, uc_mcontext.__reserved));
    memcpy(machine->regs, thread->cpu.reg, sizeof machine->regs);
    machine->sp = thread->cpu.reg[QPROF_STACK_REGISTER];
    machine->pc = thread->pc;
    machine->pstate = thread->cpu.flags;
    machine->fault_address = codes.address;
    save_records(&thread->cpu, codes.syndrome, machine->__reserved);
}

void qprof_push_signal_frame(struct qprof_thread *thread, const struct qprof_action *action, uint64_t top,
                             stack_t signal_stack, bool quiet)
{
    uint64_t *reg = thread->cpu.reg;
    uint64_t *link = (uint64_t *)((top ? top : reg[QPROF_STACK_REGISTER]) & ~UINT64_C(15)) - 2;
    struct frame *frame = (struct frame *)((char *)link - frame_bytes(&thread->cpu));

    link[0] = reg[FRAME_POINTER];
    link[1] = reg[QPROF_LINK_REGISTER];
    save_context(thread, &frame->context, thread->signals.held.codes);
    frame->info = thread->signals.held.info;
    frame->context.uc_flags = quiet; /* which the kernel leaves unused */
    frame->context.uc_stack = signal_stack;
    *qprof_context_mask(&frame->context) = thread->signals.held.blocked;

    reg[0] = (uint64_t)frame->info.si_signo;
    reg[1] = (uint64_t)&frame->info;
    reg[2] = (uint64_t)&frame->context;
    reg[FRAME_POINTER] = (uint64_t)link;
    reg[QPROF_LINK_REGISTER] =
        action->flags & HAS_RESTORER ? action->restorer : (uint64_t)qprof_return_from_signal;
    reg[QPROF_STACK_REGISTER] = (uint64_t)frame;
    thread->pc = action->handler;
    thread->cpu.exclusive.address = 0;
}

bool qprof_pop_signal_frame(struct qprof_thread *thread, stack_t *signal_stack, uint64_t *mask)
{
    ucontext_t *context = &((struct frame *)thread->cpu.reg[QPROF_STACK_REGISTER])->context;
    const mcontext_t *machine = &context->uc_mcontext;

    memcpy(thread->cpu.reg, machine->regs, sizeof machine->regs);
    thread->cpu.reg[QPROF_STACK_REGISTER] = machine->sp;
    thread->pc = machine->pc;
    thread->cpu.flags = machine->pstate & flag_bits;
    load_records(&thread->cpu, context);
    *signal_stack = context->uc_stack;
    *mask = *qprof_context_mask(context);
    return context->uc_flags == 1;
}

void qprof_resume_through_kernel(struct qprof_thread *thread)
{
    struct {
        struct frame frame;
        uint8_t rest[sizeof(struct qprof_cpu)];
    } room;
    ucontext_t *context = &room.frame.context;

    save_context(thread, context, (struct qprof_fault_codes){0});
    context->uc_mcontext.pc = (uint64_t)thread->resume;
    qprof_syscall(SYS_sigaltstack, NULL, &context->uc_stack);
    qprof_syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, qprof_context_mask(context), sizeof(uint64_t));
    qprof_return_through_frame(&room);
}
