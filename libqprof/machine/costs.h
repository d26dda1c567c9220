/* What single events cost on a machine, where its ceilings say what streams of them do. */
#pragma once

#include <stdbool.h>

#define QPROF_COSTED_HUGE_BYTES (2 << 20)

/* In nanoseconds, unless the comment says otherwise. */
enum qprof_cost {
    /* A load that needs the one before, and finds its line at that level and its page in the TLB. */
    QPROF_COST_L1_LATENCY,
    QPROF_COST_L2_LATENCY,
    QPROF_COST_L3_LATENCY,
    QPROF_COST_RAM_LATENCY,
    QPROF_COST_MISSES_IN_FLIGHT, /* a count: independent scattered loads from RAM that one core overlaps */
    QPROF_COST_TLB_MISS,         /* added to a load by a walk whose page tables are in the caches */
    QPROF_COST_TLB_MISS_FAR,     /* the same among scattered loads from RAM, which evict the tables */
    QPROF_COST_TLB_MISS_HUGE,    /* what huge pages leave of QPROF_COST_TLB_MISS */
    QPROF_COST_MISPREDICTION,
    QPROF_COST_PAGE_FAULT,      /* the first write to a small page, and giving the page back */
    QPROF_COST_HUGE_PAGE_FAULT, /* the same for QPROF_COSTED_HUGE_BYTES of huge pages */
    QPROF_COST_SYSTEM_CALL,     /* one that does nothing */
    QPROF_COST_ATOMIC,          /* a locked update of a line that the core holds */
    QPROF_COST_LINE_TRANSFER,   /* a written line passing to another core, one way */
    QPROF_COST_FORK_JOIN,       /* an empty parallel region of two threads that spin between regions */
    QPROF_COST_BARRIER,         /* of those threads */
    QPROF_COST_THREAD_START,    /* creating a thread and joining it */

    /* The core's, in cycles. Only a core model uses them, and it has nominal figures of its own. */
    QPROF_CORE_COSTS,
    QPROF_COST_ISSUE_WIDTH = QPROF_CORE_COSTS, /* instructions in a cycle */
    QPROF_COST_ADD_LATENCY,
    QPROF_COST_MULTIPLY_LATENCY,
    QPROF_COST_FMA_LATENCY,
    QPROF_COST_FORWARDING_LATENCY, /* from a store of a vector register to a load of it */
    QPROF_COST_FMA_256,            /* from one independent operation to the next */
    QPROF_COST_FMA_512,
    QPROF_COST_INTEGER_DIVIDE_LATENCY,
    QPROF_COST_INTEGER_DIVIDE,
    /* Each of these latencies is followed by the divider's cycles at 128, 256 and 512 bits. */
    QPROF_COST_DIVIDE_SP,
    QPROF_COST_DIVIDE_DP = QPROF_COST_DIVIDE_SP + 4,
    QPROF_COST_SQRT_SP = QPROF_COST_DIVIDE_DP + 4,
    QPROF_COST_SQRT_DP = QPROF_COST_SQRT_SP + 4,
    QPROF_COST_COUNT = QPROF_COST_SQRT_DP + 4,
};

struct qprof_costs {
    double ghz; /* nanoseconds times this are core cycles */
    double value[QPROF_CORE_COSTS];
    bool nominal[QPROF_CORE_COSTS]; /* a typical server's figure stands in for the machine's own */
};

struct qprof_machine;

/* Every figure is positive, whatever is known of the machine, which may be NULL. */
struct qprof_costs qprof_machine_costs(const struct qprof_machine *machine);

/* As spelt in files, "l1_latency"; as shown to people, "L1 latency"; and "ns", "cycles" or what is counted.
 */
const char *qprof_cost_key(enum qprof_cost cost);
const char *qprof_cost_name(enum qprof_cost cost);
const char *qprof_cost_unit(enum qprof_cost cost);

bool qprof_machine_has_costs(const struct qprof_machine *machine);

/* Keep the better of each of its own costs and those `measured`, where 0 is unknown. */
void qprof_machine_keep_best_costs(struct qprof_machine *machine, const double measured[QPROF_COST_COUNT]);
