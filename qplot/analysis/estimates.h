/* The estimates of one row, as they are gathered. */
#pragma once

#include "qplot/analysis/causes/estimator.h"

struct qplot_placed_estimate {
    struct qplot_estimate estimate;
    const struct qplot_site *site;
};

struct qplot_estimates {
    struct qplot_placed_estimate *items;
    size_t count;
    json_t *texts; /* an array that owns those of qplot_site_text() */
};
