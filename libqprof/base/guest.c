#include "base/guest.h"

#include <errno.h>
#include <pthread.h>

#include "base/array.h"

static const int write_signals[] = {SIGPIPE, SIGXFSZ};

void qprof_enter_as_guest(struct qprof_host_state *host)
{
    sigset_t blocked;

    host->error_number = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &host->cancel_state);
    host->locale = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    fegetenv(&host->floating_point);
    fesetenv(FE_DFL_ENV);
    sigemptyset(&blocked);
    for (size_t i = 0; i < QPROF_COUNT_OF(write_signals); i++)
        sigaddset(&blocked, write_signals[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &host->mask);
    sigpending(&host->pending);
}

static void discard_own_signals(const sigset_t *pending_before)
{
    sigset_t pending, one;

    sigpending(&pending);
    for (size_t i = 0; i < QPROF_COUNT_OF(write_signals); i++) {
        if (sigismember(&pending, write_signals[i]) && !sigismember(pending_before, write_signals[i])) {
            sigemptyset(&one);
            sigaddset(&one, write_signals[i]);
            sigtimedwait(&one, NULL, &(struct timespec){0});
        }
    }
}

void qprof_leave_as_guest(const struct qprof_host_state *host)
{
    discard_own_signals(&host->pending);
    pthread_sigmask(SIG_SETMASK, &host->mask, NULL);
    fesetenv(&host->floating_point);
    locale_t own = uselocale(host->locale);
    if (own != host->locale)
        freelocale(own);
    pthread_setcancelstate(host->cancel_state, NULL);
    errno = host->error_number;
}
