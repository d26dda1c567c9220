/* What instructions add to the tracer's counts. The loop analyser shares a block's counts out by the same
 * rules, so this is built with or without the tracer. */
#pragma once

#include "isa/instruction.h"
#include "trace/tracer.h"

/* Add the flops of that many active lanes. */
static inline void qprof_count_flops(struct qprof_trace_counts *counts, struct qprof_flops flops,
                                     int64_t lanes)
{
    int64_t total = lanes * flops.per_lane;

    counts->value[QPROF_TRACE_FLOPS] += total;
    counts->value[QPROF_TRACE_FLOPS_DP] += flops.element_bytes == 8 ? total : 0;
    counts->value[QPROF_TRACE_FLOPS_SP] += flops.element_bytes == 4 ? total : 0;
    counts->value[QPROF_TRACE_VECTOR_FLOPS] += flops.vector ? total : 0;
    counts->value[QPROF_TRACE_FMA_FLOPS] += flops.fused ? total : 0;
}

/* Add the L1 bytes of an access of that type and size. An update moves its bytes twice. */
static inline void qprof_count_bytes(struct qprof_trace_counts *counts, uint8_t type, int64_t bytes)
{
    counts->value[QPROF_TRACE_L1_BYTES] += type == QPROF_ACCESS_UPDATE ? 2 * bytes : bytes;
    counts->value[QPROF_TRACE_STORE_BYTES] += type == QPROF_ACCESS_LOAD ? 0 : bytes;
    counts->value[QPROF_TRACE_STREAMED_BYTES] += type == QPROF_ACCESS_STREAM ? bytes : 0;
}

/* Add what one execution costs, apart from whatever depends on a mask or a repeat count. */
static inline void qprof_count_instruction(struct qprof_trace_counts *counts,
                                           const struct qprof_instruction *instruction)
{
    counts->value[QPROF_TRACE_INSTRUCTIONS]++;
    if (!instruction->masked)
        qprof_count_flops(counts, instruction->flops, instruction->flops.lanes);
    for (unsigned i = 0; i < instruction->access_count; i++)
        if (instruction->access[i].shape == QPROF_SHAPE_WHOLE)
            qprof_count_bytes(counts, instruction->access[i].type, instruction->access[i].lane_bytes);
}
