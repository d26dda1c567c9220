/* The peak of the instructions that a codelet's arithmetic is really made of. */
#pragma once

#include "qplot/analysis/analysis.h"

struct qplot_used_peak {
    const char *width; /* "scalar", "128-bit" */
    bool fused;
    double gflops; /* NAN if its instructions, or the machine's lower peaks, are unknown */
};

struct qplot_used_peak qplot_used_peak(const struct qplot_codelet *codelet);
