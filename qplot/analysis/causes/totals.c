/* The causes that a row's totals show, where it has no spots. */
#include "qplot/analysis/causes/estimator.h"

const struct qplot_estimator qplot_totals_estimator = {0};
