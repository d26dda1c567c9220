#include "trace/runtime/tally.h"

#include <sys/mman.h>

#include "trace/runtime/process.h"
#include "trace/runtime/thread.h"

enum {
    MOST_FOR_ONE_BLOCK = 2048
};

static struct qprof_block_cost *tallies, *by_cost;
static _Atomic uint32_t tally_count = 1;

bool qprof_tallies_start(void)
{
    tallies = qprof_reserve(QPROF_MAX_TALLIES * sizeof *tallies, PROT_READ | PROT_WRITE);
    return tallies != NULL;
}

bool qprof_tallies_have_room(void)
{
    return tally_count < QPROF_MAX_TALLIES - MOST_FOR_ONE_BLOCK;
}

uint32_t qprof_stepping_tally_for(const struct qprof_trace_counts *cost, int32_t step,
                                  struct qprof_block *block)
{
    const size_t key_bytes = offsetof(struct qprof_block_cost, number);
    struct qprof_block_cost *tally = &tallies[tally_count], *same;

    for (int i = 0; i < QPROF_TRACE_TRAFFIC; i++)
        tally->cost[i] = (int32_t)cost->value[i];
    tally->step = step;
    tally->number = tally_count;
    /* A program that keeps generating code is still counted when it can no longer be profiled. */
    if (block && qprof_process.profiles_blocks &&
        (qprof_process.profiles_all || tally_count < QPROF_MAX_TALLIES / 2)) {
        tally->block = block;
        return tally_count++;
    }
    HASH_FIND(hh, by_cost, tally->cost, key_bytes, same);
    if (same)
        return same->number;
    HASH_ADD(hh, by_cost, cost, key_bytes, tally);
    return tally_count++;
}

uint32_t qprof_tally_for(const struct qprof_trace_counts *cost, struct qprof_block *block)
{
    return qprof_stepping_tally_for(cost, 1, block);
}

uint32_t qprof_lane_tally(struct qprof_block *block, const struct qprof_access *accesses, unsigned count)
{
    struct qprof_trace_counts cost = {0};

    for (unsigned i = 0; i < count; i++)
        qprof_count_bytes(&cost, accesses[i].type, accesses[i].lane_bytes);
    return count ? qprof_tally_for(&cost, block) : 0;
}

uint32_t qprof_flops_tally(struct qprof_block *block, struct qprof_flops flops)
{
    struct qprof_trace_counts cost = {0};

    qprof_count_flops(&cost, flops, 1);
    return flops.lanes ? qprof_tally_for(&cost, block) : 0;
}

uint32_t qprof_tally_count(void)
{
    return tally_count;
}

const struct qprof_block_cost *qprof_tally(uint32_t number)
{
    return &tallies[number];
}

void qprof_add_cost(struct qprof_trace_counts *counts, const struct qprof_block_cost *tally, int64_t times)
{
    for (int i = 0; i < QPROF_TRACE_TRAFFIC; i++)
        counts->value[i] += times * tally->cost[i];
}
