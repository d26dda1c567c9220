/* Completing a report at exit: qplot runs the program again, traced and sealed, and adds its counts. */
#ifndef QPROF_REPLAY_REPLAY_H
#define QPROF_REPLAY_REPLAY_H

#include "report/report.h"

/* Note how the program was started: arguments, environment, directory, standard input, CPUs and time.
 * Call it from the library's constructor, with the constructor's own three arguments, in auto mode when
 * QPROF_PASS_DIR is not set. It needs nothing of libc to be initialised. */
void qprof_replay_note_start(int argc, char **argv, char **environment);

/* Call it at exit, in the same mode, once the timed report is at `report_path` (absolute, and where it was
 * really written). `pass` is what this process saw, and `report` what was written.
 *
 * Does nothing if counters measured everything. Otherwise it replays the program and replaces the report,
 * or says why it cannot and prints the `qplot run` command that would. All conditions (length of the run,
 * memory, MPI, set-uid, forked children, a build with no tracer) are judged here. */
void qprof_replay_at_exit(const struct qprof_report *pass, const struct qprof_report *report,
                          const char *report_path);

#endif
