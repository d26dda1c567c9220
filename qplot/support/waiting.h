/* What a thread of a command is waiting for, as /proc shows it. */
#ifndef QPLOT_SUPPORT_WAITING_H
#define QPLOT_SUPPORT_WAITING_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* In the order of how surely the thread gets on without help from outside. */
enum qplot_wait_kind {
    QPLOT_WAIT_GONE,
    QPLOT_WAIT_ENDLESS,
    QPLOT_WAIT_TIMED,
    QPLOT_WAIT_SLEEP,
    QPLOT_WAIT_NONE,   /* it is at work */
    QPLOT_WAIT_HIDDEN, /* the system does not tell */
};

enum {
    QPLOT_WAIT_CHANNELS = 128
};

struct qplot_wait {
    enum qplot_wait_kind kind;
    size_t size; /* the bytes that it asks for, or 0 if that is unknown */
    size_t channel_count;
    ino_t channels[QPLOT_WAIT_CHANNELS]; /* the first pipes and sockets from which it awaits data */
};

struct qplot_wait qplot_wait_of(pid_t thread);

bool qplot_wait_is_for(const struct qplot_wait *wait, ino_t channel);

#endif
