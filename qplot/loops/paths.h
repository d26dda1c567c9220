/* Where a run's work and time went, for its sidecar. Loops must have their rows by now. */
#pragma once

#include "qplot/loops/survey.h"
#include "report/report.h"

/* Add the tree of call paths. */
void qplot_add_paths(struct qprof_report *report, const struct qplot_survey *survey);

/* Add the parts of the run's time. */
void qplot_add_time_uses(struct qprof_report *report, const struct qplot_survey *survey);
