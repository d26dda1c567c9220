/* The one way qplot starts a child. Arguments reach it as they are, never through a shell. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/message.h"

enum qplot_stream_kind {
    QPLOT_STREAM_INHERIT,
    QPLOT_STREAM_NULL,
    QPLOT_STREAM_DESCRIPTOR, /* the caller's `descriptor`, which it keeps */
    QPLOT_STREAM_CAPTURE,    /* output and errors only: collected in the outcome */
};

struct qplot_stream {
    enum qplot_stream_kind kind;
    int descriptor;
};

/* Work to do while a child runs. */
struct qplot_watch {
    /* The descriptor to wait for and its poll() events, asked before each wait; -1 for none. */
    int (*descriptor)(void *data, short *events);
    /* Called when that is ready, with poll()'s answer, and with 0 about ten times a second.
     * Returns false to end the child and all that it started. */
    bool (*act)(void *data, pid_t child, short events);
    void *data;
};

/* All but `arguments` may be left zero: the child then inherits everything and has no time limit. */
struct qplot_process {
    const char *const *arguments;   /* NULL-terminated; the first is looked up in the child's PATH */
    const char *program;            /* what to run, if not arguments[0] */
    const char *const *environment; /* NULL-terminated changes, in order: "NAME=value", or "NAME" to unset */
    bool empty_environment;         /* make those changes to nothing, rather than to qplot's own */
    const char *directory;
    struct qplot_stream input, output, errors;

    double time_limit; /* in seconds; past it the child and all that it started are ended */
    bool detached;     /* in a process group of its own, with no terminal; what it leaves running is ended */

    /* Called in the child, just before exec. Returns 0, or a negative errno with `error` filled in. */
    int (*prepare)(void *data, struct qprof_error *error);
    void *prepare_data;
    const struct qplot_watch *watches;
    size_t watch_count;
};

struct qplot_outcome {
    int status;    /* as a shell gives it: the exit status, or 128 plus the signal */
    int signal;    /* the signal that ended the child, or 0 */
    int interrupt; /* SIGINT, SIGTERM, SIGHUP or SIGQUIT if qplot received one, and so should stop; or 0 */
    bool timed_out;
    bool stopped;        /* a watch ended it */
    struct rusage usage; /* with that of the children that it waited for */
    double seconds;
    char *output, *errors; /* NUL-terminated if captured, otherwise NULL */
    size_t output_size;
};

/* Run a child to its end. It never outlives qplot, and receives the signals that interrupt qplot.
 * Returns 0 if it was started, however it ended. Otherwise returns a negative errno (-ENOENT: no such
 * program), with `status` 126 or 127 as from a shell. Either way, free the outcome. Not thread-safe. */
int qplot_process_run(const struct qplot_process *process, struct qplot_outcome *outcome,
                      struct qprof_error *error);

void qplot_outcome_free(struct qplot_outcome *outcome);

/* How it ended, to follow the command's name: "failed with status 3". The caller frees it. */
char *qplot_outcome_describe(const struct qplot_outcome *outcome);

/* Seconds on a clock that never steps. */
double qplot_now(void);

/* Close every descriptor from `lowest` up. Returns 0 or a negative errno. */
int qplot_close_descriptors(int lowest);
