/* A CPU core as the throughput model sees it. The figures are the files in cores/; docs/loop-model.md
 * describes them. */
#ifndef QPLOT_LOOPS_CORE_H
#define QPLOT_LOOPS_CORE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/installed.h"

/* Classes of work that cost alike. */
enum qplot_operation {
    QPLOT_OP_NONE, /* takes an issue slot and no port: a plain load or store, or a renamed move */
    QPLOT_OP_INTEGER,
    QPLOT_OP_SHIFT,
    QPLOT_OP_MULTIPLY,
    QPLOT_OP_INTEGER_DIVIDE,
    QPLOT_OP_BRANCH,
    QPLOT_OP_SERIAL, /* atomics, fences, strings and the like */
    QPLOT_OP_LOAD,
    QPLOT_OP_STORE,

    QPLOT_OP_VECTOR_LOAD, /* this and all below use vector registers, even if only one lane */
    QPLOT_OP_VECTOR_STORE,
    QPLOT_OP_ADD,
    QPLOT_OP_FP_MULTIPLY,
    QPLOT_OP_FMA,
    QPLOT_OP_DIVIDE_SP,
    QPLOT_OP_DIVIDE_DP,
    QPLOT_OP_SQRT_SP,
    QPLOT_OP_SQRT_DP,
    QPLOT_OP_COMPARE,
    QPLOT_OP_LOGIC,
    QPLOT_OP_VECTOR_INTEGER,
    QPLOT_OP_VECTOR_MULTIPLY,
    QPLOT_OP_SHUFFLE,
    QPLOT_OP_PERMUTE, /* across 128-bit lanes */
    QPLOT_OP_CONVERT,
    QPLOT_OP_TRANSFER, /* between vector and general registers */
    QPLOT_OP_HORIZONTAL,
    QPLOT_OP_GATHER_LANE,
    QPLOT_OP_MASKED_STORE_LANE,
    QPLOT_OP_COUNT,
};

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
    bool assumed; /* it stands in for a CPU that has no file */
    double issue_width, taken_branch_cycles;
    double forwarding_latency[2]; /* from a store to a load of its address: general registers, vector */
    unsigned datapath_bytes;      /* wider operands hold a port for several cycles */
    struct qplot_operation_cost cost[QPLOT_OP_COUNT];

    unsigned vector_bytes; /* the widest vectors that a program could use */
    bool has_fma;
};

extern const struct qprof_embedded_file qplot_core_files[];

/* Load cores/NAME.json. Returns false if there is none. */
bool qplot_core_load(const char *name, struct qplot_core *core);

/* The core of a CPU by its CPUID vendor, family and model; for an unknown one, its vendor's latest. */
void qplot_core_for(const char *vendor, int family, int model, struct qplot_core *core);

void qplot_core_of_host(struct qplot_core *core);

/* This machine's rates in Hz, measured in a few milliseconds. */
struct qplot_rates {
    double core, reference;
};

struct qplot_rates qplot_measure_rates(void);

#endif
