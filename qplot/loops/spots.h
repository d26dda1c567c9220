/* From a region's or a loop's instructions to its spots in the sidecar. */
#pragma once

#include "qplot/loops/quality.h"
#include "qplot/loops/survey.h"

/* Give a row the spots of a region, with their totals multiplied by `share`. Returns how many
 * instructions that took the study of. A row with no counts gets only those that retry atomic updates. */
size_t qplot_add_region_spots(struct qprof_report *report, const struct qprof_row *row,
                              const struct qplot_survey *survey, uint32_t region, double share);

/* The one spot of a row of `qplot run --loops`, for qplot_add_spot(). */
json_t *qplot_spot_of_loop_row(const struct qplot_survey *survey, const struct qplot_hot_spot *row,
                               const struct qplot_subject *subject, int source_loop,
                               const struct qplot_quality *quality);
