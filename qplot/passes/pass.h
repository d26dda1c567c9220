/* One run of a command with the library preloaded, each of its processes leaving a pass file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/installed.h"
#include "qplot/seal/seal.h"
#include "qplot/support/process.h"
#include "report/report.h"

enum {
    QPLOT_PASS_WATCHES = 5,
    QPLOT_PASS_LEFT_OUT = 1, /* from its preparation: it has nothing to do */
};

struct qplot_pass_description {
    const char *name;               /* of its folder */
    const char *const *environment; /* changes, as in struct qplot_process; or NULL */
    bool sealed;
    bool fixed_addresses;                  /* so that the cache model gives the same counts each time */
    enum qplot_stream_kind output, errors; /* QPLOT_STREAM_INHERIT leaves them as the process has them */
    const char *activity;                  /* shown while it runs: "tracing"; or NULL */
};

/* The first group may be changed before it runs, but for the process's environment and watches. */
struct qplot_pass {
    struct qplot_process process;
    bool sealed, fixed_addresses;
    struct qplot_seal_rules rules; /* but for `open_folder`; with no `copies`, they are temporary */
    const char *activity;

    const char *scratch;
    char *folder; /* QPROF_PASS_DIR */
    char **environment;
    size_t environment_count;
    struct qplot_watch watches[QPLOT_PASS_WATCHES];

    struct qplot_outcome outcome;
    struct qplot_seal_verdict verdict; /* zeroed if the pass was not sealed */
    bool reached_nodes;                /* it ran on other nodes, and each had a guard */
};

/* Where several apply, the latest in this list holds. */
enum qplot_ending {
    QPLOT_ENDED_AS_EXPECTED,
    QPLOT_ENDED_OTHERWISE, /* by itself, with another status */
    QPLOT_ENDED_BY_WATCH,
    QPLOT_ENDED_AT_TIME_LIMIT,
    QPLOT_ENDED_BY_SEAL,
    QPLOT_ENDED_UNSTARTED, /* as the seal could not be set */
    QPLOT_ENDED_BY_INTERRUPT,
};

/* Set up a pass of `process`, with its folder in `scratch`. Returns 0 or a negative errno. Free the pass in
 * either case. */
int qplot_pass_init(struct qplot_pass *pass, const struct qplot_pass_description *description,
                    const struct qplot_process *process, const char *scratch, struct qprof_error *error);
/* The same for a sealed pass with the command, environment and rules of `other`, but with none of its
 * watches, and with addresses that the kernel may randomise. Takes `folder`. */
int qplot_pass_init_like(struct qplot_pass *pass, const struct qplot_pass *other, char *folder,
                         struct qprof_error *error);
void qplot_pass_free(struct qplot_pass *pass);

/* Add "NAME=value", or "NAME" to unset, to the changes of the environment. */
void qplot_pass_set(struct qplot_pass *pass, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Append to LD_PRELOAD. Returns 0 or a negative errno. */
int qplot_pass_preload(struct qplot_pass *pass, enum qprof_part part, struct qprof_error *error);

void qplot_pass_watch(struct qplot_pass *pass, struct qplot_watch watch);

/* Returns as qplot_process_run() does, except that a seal that cannot be set is a verdict and no error. */
int qplot_pass_run(struct qplot_pass *pass, struct qprof_error *error);

/* How a run ended. `verdict` may be NULL if it was not sealed. */
enum qplot_ending qplot_judge_ending(const struct qplot_outcome *outcome,
                                     const struct qplot_seal_verdict *verdict, int expected_status);

/* Gather a traced pass that has ended. Returns NULL, or why there are no counts, to be freed. */
char *qplot_pass_gather_counts(const struct qplot_pass *pass, struct qprof_report *counts);

/* Whether a row comes from markers, rather than standing for a whole process. */
bool qplot_report_has_regions(const struct qprof_report *report);

/* Shows that a pass with no output of its own is still running. */
struct qplot_progress {
    const char *activity; /* "tracing" */
    double start, next;
    bool on_screen;
};

/* A terminal gets a counter of seconds, and a log a line now and then. */
struct qplot_watch qplot_progress_start(struct qplot_progress *progress, const char *activity);
void qplot_progress_end(const struct qplot_progress *progress);
