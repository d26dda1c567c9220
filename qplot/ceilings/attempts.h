/* How the last measurement for each thread count went. It is cached beside the ceilings, so that roofs which
 * measuring cannot improve are not measured by every command. */
#ifndef QPLOT_CEILINGS_ATTEMPTS_H
#define QPLOT_CEILINGS_ATTEMPTS_H

#include "machine/machine.h"

struct qplot_attempt {
    bool exceeded;       /* a point above the roofs was known, so another such point is no news */
    double wait_seconds; /* before the next that nobody asks for */
};

/* Record an attempt that ends now, and leaves the roofs that `host` has for `threads`. Returns 0 or a
 * negative errno. */
int qplot_note_attempt(const struct qprof_machine *host, unsigned threads, struct qplot_attempt attempt);

/* Returns false if none is recorded. `wait_seconds` is what is left of the wait. The attempt is zeroed if the
 * roofs have changed since. */
bool qplot_last_attempt(const struct qprof_machine *host, unsigned threads, struct qplot_attempt *attempt);

#endif
