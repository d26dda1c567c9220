/* Counters for a command with no markers. The library starts counting at a first marker, so qplot counts such
 * a command from outside, with events that its children inherit. */
#ifndef QPLOT_PASSES_WHOLE_RUN_H
#define QPLOT_PASSES_WHOLE_RUN_H

#include "report/report.h"

struct qplot_whole_run;

/* Call it just before starting `command` in QPROF_MODE `mode`. Returns NULL, which the other two accept, if
 * nothing counts, or if one of the command's programs uses qprof: its own events need the counters. */
struct qplot_whole_run *qplot_whole_run_start(const char *const *command, const char *mode);

/* Call it once the command has ended. Gives the counts to the report's "(whole run)" row, if that is all. */
void qplot_whole_run_fill(struct qplot_whole_run *run, struct qprof_report *report);

void qplot_whole_run_free(struct qplot_whole_run *run);

#endif
