/* The life of the library in a process: its settings, and the report at the end. */
#ifndef QPROF_REGION_RUN_H
#define QPROF_REGION_RUN_H

#include <stdbool.h>

/* Call from a constructor, with its arguments. That may be before libc's own, so this only takes notes. */
void qprof_run_start(int argc, char **argv, char **envp);

/* Call from a destructor. Writes the report. */
void qprof_run_finish(void);

/* Call at each thread's first marker. Returns false if markers are to be ignored. */
bool qprof_run_prepare(void);

/* Call at the process's first marker. */
void qprof_run_start_partial_reports(void);

/* The length of a tick of the markers' clock, from the run so far. */
double qprof_run_seconds_per_tick(void);

/* Hand over what has been measured so far, unless the run has finished. Any thread may call it. */
void qprof_run_deliver_partial(void);

#endif
