/* One hot loop of this process, with the copies that have been made of it. */
#pragma once

#include <pthread.h>

#include "what_if/copy.h"

enum qprof_rehearsal {
    QPROF_REHEARSAL_USUAL,
    QPROF_REHEARSAL_LIKELY,
    QPROF_REHEARSAL_UNLIKELY,
    QPROF_REHEARSAL_FINE, /* counts at the scope's finely counted op, as does one unchanged copy */
    QPROF_REHEARSAL_COUNT,
};

struct qprof_bench {
    struct qprof_agenda *agenda;
    struct qprof_hot_loop *loop;
    pthread_t first_thread;
    double window_ticks, wanted_window_ticks;
    double ticks_for_count[2]; /* in the last window; coarse and fine */
    int surveys, fruitless_surveys;
    int verified; /* rehearsals that the real code has borne out */
    enum qprof_experiment last;
    uint64_t useful_ticks; /* in which copies did the program's own work */
    double latest_baseline;
    double before_huge_pages; /* the baseline, once they are in place; else 0 */

    struct qprof_copies {
        const struct qprof_copy *unchanged[2], *changed[QPROF_EXPERIMENT_COUNT];
        const struct qprof_copy *rehearsals[QPROF_REHEARSAL_COUNT];
        uint32_t steering[QPROF_REHEARSAL_COUNT];
    } copies;
    struct qprof_scope scope;
};

/* Take up to so many samples of the experiments that need some. The thread is in the loop. */
void qprof_take_samples(struct qprof_bench *bench, int count);

/* Take one. Returns why that failed; the thread may then have left the loop. */
enum qprof_setback qprof_take_sample(struct qprof_bench *bench, enum qprof_experiment experiment,
                                     float *ratio);

/* Make the copies that it needs. Returns why it cannot be made at all. */
enum qprof_setback qprof_prepare_experiment(struct qprof_bench *bench, enum qprof_experiment experiment);

/* After a fault in the experiments' own code: take the thread back to where it last did the program's work.
 */
void qprof_abandon_sample(void);

/* Move the data of the scope's scattered accesses to huge pages, unless that would take over `seconds`; and
 * move it back. */
enum qprof_setback qprof_collapse_pages(const struct qprof_scope *scope, double seconds);
void qprof_split_pages(const struct qprof_scope *scope);

/* That the pass may still spend beyond the command's own work. Collapsing pages gets more in a short run. */
double qprof_spare_seconds(const struct qprof_agenda *agenda, bool for_huge_pages);
