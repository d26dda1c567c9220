/* Choosing, for each quantity of a row, among counters, the tracer and what the author declared. */
#ifndef QPROF_JOIN_SOURCES_H
#define QPROF_JOIN_SOURCES_H

#include "report/report.h"

/* Take what the tracer knows better than the row does. Both must describe the same work. */
void qprof_take_traced_counts(struct qprof_row *row, const struct qprof_row *traced);

/* Forget the row's flops, bytes and instructions, or only its bytes. */
void qprof_forget_counts(struct qprof_row *row);
void qprof_forget_bytes(struct qprof_row *row);

/* Let declared figures stand in where nothing measured, and note where two sources disagree widely.
 * Returns 0 or -ENOMEM. */
int qprof_settle_sources(struct qprof_row *row);

#endif
