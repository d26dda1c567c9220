/* What earlier sessions found, kept in the user's cache folder for each kind of machine. An entry that cannot
 * be read or written costs only the time to find it again. */
#pragma once

#include "qplot/tune/session.h"

/* The result of a session with these options, if no file that its build or its program read has changed and
 * it had no less time than it needed; or NULL. *patch, to be freed, gets its text or NULL. */
json_t *qplot_recall_result(const struct qplot_session *session, char **patch);
void qplot_store_result(const struct qplot_session *session, json_t *result, const char *patch);

/* Where the patch of a session with these options goes. Returns 0 or a negative errno. */
int qplot_stored_patch_path(const struct qplot_session *session, const char *patch, char path[PATH_MAX]);

/* A borrowed object for the trials of `subject` with the session's compilers and commands. It holds what
 * earlier sessions put there, and qplot_store_trials() saves it. */
json_t *qplot_recall_trials(struct qplot_session *session, const char *subject);
void qplot_store_trials(const struct qplot_session *session);

/* Put in such an object how a version fared, unless its trial was cut short. */
void qplot_remember_trial(json_t *trials, const char *name, const struct qplot_version *version, bool won);

/* Give that fate to a version with the same step, and return whether it won. */
bool qplot_replay_trial(struct qplot_version *version, const json_t *stored);

/* Empty all those objects, as their winners did not hold. */
void qplot_forget_trials(struct qplot_session *session);
