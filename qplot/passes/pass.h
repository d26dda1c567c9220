/* One run of a command with the library preloaded, each of its processes leaving a pass file. */
#ifndef QPLOT_PASSES_PASS_H
#define QPLOT_PASSES_PASS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/installed.h"
#include "qplot/seal/seal.h"
#include "qplot/support/process.h"
#include "report/report.h"

enum {
    QPLOT_PASS_WATCHES = 4
};

struct qplot_pass {
    struct qplot_process process; /* may be changed, but for its environment and watches */
    const char *scratch;
    char *folder; /* QPROF_PASS_DIR */
    bool traced, sealed, fixed_addresses;

    char **environment;
    size_t environment_count;
    struct qplot_watch watches[QPLOT_PASS_WATCHES];

    struct qplot_outcome outcome;
    struct qplot_seal_verdict verdict; /* zeroed if the pass was not sealed */
};

/* Set up a pass of `process` in the QPROF_MODE `mode`, with a folder of that name in `scratch`.
 * Returns 0 or a negative errno. Free the pass in either case. */
int qplot_pass_init(struct qplot_pass *pass, const struct qplot_process *process, const char *mode,
                    const char *scratch, struct qprof_error *error);
/* The same for a pass of the same command and environment as `other`, but with none of its watches, and with
 * addresses that the kernel may randomise. Takes `folder`. */
int qplot_pass_init_like(struct qplot_pass *pass, const struct qplot_pass *other, char *folder,
                         struct qprof_error *error);
void qplot_pass_free(struct qplot_pass *pass);

/* Add "NAME=value", or "NAME" to unset, to the changes of the environment. */
void qplot_pass_set(struct qplot_pass *pass, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Append to LD_PRELOAD. Returns 0 or a negative errno. */
int qplot_pass_preload(struct qplot_pass *pass, enum qprof_part part, struct qprof_error *error);

void qplot_pass_watch(struct qplot_pass *pass, struct qplot_watch watch);

/* These return as qplot_process_run() does, except that a seal that cannot be set is a verdict and no
 * error. The second fills in the rules' folders, and exists only in a build with the tracer. */
int qplot_pass_run(struct qplot_pass *pass, struct qprof_error *error);
int qplot_pass_run_sealed(struct qplot_pass *pass, struct qplot_seal_rules rules, struct qprof_error *error);

/* Gather a traced pass that has ended. Returns NULL, or why there are no counts, to be freed. */
char *qplot_pass_gather_counts(const struct qplot_pass *pass, struct qprof_report *counts);

/* Whether a row comes from markers, rather than standing for a whole process. */
bool qplot_report_has_regions(const struct qprof_report *report);

#endif
