/* Counting a command again, with no cache model and with other clocks and seeds, if its traced pass consulted
 * anything that varies; see join/recounts.h. A recount is always sealed. The first starts beside the traced
 * pass, since neither is timed. */
#pragma once

#include "join/recounts.h"
#include "qplot/passes/pass.h"

enum {
    QPLOT_MOST_RECOUNTS = 3
};

/* Starts zeroed. */
struct qplot_recount {
    struct qprof_recounts result;
    char *folders[QPLOT_MOST_RECOUNTS]; /* the QPROF_PASS_DIR of each that is in the result */
    int interrupt;                      /* as in struct qplot_outcome */

    /* Private. */
    const struct qplot_pass *traced;
    bool input_is_lost;
    int input; /* a file, or -1 */
    off_t input_offset;
    pid_t helper;    /* which runs the one beside the traced pass, or 0 */
    int traced_runs; /* a pipe to the helper, closed when the traced pass has ended */
    struct qplot_recount_state *state;
    struct qprof_report reports[QPLOT_MOST_RECOUNTS];
    char *impossible;
};

/* Call it when `traced` is set up and is about to run. */
void qplot_recount_prepare(struct qplot_recount *recount, const struct qplot_pass *traced);

/* If the traced pass's standard input was no file, give one with the same data. Takes the descriptor. */
void qplot_recount_set_input(struct qplot_recount *recount, int input);

/* Make as many recounts as the traced pass's `counts` call for. If it was `cut_short`, so are they. */
void qplot_recount_finish(struct qplot_recount *recount, const struct qprof_report *counts, bool cut_short,
                          bool quiet);

/* Also ends one that is still running. */
void qplot_recount_free(struct qplot_recount *recount);
