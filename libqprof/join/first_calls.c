#include "join/first_calls.h"

#include <math.h>
#include <string.h>

#include "base/array.h"

static const struct {
    enum qprof_figure part, whole;
} proportions[] = {
    {QPROF_CORE_CYCLES, QPROF_REF_CYCLES},
    {QPROF_INSTRUCTIONS, QPROF_L1_BYTES},
    {QPROF_FLOPS_DP, QPROF_FLOPS},
    {QPROF_FLOPS_SP, QPROF_FLOPS},
    {QPROF_VECTOR_FLOPS, QPROF_FLOPS},
    {QPROF_FMA_FLOPS, QPROF_FLOPS},
    {QPROF_STORE_BYTES, QPROF_L1_BYTES},
    {QPROF_STREAMED_BYTES, QPROF_L1_BYTES},
    {QPROF_RAM_WRITE_BYTES, QPROF_RAM_BYTES},
    {QPROF_ALLOCATE_BYTES, QPROF_RAM_BYTES},
    {QPROF_THREAD_FOOTPRINT_BYTES, QPROF_CALLS},
    {QPROF_FOOTPRINT_BYTES, QPROF_CALLS},
    {QPROF_DECLARED_FLOPS, QPROF_CALLS},
    {QPROF_DECLARED_RAM_BYTES, QPROF_CALLS},
};

void qprof_keep_first_calls(double figure[QPROF_FIGURE_COUNT], const struct qprof_checkpoint *checkpoint)
{
    double all[QPROF_FIGURE_COUNT];

    memcpy(all, figure, sizeof all);
    figure[QPROF_CALLS] = checkpoint->calls;
    figure[QPROF_ITERATION_COUNT] = checkpoint->iterations;
    figure[QPROF_SECONDS] = checkpoint->seconds;
    figure[QPROF_ALL_PREEMPTED_SECONDS] = all[QPROF_PREEMPTED_SECONDS];
    figure[QPROF_PREEMPTED_SECONDS] =
        isnan(all[QPROF_PREEMPTED_SECONDS]) ? NAN : checkpoint->preempted_seconds;
    figure[QPROF_REF_CYCLES] = checkpoint->ref_cycles;
    figure[QPROF_FLOPS] = isnan(all[QPROF_FLOPS]) ? NAN : checkpoint->flops;
    for (enum qprof_level level = 0; level < QPROF_LEVEL_COUNT; level++)
        figure[QPROF_L1_BYTES + level] = isnan(all[QPROF_L1_BYTES + level]) ? NAN : checkpoint->bytes[level];

    for (size_t i = 0; i < QPROF_COUNT_OF(proportions); i++) {
        enum qprof_figure part = proportions[i].part, whole = proportions[i].whole;
        /* Iterations, where they are given, are the better measure of how much the calls did. */
        if (whole == QPROF_CALLS && all[QPROF_ITERATION_COUNT] > 0)
            whole = QPROF_ITERATION_COUNT;
        figure[part] = all[part] == 0 ? 0 : round(all[part] / all[whole] * figure[whole]);
    }
}
