/* Completing a report at exit: qplot runs the program again, traced and sealed, and adds its counts. */
#pragma once

#include "replay/start.h"

/* What was noted when the program started. */
struct qprof_start_note {
    char **arguments, **environment; /* copies, since programs reorder and overwrite their own */
    struct qprof_start start;
};

/* NULL if there is no memory for it. Changes errno. */
struct qprof_start_note *qprof_note_start(char *const *arguments, char *const *environment);

/* Fill in start->listing, the nearest files first, as far as that is quick. A file that the run removes
 * leaves no stamp, and one that it extends no trace of its former size. Changes errno. */
void qprof_note_listing(struct qprof_start *start);

/* Note how the program was started: arguments, environment, directory, standard input, CPUs and time.
 * Call it from the library's constructor, with the constructor's own arguments, in auto mode when
 * QPROF_PASS_DIR is not set. It needs nothing of libc to be initialised. Keeps errno. */
void qprof_replay_note_start(char *const *arguments, char *const *environment);

/* Call it from the library's destructor, once the timed report is at `report_path` (absolute, and where it
 * was really written), or "" in an MPI rank, but not in a forked child. Does nothing unless the start was
 * noted.
 *
 * After the program's last exit handler, the process becomes qprof-waiter. qplot then replays the program and
 * replaces the report, if counters left something unmeasured. Where that cannot be done, the user is told
 * which command would do it. */
void qprof_replay_at_exit(const char *report_path);
