/* What the families of measured causes share. */
#pragma once

#include "qplot/analysis/causes/estimator.h"

/* One of the row's figures, with 0 for unknown. */
static inline double qplot_figure(const struct qplot_site *site, enum qprof_figure figure)
{
    return fmax(site->codelet->row->figure[figure], 0);
}

static inline double qplot_threads(const struct qplot_site *site)
{
    return fmax(qplot_figure(site, QPROF_THREADS), 1);
}

/* The row's seconds of work, by what the families before the caller's have charged. */
double qplot_modelled_work(const struct qplot_site *site);

/* What is left of `seconds` for a cause whose cost is not known well. The work takes longer than its model,
 * and the two share the gap by the squares of their sizes. */
double qplot_beyond_work(double seconds, double work);
