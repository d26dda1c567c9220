/* A tally is a fixed cost, such as that of one run through a block, with a counter in each thread.
 * Blocks of equal cost share one, so a marker has few counters to read however large the program is.
 * Only when blocks are profiled does each have its own. Tally 0 costs nothing. */
#pragma once

#include "trace/cost.h"
#include "trace/runtime/arena.h"

struct qprof_block_cost {
    int32_t cost[QPROF_TRACE_TRAFFIC];
    int32_t step; /* of its counter, each time */
    uint32_t number;
    struct qprof_block *block; /* NULL unless blocks are profiled */
    UT_hash_handle hh;
};

bool qprof_tallies_start(void);

/* These need qprof_process.lock. `block` may be NULL. */
bool qprof_tallies_have_room(void);
uint32_t qprof_tally_for(const struct qprof_trace_counts *cost, struct qprof_block *block);
uint32_t qprof_stepping_tally_for(const struct qprof_trace_counts *cost, int32_t step,
                                  struct qprof_block *block);

/* Of one active lane's accesses or one step of a string, and of one active lane's flops; 0 if there are none.
 */
uint32_t qprof_lane_tally(struct qprof_block *block, const struct qprof_access *accesses, unsigned count);
uint32_t qprof_flops_tally(struct qprof_block *block, struct qprof_flops flops);

uint32_t qprof_tally_count(void);
const struct qprof_block_cost *qprof_tally(uint32_t number);

void qprof_add_cost(struct qprof_trace_counts *counts, const struct qprof_block_cost *tally, int64_t times);
