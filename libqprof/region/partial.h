/* Reports written while the program runs, so that one which is killed leaves what it has measured. */
#ifndef QPROF_REGION_PARTIAL_H
#define QPROF_REGION_PARTIAL_H

#include <stdbool.h>

#include "base/clock.h"

/* Write one at the first QPROF_END after `first` seconds, and then after each `interval`. This needs no
 * thread, which would put a serial program's malloc and stdio on their slower paths. */
void qprof_partial_reports_at_markers(struct qprof_moment start, double first, double interval);

/* What that QPROF_END calls, saying whether its thread is still in some region. */
void qprof_partial_report_at_marker(bool in_a_region);

/* Write them from a thread, after `first` seconds and then at intervals that grow to `interval`; and also
 * when SIGTERM is about to end a program that does not handle it. If `first` is brief, so that files are
 * cheap, a QPROF_END that comes sooner and leaves no region open writes the first. Returns 0 or a negative
 * errno. */
int qprof_partial_reports_in_background(double first, double interval);

/* Call on the main thread beforehand. If it leaves by pthread_exit(), the thread above ends too, and so does
 * not keep the process alive. */
void qprof_partial_reports_watch_main_thread(void);

#endif
