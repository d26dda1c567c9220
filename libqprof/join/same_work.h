/* Whether the timed and the traced pass did the same work in a region, and what its row takes from each. */
#pragma once

#include "join/recounts.h"
#include "report/report.h"

enum qprof_difference {
    QPROF_SAME_WORK,
    QPROF_NOT_TRACED, /* the traced pass has no counts of it */
    QPROF_UNFINISHED,
    QPROF_OTHER_CALLS,
    QPROF_OTHER_ITERATIONS,
    QPROF_VARIES,           /* a recount disagrees with the traced pass */
    QPROF_OTHER_INNER_WORK, /* a region within it differs */
};

/* One verdict for each row of `timed`, or NULL without memory. The caller frees them. */
enum qprof_difference *qprof_compare_work(const struct qprof_report *timed, const struct qprof_report *traced,
                                          const struct qprof_recounts *recounts);

/* The last checkpoint up to which both passes made the same calls, or -1. */
int qprof_last_common_checkpoint(const struct qprof_row *timed, const struct qprof_row *traced,
                                 const struct qprof_recounts *recounts);

/* Make a row's figures those of its calls up to `checkpoint`. What a checkpoint does not record keeps its
 * proportion to something that it does, as flops_dp to flops. */
void qprof_keep_first_calls(double figure[QPROF_FIGURE_COUNT], const struct qprof_checkpoint *checkpoint);

/* The difference in words. `traced` may be NULL for QPROF_NOT_TRACED. */
void qprof_describe_difference(enum qprof_difference difference, const struct qprof_row *timed,
                               const struct qprof_row *traced, char *text, size_t size);

/* Choosing, for each quantity of a row, among counters, the tracer and what the author declared. */

/* Take what the tracer knows better than the row does. Both must describe the same work. */
void qprof_take_traced_counts(struct qprof_row *row, const struct qprof_row *traced);

/* Forget the row's flops, bytes and instructions, or only its bytes. */
void qprof_forget_counts(struct qprof_row *row);
void qprof_forget_bytes(struct qprof_row *row);

/* Let declared figures stand in where nothing measured, and note where two sources disagree widely.
 * Returns 0 or -ENOMEM. */
int qprof_settle_sources(struct qprof_row *row);
