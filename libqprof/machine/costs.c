#include "machine/costs.h"

#include "machine/machine.h"

#define NOMINAL_GHZ 3.0

#define IN_CYCLES(key, name)                                                                                 \
    {                                                                                                        \
        key, name, .unit = "cycles"                                                                          \
    }
#define DIVISION(first, key, name)                                                                           \
    [first] = IN_CYCLES(key "_latency", name " latency"), IN_CYCLES(key "_128", name ", 128 bits"),          \
    IN_CYCLES(key "_256", name ", 256 bits"), IN_CYCLES(key "_512", name ", 512 bits")

static const struct {
    const char *key, *name, *unit;
    double cycles, fixed; /* the parts of the nominal cost that follow the core's clock, and that do not */
    bool more_is_better;
} facts[QPROF_COST_COUNT] = {
    [QPROF_COST_L1_LATENCY] = {"l1_latency", "L1 latency", "ns", .cycles = 4.5},
    [QPROF_COST_L2_LATENCY] = {"l2_latency", "L2 latency", "ns", .cycles = 14},
    [QPROF_COST_L3_LATENCY] = {"l3_latency", "L3 latency", "ns", .cycles = 55},
    [QPROF_COST_RAM_LATENCY] = {"ram_latency", "RAM latency", "ns", .fixed = 110},
    [QPROF_COST_MISSES_IN_FLIGHT] = {"misses_in_flight", "misses in flight", "loads", .fixed = 16,
                                     .more_is_better = true},
    [QPROF_COST_TLB_MISS] = {"tlb_miss", "TLB miss", "ns", .cycles = 50},
    [QPROF_COST_TLB_MISS_FAR] = {"tlb_miss_far", "TLB miss, data in RAM", "ns", .fixed = 50},
    [QPROF_COST_TLB_MISS_HUGE] = {"tlb_miss_huge", "TLB miss, huge pages", "ns", .cycles = 1},
    [QPROF_COST_MISPREDICTION] = {"misprediction", "mispredicted branch", "ns", .cycles = 20},
    [QPROF_COST_PAGE_FAULT] = {"page_fault", "page fault", "ns", .fixed = 1000},
    [QPROF_COST_HUGE_PAGE_FAULT] = {"huge_page_fault", "huge page fault", "ns", .fixed = 100000},
    [QPROF_COST_SYSTEM_CALL] = {"system_call", "system call", "ns", .cycles = 300},
    [QPROF_COST_ATOMIC] = {"atomic", "atomic update", "ns", .cycles = 18},
    [QPROF_COST_LINE_TRANSFER] = {"line_transfer", "line between cores", "ns", .fixed = 50},
    [QPROF_COST_FORK_JOIN] = {"fork_join", "fork and join", "ns", .fixed = 1000},
    [QPROF_COST_BARRIER] = {"barrier", "barrier", "ns", .fixed = 400},
    [QPROF_COST_THREAD_START] = {"thread_start", "starting a thread", "ns", .fixed = 20000},
    [QPROF_COST_ISSUE_WIDTH] = {"issue_width", "issue width", "instructions", .more_is_better = true},
    [QPROF_COST_ADD_LATENCY] = {"add_latency", "add latency", .unit = "cycles"},
    [QPROF_COST_MULTIPLY_LATENCY] = {"multiply_latency", "multiply latency", .unit = "cycles"},
    [QPROF_COST_FMA_LATENCY] = {"fma_latency", "FMA latency", .unit = "cycles"},
    [QPROF_COST_FORWARDING_LATENCY] = {"forwarding_latency", "store to load", .unit = "cycles"},
    [QPROF_COST_FMA_256] = {"fma_256", "FMA, 256 bits", .unit = "cycles"},
    [QPROF_COST_FMA_512] = {"fma_512", "FMA, 512 bits", .unit = "cycles"},
    [QPROF_COST_INTEGER_DIVIDE_LATENCY] = {"integer_divide_latency", "integer divide latency",
                                           .unit = "cycles"},
    [QPROF_COST_INTEGER_DIVIDE] = {"integer_divide", "integer divide", .unit = "cycles"},
    DIVISION(QPROF_COST_DIVIDE_SP, "divide_sp", "SP divide"),
    DIVISION(QPROF_COST_DIVIDE_DP, "divide_dp", "DP divide"),
    DIVISION(QPROF_COST_SQRT_SP, "sqrt_sp", "SP square root"),
    DIVISION(QPROF_COST_SQRT_DP, "sqrt_dp", "DP square root"),
};

const char *qprof_cost_key(enum qprof_cost cost)
{
    return facts[cost].key;
}

const char *qprof_cost_name(enum qprof_cost cost)
{
    return facts[cost].name;
}

const char *qprof_cost_unit(enum qprof_cost cost)
{
    return facts[cost].unit;
}

struct qprof_costs qprof_machine_costs(const struct qprof_machine *machine)
{
    struct qprof_costs costs = {.ghz = machine && machine->ghz > 0 ? machine->ghz : NOMINAL_GHZ};

    for (int cost = 0; cost < QPROF_CORE_COSTS; cost++) {
        costs.nominal[cost] = !machine || !(machine->cost[cost] > 0);
        costs.value[cost] =
            costs.nominal[cost] ? facts[cost].cycles / costs.ghz + facts[cost].fixed : machine->cost[cost];
    }
    return costs;
}

bool qprof_machine_has_costs(const struct qprof_machine *machine)
{
    for (int cost = 0; cost < QPROF_COST_COUNT; cost++)
        if (machine->cost[cost] > 0)
            return true;
    return false;
}

void qprof_machine_keep_best_costs(struct qprof_machine *machine, const double measured[QPROF_COST_COUNT])
{
    for (int cost = 0; cost < QPROF_COST_COUNT; cost++) {
        double *own = &machine->cost[cost];
        if (measured[cost] > 0 && (!*own || (measured[cost] > *own) == facts[cost].more_is_better))
            *own = measured[cost];
    }
}
