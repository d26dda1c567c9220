/* The life of the library in a process: its settings, and the report at the end. */
#ifndef QPROF_REGION_RUN_H
#define QPROF_REGION_RUN_H

#include <stdbool.h>
#include <stdint.h>

/* Call from a constructor, with its arguments. That may be before libc's own, so this only takes notes. */
void qprof_run_start(int argc, char **argv, char **envp);

/* Call from a destructor. Writes the report. */
void qprof_run_finish(void);

/* Call at each thread's first marker. Returns false if markers are to be ignored. */
bool qprof_run_prepare(void);

/* Call at the process's first marker. */
void qprof_run_start_partial_reports(void);

/* A time on the markers' clock, as the program is to be told it. */
double qprof_run_shown_seconds(uint64_t ticks);

/* Hand over what has been measured so far, unless the run has finished. Any thread may call it. */
void qprof_run_deliver_partial(void);

#endif
