#include "trace/x86/marker_call.h"

#include <sys/uio.h>

#include "base/system.h"

static bool points_to_markers(const struct qprof_access *load)
{
    uint64_t pointer = 0;
    struct iovec here = {&pointer, sizeof pointer}, there = {(void *)load->displacement, sizeof pointer};

    /* The kernel reads it, as the address may be bad. */
    return load->operand->mem.base == ZYDIS_REGISTER_RIP && load->lane_bytes == sizeof pointer &&
           qprof_syscall(SYS_process_vm_readv, qprof_syscall(SYS_gettid), &here, 1, &there, 1) > 0 &&
           qprof_is_in_markers(pointer);
}

/* The step that loads the last one's target, or NULL. */
static struct qprof_step *target_loader(struct qprof_decoded_block *source)
{
    struct qprof_step *step = &source->steps[source->step_count - 1];
    const ZydisDecodedOperand *target = &step->instruction.operands[0];

    if (target->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return step;
    while (step-- > source->steps)
        if (step->written & (1U << qprof_register_number(target->reg.value)))
            return step->instruction.decoded.mnemonic == ZYDIS_MNEMONIC_MOV && step->access_count == 1 ? step
                                                                                                       : NULL;
    return NULL;
}

static void leave_out(struct qprof_decoded_block *source, struct qprof_step *step)
{
    source->cost.value[QPROF_TRACE_INSTRUCTIONS]--;
    for (unsigned i = 0; i < step->access_count; i++) {
        qprof_count_bytes(&source->cost, step->access[i].type, -step->access[i].lane_bytes);
        if (step->probe[i].bytes == step->access[i].lane_bytes) /* unless it stands for its neighbours too */
            step->probe[i].bytes = 0;
    }
}

void qprof_leave_out_marker_call(struct qprof_decoded_block *source)
{
    if (source->ending != QPROF_ENDS_IN_INDIRECT_CALL && source->ending != QPROF_ENDS_IN_INDIRECT_JUMP)
        return;
    struct qprof_step *call = &source->steps[source->step_count - 1], *loader = target_loader(source);
    if (!loader || !points_to_markers(&loader->access[0]))
        return;
    leave_out(source, call);
    if (loader != call)
        leave_out(source, loader);
}
