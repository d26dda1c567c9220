/* Charging traffic to the code that caused it. */
#ifndef QPROF_CACHE_OWNERS_H
#define QPROF_CACHE_OWNERS_H

#include "cache/event.h"
#include "cache/model.h"

enum {
    QPROF_OWNER_SAMPLES = 64
};

/* Charges nobody when zeroed. */
struct qprof_owners {
    int64_t (*table)[QPROF_FLOWS];
    uint32_t current;
    int64_t weight[QPROF_CACHE_LEVELS][QPROF_ALL_SLICES]; /* the bytes that a line of each slice stands for */
    int64_t charged[QPROF_FLOWS];

    /* The owners of some recent lines, drawn at random: they bear any correction to the totals. */
    uint64_t lines[QPROF_CACHE_LEVELS];
    uint32_t sample[QPROF_CACHE_LEVELS][QPROF_OWNER_SAMPLES];
};

void qprof_owners_init(struct qprof_owners *owners);

/* Charge the lines that requests move. owner[] is indexed by the events' origins. */
void qprof_owners_charge(struct qprof_owners *owners, unsigned flow, const qprof_event *events, size_t count,
                         const uint32_t *owner);

/* Charge whatever is missing from these totals of lines, or take back what is beyond them. */
void qprof_owners_reconcile(struct qprof_owners *owners, const double lines[QPROF_FLOWS]);

/* Earlier lines' owners no longer bear corrections. */
void qprof_owners_forget(struct qprof_owners *owners);

#endif
