#include "machine/costs.h"

#include "machine/machine.h"

#define NOMINAL_GHZ 3.0

/* A nominal cost has a part that follows the core's clock and a part that does not. */
static const struct {
    double cycles, fixed;
} facts[QPROF_COST_COUNT] = {
    [QPROF_COST_L1_LATENCY] = {.cycles = 4.5},     [QPROF_COST_L2_LATENCY] = {.cycles = 14},
    [QPROF_COST_L3_LATENCY] = {.cycles = 55},      [QPROF_COST_RAM_LATENCY] = {.fixed = 110},
    [QPROF_COST_MISSES_IN_FLIGHT] = {.fixed = 16}, [QPROF_COST_TLB_MISS] = {.cycles = 50},
    [QPROF_COST_TLB_MISS_FAR] = {.fixed = 50},     [QPROF_COST_MISPREDICTION] = {.cycles = 18},
    [QPROF_COST_PAGE_FAULT] = {.fixed = 1000},     [QPROF_COST_SYSTEM_CALL] = {.cycles = 300},
    [QPROF_COST_ATOMIC] = {.cycles = 18},          [QPROF_COST_LINE_TRANSFER] = {.fixed = 50},
    [QPROF_COST_FORK_JOIN] = {.fixed = 800},       [QPROF_COST_BARRIER] = {.fixed = 300},
};

struct qprof_costs qprof_machine_costs(const struct qprof_machine *machine)
{
    struct qprof_costs costs = {.ghz = machine && machine->ghz > 0 ? machine->ghz : NOMINAL_GHZ};

    for (int cost = 0; cost < QPROF_COST_COUNT; cost++) {
        costs.nominal[cost] = !machine || !(machine->cost[cost] > 0);
        costs.value[cost] =
            costs.nominal[cost] ? facts[cost].cycles / costs.ghz + facts[cost].fixed : machine->cost[cost];
    }
    return costs;
}
