/* What the traced pass saw of a block beyond its counts, to tell why it is slow. Unlike the counts, these may
 * be estimates from a sample. They add up over blocks, threads and processes. */
#pragma once

enum qprof_evidence {
    /* Of the block's last instruction: weighted executions that the simulated predictor saw and got wrong,
     * and what the reader of the profile makes of them for all executions. */
    QPROF_EVIDENCE_BRANCHES_SAMPLED,
    QPROF_EVIDENCE_MISPREDICTIONS_SAMPLED,
    QPROF_EVIDENCE_MISPREDICTIONS,

    /* Of its accesses. */

    QPROF_EVIDENCE_COUNT,
};
