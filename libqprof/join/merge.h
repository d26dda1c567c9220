/* Adding up what several processes of one pass saw, one at a time. */
#pragma once

#include "report/report.h"

/* How the things that are added ran. */
enum qprof_arrangement {
    QPROF_BY_START_TIME,  /* one after another or together, as their times show; add them by rising start */
    QPROF_SHARING_A_NODE, /* ranks of a job on one node */
    QPROF_ON_OWN_NODES,   /* the nodes of a job */
};

/* One process, or several that have been added up. */
struct qprof_sum {
    struct qprof_report report;
    double process_seconds; /* the processes' run times added up, by which coverage is weighted */
    double cpu_seconds;
};

/* Processes that ran one after another, with the instructions that one thread of each ran. */
struct qprof_chains {
    struct qprof_chain {
        double end, instructions;
    } * open; /* those that had not ended when the latest process started */
    size_t open_count;
    double longest, longest_ended;
};

struct qprof_merger {
    enum qprof_arrangement arrangement;
    struct qprof_sum sum; /* the result, which the caller takes or frees */
    size_t count;
    struct qprof_row_history *history; /* private */
    struct qprof_chains chains;        /* likewise */
};

/* Start from a zeroed merger with its arrangement set. Consumes `part`. Returns 0 or -ENOMEM. */
int qprof_merger_add(struct qprof_merger *merger, struct qprof_sum *part);

/* Call once after the last part, also after a failure. */
void qprof_merger_finish(struct qprof_merger *merger);

struct qprof_concurrency {
    enum qprof_arrangement arrangement;
    double overlap; /* the share of the new row's time during which the others ran too, from 0 to 1 */
};

/* Add one process's row, but for its events, to the same region's row from others. Returns 0 or -ENOMEM. */
int qprof_merge_row(struct qprof_row *sum, const struct qprof_row *row,
                    const struct qprof_concurrency *concurrency);
