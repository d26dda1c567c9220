/* Showing a replay each file as the earlier run found it. What cannot be known is guessed, where the second
 * pass can guess otherwise and so tell whether it mattered; or else the command is stopped. With no earlier
 * run, every file is as it is. */
#pragma once

#include "qplot/seal/paths.h"

/* Stop the command unless the place, and the way there, look as they did. */
void qplot_rewind_check(struct qplot_path_use *use);

/* For a call that fails if the name is taken: stop the command if the run began with something there that
 * has changed or gone. Otherwise returns whether a real file there is the run's own work. */
bool qplot_rewind_frees_name(struct qplot_path_use *use);

/* Whether, to a call that changes it, a real file should be absent or an absent one should be there. */
bool qplot_rewind_changes_presence(struct qplot_path_use *use);

/* Whether a real file that the run changed should be absent to a call that asks for its status. */
bool qplot_rewind_hides_status(struct qplot_path_use *use);

/* Say that the command has asked for a place's status, or will write there. It is stopped if it seems to
 * wait for a change that another process made during the run. */
void qplot_rewind_note_use(struct qplot_path_use *use, bool writes);

/* What the copy of a place should hold, given what it would if there had been no earlier run. For a sparse
 * one, this sets the size, mode and time in the place's status. */
enum qplot_contents qplot_rewind_contents(struct qplot_path_use *use, enum qplot_contents contents);
