/* What the traced pass saw of a block beyond its counts, to tell why it is slow. Unlike the counts, these may
 * be estimates from a sample. But for examples, they add up over blocks, threads and processes. */
#pragma once

#include <stdbool.h>

#include "cache/pattern/counts.h"

enum qprof_evidence_kind {
    /* Of the block's last instruction: weighted executions that the simulated predictor saw and got wrong,
     * and what the reader of the profile makes of them for all executions. */
    QPROF_EVIDENCE_BRANCHES_SAMPLED,
    QPROF_EVIDENCE_MISPREDICTIONS_SAMPLED,
    QPROF_EVIDENCE_MISPREDICTIONS,

    /* Of its accesses. */
    QPROF_EVIDENCE_MISSES, /* QPROF_EVIDENCE_MISSES + any enum qprof_miss_count */

    QPROF_EVIDENCE_COUNT = QPROF_EVIDENCE_MISSES + QPROF_MISSES_COUNT,
};

static inline bool qprof_evidence_is_example(int kind)
{
    return kind >= QPROF_EVIDENCE_MISSES + QPROF_MISSES_EXAMPLES &&
           kind < QPROF_EVIDENCE_MISSES + QPROF_MISSES_COUNT;
}

static inline void qprof_add_evidence(double sum[QPROF_EVIDENCE_COUNT],
                                      const double part[QPROF_EVIDENCE_COUNT])
{
    for (int kind = 0; kind < QPROF_EVIDENCE_COUNT; kind++)
        if (!qprof_evidence_is_example(kind))
            sum[kind] += part[kind];
        else if (part[kind] > sum[kind])
            sum[kind] = part[kind];
}
