/* Which of an MPI job's ranks left figures. */
#ifndef QPROF_JOIN_MISSING_RANKS_H
#define QPROF_JOIN_MISSING_RANKS_H

#include <stdbool.h>

/* Starts zeroed; the caller frees `present`. */
struct qprof_present_ranks {
    bool *present;
    int size;
};

/* `size` is the job's, or 0 if unknown. Both return 0 or -ENOMEM. */
int qprof_ranks_add(struct qprof_present_ranks *ranks, int rank, int size);
int qprof_note_missing_ranks(const struct qprof_present_ranks *ranks, char **note);

#endif
