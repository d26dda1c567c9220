#include "qplot/passes/pass.h"

#include <stdio.h>
#include <unistd.h>

enum {
    FIRST_LOGGED_SECONDS = 15
};

static bool show(void *data, pid_t child, short events)
{
    struct qplot_progress *progress = data;
    double seconds = qplot_now() - progress->start;

    (void)child;
    (void)events;
    if (seconds < progress->next)
        return true;
    if (!isatty(STDERR_FILENO)) {
        qprof_warn("still %s after %.0f s", progress->activity, seconds);
        progress->next *= 2;
    } else if (tcgetpgrp(STDERR_FILENO) == getpgrp()) {
        fprintf(stderr, "\r%s: %.0f s ", progress->activity, seconds);
        progress->on_screen = true;
        progress->next = (int)seconds + 1;
    }
    return true;
}

struct qplot_watch qplot_progress_start(struct qplot_progress *progress, const char *activity)
{
    double first = isatty(STDERR_FILENO) ? 1 : FIRST_LOGGED_SECONDS;

    *progress = (struct qplot_progress){activity, qplot_now(), first, false};
    return (struct qplot_watch){.act = show, .data = progress};
}

void qplot_progress_end(const struct qplot_progress *progress)
{
    if (progress->on_screen)
        fputs("\r\033[K", stderr);
}
