/* The machine in a report's sidecar, with which the report draws on any other computer. */
#ifndef QPROF_MACHINE_SIDECAR_H
#define QPROF_MACHINE_SIDECAR_H

#include "machine/machine.h"
#include "report/report.h"

/* In a traced pass, record `modelled`, the machine whose caches the tracer had. In any other, pass NULL:
 * that records the ceilings that `qplot machine` has cached for this CPU, if any, and loads no topology.
 * The joined report has both. Returns 0 or -ENOMEM. */
int qprof_report_set_machine(struct qprof_report *report, const struct qprof_machine *modelled);

/* The report's machine: the modelled one, or else the timed one, with all the ceilings recorded for it.
 * NULL if the report has none. The caller frees it. */
struct qprof_machine *qprof_report_machine(const struct qprof_report *report);

/* Whether a traced pass, or qplot since, recorded the machine. Only then are its cores those of the job. */
bool qprof_report_has_modelled_machine(const struct qprof_report *report);

#endif
