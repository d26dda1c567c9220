/* Doing file and floating-point work in the user's process without leaving a mark on it. */
#ifndef QPROF_BASE_GUEST_H
#define QPROF_BASE_GUEST_H

#include <fenv.h>
#include <locale.h>
#include <signal.h>

struct qprof_host_state {
    int error_number, cancel_state;
    locale_t locale;
    fenv_t floating_point;
    sigset_t mask, pending;
};

/* Between these two the calling thread has the C locale and default arithmetic with no traps, and a closed
 * pipe or a limit on file sizes gives an error, not a signal. It cannot be cancelled. */
void qprof_enter_as_guest(struct qprof_host_state *host);
void qprof_leave_as_guest(const struct qprof_host_state *host);

#endif
