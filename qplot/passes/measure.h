/* Measuring a command: a traced pass for counts, then a native pass for time, joined into one report. */
#pragma once

#include <stdbool.h>

#include "base/message.h"
#include "qplot/support/process.h"
#include "replay/start.h"
#include "report/report.h"

enum qplot_passes {
    QPLOT_PASSES_GUARDED, /* both; the traced pass leaves the command's files untouched */
    QPLOT_PASSES_TWICE,   /* both, unguarded */
    QPLOT_PASSES_ONCE,    /* the native pass alone, with whatever counters there are */
    QPLOT_PASSES_TIME,    /* the native pass alone, with no counters */
};

struct qplot_measure_options {
    /* How the native pass runs. The traced pass shares its arguments, environment, directory and input;
     * its output is discarded, and it has `trace_time_limit` in place of `time_limit`. */
    struct qplot_process process;
    enum qplot_passes passes;
    const char *machine;     /* the caches to model; NULL leaves that to QPROF_MACHINE */
    double trace_for;        /* seconds after which the traced pass is cut short and its counts used; or 0 */
    double trace_time_limit; /* seconds after which the traced pass is given up; or 0 */
    bool loops;              /* add a row for each hot loop */
    bool what_if;            /* with `loops`, measure their variants in one more pass */
    bool quiet;              /* no progress or announcements */
};

struct qplot_measurement {
    struct qprof_report report;   /* not yet written anywhere; has no rows if the command left no figures */
    struct qplot_outcome outcome; /* of the native pass, or of the traced pass if that was interrupted */
    bool traced;                  /* the tracer's counts are in the report */
};

/* Returns 0 if the command ran, however it ended: see `outcome`. A traced pass that fails costs its counts,
 * and the report's note says why. Returns a negative errno if the command could not be started or its figures
 * could not be read. Either way, free the measurement. */
int qplot_measure(const struct qplot_measure_options *options, struct qplot_measurement *measurement,
                  struct qprof_error *error);

void qplot_measurement_free(struct qplot_measurement *measurement);

/* The replay at exit; see libqprof/replay.
 * Add traced counts to the report of the run that `start` describes, or a note on why there are none.
 * qplot must have that run's environment and standard input. Says what it does on standard error. */
void qplot_replay(const struct qprof_start *start, const char *const *arguments);
