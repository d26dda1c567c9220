/* Showing that a pass with no output of its own is still running. */
#ifndef QPLOT_PASSES_PROGRESS_H
#define QPLOT_PASSES_PROGRESS_H

#include <stdbool.h>

#include "qplot/support/process.h"

struct qplot_progress {
    const char *activity; /* "tracing" */
    double start, next;
    bool on_screen;
};

/* A terminal gets a counter of seconds, and a log a line now and then. */
struct qplot_watch qplot_progress_start(struct qplot_progress *progress, const char *activity);
void qplot_progress_end(const struct qplot_progress *progress);

#endif
