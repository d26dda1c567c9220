/* Telling when a guarded command waits for a client from outside, which can never reach it. */
#pragma once

#include <stdbool.h>

#include "qplot/support/waiting.h"

/* Starts zeroed. */
struct qplot_idleness {
    bool listens;              /* it has made a port, a name or a key that others could have used */
    bool has_had_client;       /* of its own */
    bool has_asked;            /* for a connection or a message, which tells polling from sleeping */
    bool has_waited;           /* for long enough to notice, and seemingly for a client */
    double seconds;            /* of idleness */
    double unanswered_seconds; /* since it first asked, idle or not */
    enum qplot_wait_kind kind; /* the most hopeful wait in those seconds */
};

/* Account for `seconds`, at whose end the most hopeful of the command's threads was in a wait of this kind.
 * Returns true if the command has waited for too long. */
bool qplot_idleness_note(struct qplot_idleness *idleness, double seconds, enum qplot_wait_kind kind,
                         bool wants_input);

/* Whether a command that has ended seems to have given up waiting. */
bool qplot_idleness_was_in_vain(const struct qplot_idleness *idleness);
