/* A recording's arrays, as a user knows them. */
#pragma once

#include "qplot/loops/survey.h"
#include "report/report.h"

/* Set each array's `shown_as`, and the name and variable of those that are shown. */
void qplot_name_arrays(struct qplot_shares *shares, const struct qplot_subjects *subjects);

/* Add the part that tells each row's traffic by array. Loops must have their rows by now. */
void qplot_add_arrays(struct qprof_report *report, const struct qplot_survey *survey);
