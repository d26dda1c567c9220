/* Showing a plan: each quantity's events, their encodings, and whether they count here. */
#ifndef QPLOT_EVENTS_LISTING_H
#define QPLOT_EVENTS_LISTING_H

#include "counters/plan.h"
#include "qplot/support/quantity.h"

/* `said` is a cause that has been printed already and is not repeated for people; it may be "". */
void qplot_list_events(const struct qprof_plan *plan, enum qplot_format format, const char *said);

#endif
