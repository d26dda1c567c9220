/* Keeps a fault or an endless loop in an experiment from ending the program. */
#pragma once

#include <stdbool.h>

/* Call `work` with the program's signals held back. A copy that faults, or runs for very long, is left at
 * once. A fault in `work` itself ends it, and then the result is false. */
bool qprof_guarded(void (*work)(void));

struct qprof_disturbances {
    long page_faults;
    long all; /* with the times that the thread has lost its core, or had a copy cut short */
};

struct qprof_disturbances qprof_disturbances(void);

/* Tells the watchdog that a new run begins. */
void qprof_note_progress(void);
