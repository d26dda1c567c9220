/* A command's processes and threads, and what each is waiting for, as /proc shows it. A process group is not
 * enough to find them: launchers such as mpirun give each rank its own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Kill `child`, which must not have been reaped, and every process that descends from it. */
void qplot_end_descendants(pid_t child);

/* The threads of `child` and of every process that descends from it. Free the list. */
pid_t *qplot_list_threads(pid_t child, size_t *count);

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
