/* A thread's running totals: what the model has moved, or what the pilots' lines stand for. */
#ifndef QPROF_CACHE_LEDGER_H
#define QPROF_CACHE_LEDGER_H

#include "cache/hierarchy.h"
#include "cache/site.h"

/* Empty when zeroed. */
struct qprof_ledger {
    double total[QPROF_TRAFFIC_COUNT]; /* in lines */
    /* Since the hierarchy's lines were last booked. */
    int64_t accesses;
    struct qprof_probes probes;
};

/* Each takes the hierarchy's lines, clears them, and gives them to the site: as they are, as part of its
 * window, or scaled up. */
void qprof_ledger_book_exactly(struct qprof_ledger *ledger, struct qprof_hierarchy *hierarchy,
                               struct qprof_site *site);
void qprof_ledger_book_awake(struct qprof_ledger *ledger, struct qprof_hierarchy *hierarchy,
                             struct qprof_site *site);
void qprof_ledger_book_asleep(struct qprof_ledger *ledger, struct qprof_hierarchy *hierarchy,
                              struct qprof_site *site, enum qprof_news news);

void qprof_ledger_book_doubt(struct qprof_ledger *ledger, struct qprof_site *site);

#endif
