/* A row's buckets, thread times and checkpoints as flat lists of numbers, which is how files hold them. */
#ifndef QPROF_REPORT_LISTS_H
#define QPROF_REPORT_LISTS_H

#include "report/columns.h"

size_t qprof_list_length(const struct qprof_row *row, enum qprof_cell_type list);
double qprof_list_item(const struct qprof_row *row, enum qprof_cell_type list, size_t index);

/* Replace a list. Returns 0, -ENOMEM, or -EINVAL if the numbers do not make one. */
int qprof_list_set(struct qprof_row *row, enum qprof_cell_type list, const double *items, size_t length);

#endif
