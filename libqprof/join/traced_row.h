/* From the tracer's counts to a row's figures. */
#pragma once

#include <stdint.h>

#include "report/report.h"
#include "trace/tracer.h"

/* Which count becomes which figure, of those that the tracer also keeps for each basic block. */
static const struct {
    enum qprof_figure figure;
    unsigned count;
} qprof_traced_figures[] = {
    {QPROF_INSTRUCTIONS, QPROF_TRACE_INSTRUCTIONS},
    {QPROF_FLOPS, QPROF_TRACE_FLOPS},
    {QPROF_FLOPS_DP, QPROF_TRACE_FLOPS_DP},
    {QPROF_FLOPS_SP, QPROF_TRACE_FLOPS_SP},
    {QPROF_VECTOR_FLOPS, QPROF_TRACE_VECTOR_FLOPS},
    {QPROF_FMA_FLOPS, QPROF_TRACE_FMA_FLOPS},
    {QPROF_L1_BYTES, QPROF_TRACE_L1_BYTES},
    {QPROF_STORE_BYTES, QPROF_TRACE_STORE_BYTES},
    {QPROF_STREAMED_BYTES, QPROF_TRACE_STREAMED_BYTES},
    {QPROF_L2_BYTES, QPROF_TRACE_TRAFFIC + QPROF_TRAFFIC_L2},
    {QPROF_L3_BYTES, QPROF_TRACE_TRAFFIC + QPROF_TRAFFIC_L3},
    {QPROF_RAM_BYTES, QPROF_TRACE_TRAFFIC + QPROF_TRAFFIC_RAM},
    {QPROF_RAM_WRITE_BYTES, QPROF_TRACE_TRAFFIC + QPROF_TRAFFIC_RAM_WRITE},
    {QPROF_ALLOCATE_BYTES, QPROF_TRACE_TRAFFIC + QPROF_TRAFFIC_ALLOCATE},
};

/* Traced, or estimated if it may be off by more than the tolerance. */
enum qprof_source qprof_source_of_traffic(double bytes, double doubt, double l1_bytes);

/* `total` has a number for each enum qprof_trace_count. */
void qprof_fill_traced_row(const uint64_t *total, bool has_l3, struct qprof_row *row);

/* For a region: withhold its rate if its time went into waiting for the work of other processes, which its
 * counts lack. Returns 0 or -ENOMEM. */
int qprof_withhold_if_awaiting(const uint64_t *total, struct qprof_row *row);
