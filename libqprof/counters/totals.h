/* From readings to totals, and from totals to figures. These only compute. */
#ifndef QPROF_COUNTERS_TOTALS_H
#define QPROF_COUNTERS_TOTALS_H

#include "counters/plan.h"

enum {
    QPROF_LEAST_RUNNING_MILLISECONDS = 10 /* a group that takes turns must have had a few of them */
};

/* As qprof_counters_accumulate() and qprof_counters_fill_row(). Why a figure is withheld is added to
 * *note, unless `note` is NULL. */
void qprof_totals_add(const struct qprof_plan *plan, const uint64_t *begin, const uint64_t *end,
                      uint64_t *total);
void qprof_totals_fill_row(const struct qprof_plan *plan, const uint64_t *total, struct qprof_row *row,
                           char **note);

#endif
