/* Rows that lie above their roofs, which may show the roofs to be too low. */
#ifndef QPLOT_CEILINGS_EXCESS_H
#define QPLOT_CEILINGS_EXCESS_H

#include "machine/machine.h"
#include "report/report.h"

/* Whether a row of the report that keeps `cores` cores of each node busy is above one of its roofs. */
bool qplot_exceeds_roofs(const struct qprof_report *report, const struct qprof_machine *machine,
                         unsigned cores);

/* The busy cores of the row that is farthest above a roof; 0 if none is above one. */
unsigned qplot_most_exceeded(const struct qprof_report *report, const struct qprof_machine *machine);

#endif
