/* What single events cost on a machine, where its ceilings say what streams of them do. */
#pragma once

#include <stdbool.h>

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
    QPROF_COST_MISPREDICTION,
    QPROF_COST_PAGE_FAULT,    /* the first write to a small page, and giving the page back */
    QPROF_COST_SYSTEM_CALL,   /* one that does nothing */
    QPROF_COST_ATOMIC,        /* a locked update of a line that the core holds */
    QPROF_COST_LINE_TRANSFER, /* a written line passing to another core, one way */
    QPROF_COST_FORK_JOIN,     /* an empty parallel region of two threads that spin between regions */
    QPROF_COST_BARRIER,       /* of those threads */
    QPROF_COST_COUNT,
};

struct qprof_costs {
    double ghz; /* nanoseconds times this are core cycles */
    double value[QPROF_COST_COUNT];
    bool nominal[QPROF_COST_COUNT]; /* a typical server's figure stands in for the machine's own */
};

struct qprof_machine;

/* Every figure is positive, whatever is known of the machine, which may be NULL. */
struct qprof_costs qprof_machine_costs(const struct qprof_machine *machine);
