/* Keeps the call of a marker out of the program's counts. */
#include <sys/uio.h>

#include "base/system.h"
#include "trace/runtime/decoded_block.h"
#include "trace/runtime/mappings.h"

static bool points_to_markers(uint64_t place)
{
    uint64_t pointer = 0;
    struct iovec here = {&pointer, sizeof pointer}, there = {(void *)place, sizeof pointer};

    /* The kernel reads it, as the address may be bad. */
    return place && qprof_syscall(SYS_process_vm_readv, qprof_syscall(SYS_gettid), &here, 1, &there, 1) > 0 &&
           qprof_is_in_markers(pointer);
}

/* The step that loads the last one's target, or NULL. */
static struct qprof_step *target_loader(struct qprof_decoded_block *source)
{
    struct qprof_step *step = &source->steps[source->step_count - 1];
    int target = step->instruction.target_register;

    if (target == QPROF_REG_NONE)
        return step;
    while (step-- > source->steps)
        if (step->written & (1U << target))
            return step->instruction.arithmetic.operation == QPROF_ARITHMETIC_COPY &&
                           step->instruction.access_count == 1
                       ? step
                       : NULL;
    return NULL;
}

uint64_t qprof_place_of_target(struct qprof_decoded_block *source)
{
    const struct qprof_step *loader = qprof_is_indirect(source->ending) ? target_loader(source) : NULL;

    return loader && loader->instruction.access[0].lane_bytes == sizeof(uint64_t) &&
                   !loader->probe[0].address.count
               ? loader->probe[0].address.constant - (uint64_t)loader->probe[0].offset
               : 0;
}

static void leave_out(struct qprof_decoded_block *source, struct qprof_step *step)
{
    source->cost.value[QPROF_TRACE_INSTRUCTIONS]--;
    for (unsigned i = 0; i < step->instruction.access_count; i++) {
        qprof_count_bytes(&source->cost, step->instruction.access[i].type,
                          -step->instruction.access[i].lane_bytes);
        if (step->probe[i].bytes ==
            step->instruction.access[i].lane_bytes) /* unless it stands for its neighbours too */
            step->probe[i].bytes = 0;
    }
}

void qprof_leave_out_marker_call(struct qprof_decoded_block *source)
{
    if (source->ending != QPROF_FLOW_INDIRECT_CALL && source->ending != QPROF_FLOW_INDIRECT_JUMP)
        return;
    if (!points_to_markers(qprof_place_of_target(source)))
        return;
    struct qprof_step *call = &source->steps[source->step_count - 1], *loader = target_loader(source);
    leave_out(source, call);
    if (loader && loader != call)
        leave_out(source, loader);
}
