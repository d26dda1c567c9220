/* What the environment asks of the markers. */
#pragma once

#include <stdbool.h>

enum qprof_mode {
    QPROF_MODE_OFF,
    QPROF_MODE_AUTO,
    QPROF_MODE_TIME,
    QPROF_MODE_COUNTERS,
    QPROF_MODE_TRACE,
};

/* Text points into the environment, and is NULL for a variable that is unset or empty. */
struct qprof_settings {
    enum qprof_mode mode;
    const char *events;
    const char *trace_for; /* seconds */
    bool batch_job;        /* a scheduler may end it at a time limit */
};

/* Warns of a mode that it does not know, and measures time alone then. A set-user-ID program, whose
 * environment is not its owner's, is not measured. */
void qprof_settings_read(struct qprof_settings *settings);
