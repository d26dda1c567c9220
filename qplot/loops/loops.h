/* What the traced pass recorded of the code, added to a report. Needs the tracer. */
#pragma once

#include "base/message.h"
#include "qplot/loops/recording.h"
#include "report/report.h"

/* Give spots to the rows of `report`, with which `counts` has been joined. With a native folder, which only
 * `qplot run --loops` has, also add a row for each hot loop; `cut_short` then says that the traced pass was
 * stopped early. What a user should know goes in the notes of the rows and of the report.
 * Returns 0, or a negative errno if the folders cannot be read. */
int qplot_study_loops(struct qprof_report *report, const struct qprof_report *counts,
                      const struct qplot_pass_folders *folders, bool cut_short, struct qprof_error *error);
