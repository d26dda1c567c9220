/* The commands by which a job starts its processes on other nodes, and where a guard fits into them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct qplot_launch {
    /* What is to run on the nodes begins `offset` bytes into the argument `word`. */
    size_t word, offset;
    bool is_daemon;      /* a launcher's own, whose command line a shell may read */
    const char *refused; /* an argument or variable that has effects which no guard would see; or NULL */
};

/* Whether `caller` starts processes elsewhere by running `program`. Both are paths. The first is a quick
 * test. */
bool qplot_launch_is_possible(const char *caller, const char *program);
bool qplot_launch_recognise(const char *caller, const char *program, char *const *arguments,
                            char *const *environment, struct qplot_launch *launch);

/* The arguments, with the words of `guard` before what runs on the nodes. Each is a copy. */
char **qplot_launch_rewrite(const struct qplot_launch *launch, char *const *arguments,
                            const char *const *guard);
