/* What measured variants of a loop add to its diagnosis. They divide its time between the core,
 * mispredictions and memory, which corrects every modelled gain; and one that stands for a cure gives that
 * cure's gain. */
#pragma once

#include "qplot/analysis/estimates.h"

/* Of the spot's own time. 1 if the variant found nothing to change, and NAN if it has no figure. */
double qplot_measured_speedup(const struct qplot_spot *spot, enum qplot_loop_variant variant);

/* Refit the times of the spots whose variants were measured. */
void qplot_fit_to_variants(struct qplot_fitted *fitted);

/* What DECAN calls a loop: "data-bound", "arithmetic-bound" or "balanced"; NULL if too little was measured.
 */
const char *qplot_variants_verdict(const struct qplot_spot *spot);
