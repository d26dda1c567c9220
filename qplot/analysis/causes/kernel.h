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
