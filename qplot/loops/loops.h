/* `qplot run --loops`: a row for each hot loop, from what both passes recorded. Needs the tracer. */
#pragma once

#include "base/message.h"
#include "qplot/loops/recording.h"
#include "report/report.h"

/* Add rows and their details to `report`, in which the two passes have been joined. `cut_short` says that the
 * traced pass was stopped early. What a user should know goes in the notes of the rows and of the report.
 * Returns 0, or a negative errno if the folders cannot be read. */
int qplot_add_loop_rows(struct qprof_report *report, const struct qplot_pass_folders *folders, bool cut_short,
                        struct qprof_error *error);
