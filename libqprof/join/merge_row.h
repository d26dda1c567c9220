/* Adding one process's row to the same region's row from others. */
#ifndef QPROF_JOIN_MERGE_ROW_H
#define QPROF_JOIN_MERGE_ROW_H

#include "join/merge.h"

struct qprof_meeting {
    enum qprof_arrangement arrangement;
    double overlap; /* the share of the new row's time during which the others ran too, from 0 to 1 */
};

/* Everything but the events. Returns 0 or -ENOMEM. */
int qprof_merge_row(struct qprof_row *sum, const struct qprof_row *row, const struct qprof_meeting *meeting);

#endif
