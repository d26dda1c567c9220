/* From the tracer's counts to a row's figures. */
#ifndef QPROF_JOIN_TRACED_ROW_H
#define QPROF_JOIN_TRACED_ROW_H

#include <stdint.h>

#include "report/report.h"

/* `total` has a number for each enum qprof_trace_count. */
void qprof_fill_traced_row(const uint64_t *total, bool has_l3, struct qprof_row *row);

/* For a region: withhold its rate if its time went into waiting for the work of other processes, which its
 * counts lack. Returns 0 or -ENOMEM. */
int qprof_withhold_if_awaiting(const uint64_t *total, struct qprof_row *row);

#endif
