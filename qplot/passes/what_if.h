/* The what-if pass, which times variants of the hot loops. It is sealed, as they leave wrong results behind
 * whenever undoing them fails. */
#pragma once

#include "qplot/passes/job.h"

extern const struct qplot_pass_entry qplot_what_if_pass;

/* Its QPROF_PASS_DIR, or NULL if the job has no such pass. */
const char *qplot_what_if_folder(const struct qplot_job *job);
