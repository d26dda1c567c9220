/* Running a command so that it leaves no mark on the world.
 *
 * A seccomp allow-list, set before exec, lets through the system calls that affect only the caller. The
 * kernel hands every other call to a supervisor, through ptrace, and fails it if there is none. The
 * supervisor points calls that change files at private copies, which the command sees in place of the real
 * ones, and kills the command rather than let any other effect happen. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/message.h"
#include "replay/start.h"

enum {
    QPLOT_SEAL_CHANNEL = 3, /* the number that a launcher's descriptor gets */
};

/* For a pass on several nodes, each with guards of its own; see nodes.h. */
struct qplot_seal_nodes {
    bool wanted;
    char *folder;        /* NULL on one node */
    const char *copies;  /* of the files in... */
    char **shared_trees; /* ...these folders, which all nodes see; the list ends with NULL */
    int channel;         /* a descriptor from the launcher that the command keeps, or 0 */
};

struct qplot_seal_rules {
    /* For a replay, the run that went before: the command is stopped if it looks at what that run changed.
     * NULL for the guard of `qplot run`, which also allows processes, and sockets and queues among them. */
    const struct qprof_start *earlier_run;
    const char *copies;      /* the folder of the private copies; both paths are canonical */
    const char *open_folder; /* where the command may really write */
    /* Files of paths that each end with a NUL, or NULL. The first lists the real files that are out of sight;
     * it is read and added to, so that with `copies` it carries one command's changes to the next. The second
     * gets those that the command reads or runs, or tries to, and the links on the way. */
    const char *hidden_list, *read_list;
    /* The data of these descriptors cannot be had twice, so reading one stops the command. */
    struct qprof_descriptors inherited;
    bool input_is_lost;   /* the same holds for standard input */
    bool timed;           /* the verdict's `asleep` time is wanted */
    bool guess_otherwise; /* for a second replay: see `guessed` below */
    struct qplot_seal_nodes nodes;
};

enum qplot_seal_end {
    QPLOT_SEAL_HELD,     /* the command ran to its own end */
    QPLOT_SEAL_NOT_SET,  /* this system does not allow it, and the command was not started */
    QPLOT_SEAL_EFFECT,   /* stopped before an effect on the world */
    QPLOT_SEAL_DIVERGED, /* stopped because it may be doing other work than a native run */
};

struct qplot_seal_verdict {
    enum qplot_seal_end end;
    char reason[PATH_MAX + 256]; /* unless it held; to follow "it": "opens the FIFO /tmp/feed" */
    /* It was shown a guess at how the earlier run found a file. Its counts hold only if a replay with
     * `guess_otherwise` gives the same. */
    bool guessed;
    bool spans_nodes;          /* it was stopped only because the rules have no `nodes` */
    char unfollowed[PATH_MAX]; /* a program that ran without the tracer, or "" */
    /* The seconds of a command that ran to its end, from its exec. */
    struct {
        double wall, cpu;
        double
            asleep; /* at most, with all its threads waiting and not for the supervisor; 0 if never seen so */
        double guard; /* the supervisor's own CPU time */
    } seconds;
};

struct qplot_seal {
    struct qplot_seal_rules rules;
    struct qplot_seal_verdict *verdict; /* in memory that child processes share */
};

/* The `prepare` function of a detached qplot_process, taking a struct qplot_seal. The child becomes the
 * supervisor and ends as the command does; it is the child's own child that returns, sealed. */
int qplot_seal_enter(void *seal, struct qprof_error *error);
