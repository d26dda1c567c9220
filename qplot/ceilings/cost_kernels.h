/* The loops whose times are a machine's costs. Each does `count` of its event. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "machine/costs.h"

typedef void qplot_cost_kernel(void *state, size_t count);

/* Places in zeroed memory, each visited once a lap, in an order that no prefetcher follows. */
struct qplot_scatter {
    const char *memory;
    size_t places;  /* a power of two */
    size_t spacing; /* in bytes */
    size_t at;
};

qplot_cost_kernel qplot_load_in_turn, qplot_load_at_once; /* from a struct qplot_scatter */
qplot_cost_kernel qplot_branch_on_bytes;                  /* taken for each one of `state` that is not 0 */
qplot_cost_kernel qplot_update_atomically;

enum {
    QPLOT_OPERATIONS_A_TRIP = 96
};

/* Each trip has QPLOT_OPERATIONS_A_TRIP of the operation that one of the core's costs is for. */
typedef void qplot_core_kernel(size_t trips);

/* NULL if this CPU has none. */
qplot_core_kernel *qplot_core_kernel_for(enum qprof_cost cost);
