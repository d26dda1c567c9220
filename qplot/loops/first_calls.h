/* Loops of a traced pass that was stopped early. Their region's row is of its first calls, which both passes
 * made. */
#pragma once

#include "qplot/loops/recording.h"
#include "report/report.h"

/* The part of a row's traced work that its figures describe. `counts` is the traced pass's own report. */
double qplot_described_share(const struct qprof_row *row, const struct qprof_report *counts);

/* Whether a row is of its first calls, and those took as long as the rest. Samples do not say which call they
 * fell in, so only then do they show how the first calls' time was shared among loops. */
bool qplot_first_calls_are_typical(const struct qprof_row *row);

/* Scale the blocks and samples of such regions down to those calls. */
void qplot_keep_first_calls(struct qplot_recording *recording, const struct qprof_report *report,
                            const struct qprof_report *counts);
