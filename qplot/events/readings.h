/* The file of qplot events --check: what each event read during each kernel. docs/counters.md describes it.
 */
#pragma once

#include <jansson.h>

#include "counters/plan.h"

/* With no kernels yet. Release it with json_decref(). */
json_t *qplot_readings_new(const struct qprof_plan *plan);

/* Add the kernel that gave `total` and `row`, and should have given `expected` of `quantity`. */
void qplot_readings_add(json_t *readings, const struct qprof_plan *plan, const uint64_t *total,
                        const struct qprof_row *row, enum qprof_figure quantity, double expected);

/* Returns 0 or a negative errno. */
int qplot_readings_save(const json_t *readings, const char *path);
