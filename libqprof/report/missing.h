/* A roll call of an MPI job's ranks. */
#ifndef QPROF_REPORT_MISSING_H
#define QPROF_REPORT_MISSING_H

#include <stdbool.h>

/* Starts zeroed; the caller frees `present`. */
struct qprof_roll {
    bool *present;
    int size;
};

/* `size` is the job's, or 0 if unknown. Both return 0 or -ENOMEM. */
int qprof_roll_add(struct qprof_roll *roll, int rank, int size);
int qprof_roll_note_missing(const struct qprof_roll *roll, char **note);

#endif
