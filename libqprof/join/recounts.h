/* Whether a region's traced counts hold for every run. If the program consulted anything that varies, such as
 * a clock or a seed, it is counted again with that changed, and only what agrees is kept. */
#pragma once

#include "report/report.h"

/* Zeroed if the program consulted nothing that varies. */
struct qprof_recounts {
    const struct qprof_report *reports; /* one with no rows stands for a recount that went another way */
    size_t count;
    bool guessed_at_files;  /* the passes were shown different guesses at what the run changed */
    const char *impossible; /* why there are none, though some were needed; or NULL */
};

enum qprof_agreement {
    QPROF_ALL_AGREES,
    QPROF_FLOPS_AGREE, /* fixed arithmetic, with polling or bookkeeping that varies */
    QPROF_BYTES_AGREE, /* fixed work, with a few stray flops that vary */
    QPROF_NOTHING_AGREES,
};

/* The row of `report` for the same region as `row`, which is of another pass; or NULL. */
const struct qprof_row *qprof_matching_row(const struct qprof_report *report, const struct qprof_row *row);

/* A row's figures in the shape of a checkpoint: its calls, iterations, flops and L1 bytes. */
struct qprof_checkpoint qprof_row_totals(const struct qprof_row *row);

/* Whether the least and the greatest of several counts of one thing agree. */
bool qprof_counts_agree(double least, double greatest, double slack);

enum qprof_agreement qprof_recounted(const struct qprof_recounts *recounts, const struct qprof_row *traced);

/* Whether all agrees up to that checkpoint of the row. */
bool qprof_first_calls_recounted(const struct qprof_recounts *recounts, const struct qprof_row *traced,
                                 size_t checkpoint);

/* Whether some region may agree by chance, and another recount could tell. */
bool qprof_recounts_are_close(const struct qprof_recounts *recounts, const struct qprof_report *traced);

/* Take out of a traced row what does not agree. Returns a note that says so, or NULL. */
const char *qprof_drop_varying_counts(struct qprof_row *traced, enum qprof_agreement agreement);
