/* The observer that charges traffic to the code that caused it. */
#pragma once

#include "cache/exact/observer.h"

enum {
    QPROF_OWNER_SAMPLES = 64
};

struct qprof_owners {
    struct qprof_observer observer;
    int64_t (*table)[QPROF_FLOWS];
    int64_t charged[QPROF_FLOWS];

    /* The owners of some recent lines, drawn at random: they bear any correction to the totals. */
    uint64_t lines[QPROF_CACHE_LEVELS];
    uint32_t sample[QPROF_CACHE_LEVELS][QPROF_OWNER_SAMPLES];
};

/* Make `observer` ready for a thread that has these totals so far. Set `table` before it sees anything. */
void qprof_owners_init(struct qprof_owners *owners, const int64_t totals[QPROF_FLOWS]);
