/* The helper's side of the replay at exit; see libqprof/replay. */
#ifndef QPLOT_PASSES_REPLAY_H
#define QPLOT_PASSES_REPLAY_H

#include "replay/start.h"

/* Add traced counts to the report of the run that `start` describes, or a note on why there are none.
 * qplot must have that run's environment and standard input. Says what it does on standard error. */
void qplot_replay(const struct qprof_start *start, const char *const *arguments);

#endif
