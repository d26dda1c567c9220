/* Whether the timed and the traced pass did the same work in a region. */
#ifndef QPROF_JOIN_SAME_WORK_H
#define QPROF_JOIN_SAME_WORK_H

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

/* The difference in words. `traced` may be NULL for QPROF_NOT_TRACED. */
void qprof_describe_difference(enum qprof_difference difference, const struct qprof_row *timed,
                               const struct qprof_row *traced, char *text, size_t size);

#endif
