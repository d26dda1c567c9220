/* Everything that `qplot REPORT...` does: analyse, print, and write scripts, pictures and a page. */
#pragma once

#include <stddef.h>

#include "qplot/support/quantity.h"

enum qplot_breakdown {
    QPLOT_BY_ROW,
    QPLOT_BY_ARRAY,
    QPLOT_BY_PATH,
    QPLOT_BY_FUNCTION,
    QPLOT_BY_TIME,
};

struct qplot_present_options {
    enum qplot_breakdown by;
    const char *machine;   /* --machine, or NULL */
    const char *directory; /* --output, or NULL for a folder beside each report */
    enum qplot_format format;
    enum qplot_picture picture;
    unsigned level;     /* 1 << level for the single-level roofline; 0 for the farthest */
    size_t top;         /* how many regions the terminal shows; 0 for the usual number */
    const char *region; /* show only what is in the regions or functions that match, in detail; or NULL */
};

/* Present the reports in these files. Returns 0, or a negative errno after printing why. */
int qplot_present(const char *const *paths, size_t count, const struct qplot_present_options *options);
