/* The distinct lines that a region's calls touch, under the tracer.
 *
 * The tracer's running count adds up what each thread touches from each marker to the next. It is too large
 * by whatever threads, or the stretches between inner markers, have in common, and that part is found here.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct qprof_region;
struct qprof_row;
struct qprof_tally;
struct qprof_marking_thread;

/* A thread's. Starts zeroed. */
struct qprof_open_footprints {
    struct qprof_open_footprint *latest[2]; /* of calls that cover the thread, and the whole process */
    struct qprof_open_footprint *spare;
};

/* A region's. Starts zeroed. */
struct qprof_footprint_samples {
    double distinct, counted; /* bytes, of process-wide calls: what they touched, and the running count's */
    struct qprof_round *rounds;
};

/* One thread's calls of one region. A long run's gaps show no lines, so calls in them are taken to be like
 * the others. Starts zeroed. */
struct qprof_usual_footprint {
    uint64_t counted_before, l1_before, skipped_before; /* as the present call began */
    double distinct, counted, l1; /* of the first call, and later ones that were seen whole */
};

/* Call these after a marker's readings, and before its mark. Without memory, a call is left out. */
void qprof_footprint_begin(struct qprof_marking_thread *thread, struct qprof_tally *tally);
void qprof_footprint_end(struct qprof_marking_thread *thread, struct qprof_tally *tally);

/* Needs qprof_records.lock. Rounds stay, as other threads may have reset already and called again. */
void qprof_footprint_samples_clear(struct qprof_footprint_samples *samples);

/* Correct the footprints of a row that has its threads and the tracer's counts. With no region, it is the
 * whole run's. */
void qprof_fill_footprints(struct qprof_row *row, const struct qprof_region *region);
