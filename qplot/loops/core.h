/* A CPU core as the throughput model sees it. The figures are the files in cores/; docs/loop-model.md
 * describes them. */
#pragma once

#include "base/installed.h"
#include "isa/classify.h"
#include "machine/costs.h"

enum {
    QPLOT_MAX_MICRO_OPS = 6,
};

struct qplot_operation_cost {
    /* For each micro-operation, a bit for each port that can take it; a zero ends the list. The second list
     * is for 512-bit operands. */
    uint32_t ports[2][QPLOT_MAX_MICRO_OPS + 1];
    double latency;
    double divider[3]; /* cycles for which it holds the divider: up to 128 bits, 256, 512 */
};

struct qplot_core {
    char name[32];
    bool is_arm;
    bool assumed; /* it stands in for a CPU that has no file */
    double issue_width, taken_branch_cycles;
    double forwarding_latency[2]; /* from a store to a load of its address: general registers, vector */
    double late_addend_cycles;    /* by which an FMA's addend may follow its factors */
    unsigned usual_vector_bytes; /* that compilers keep to unless they are told otherwise; 0 for the widest */
    unsigned datapath_bytes;     /* wider operands hold a port for several cycles */
    struct qplot_operation_cost cost[QPROF_OP_COUNT];

    unsigned vector_bytes; /* the widest vectors that a program could use */
    bool has_fma;
};

extern const struct qprof_embedded_file qplot_core_files[];

/* Load cores/NAME.json. Returns false if there is none. */
bool qplot_core_load(const char *name, struct qplot_core *core);

/* The core of a CPU by its struct qprof_cpu_id; for an unknown one, its vendor's latest. */
void qplot_core_for(const char *vendor, int family, int model, struct qplot_core *core);

/* Replace nominal figures by a machine's measured costs, where those are not 0. */
void qplot_core_apply_costs(struct qplot_core *core, const double cost[QPROF_COST_COUNT]);

/* The same with the costs that are cached for this machine, if any are. */
void qplot_core_recall_costs(struct qplot_core *core);

/* With those costs. */
void qplot_core_of_host(struct qplot_core *core);

/* This machine's rates in Hz, measured in a few milliseconds. */
struct qplot_rates {
    double core, reference;
};

struct qplot_rates qplot_measure_rates(void);
