#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/columns.h"

enum {
    BUCKET_ITEMS = 3,
    CHECKPOINT_ITEMS = sizeof(struct qprof_checkpoint) / sizeof(double),
    LARGEST_EXPONENT = 128,
};

size_t qprof_list_length(const struct qprof_row *row, enum qprof_cell_type list)
{
    if (list == QPROF_CELL_BUCKETS)
        return BUCKET_ITEMS * row->bucket_count;
    return list == QPROF_CELL_CHECKPOINTS ? CHECKPOINT_ITEMS * row->checkpoint_count : row->thread_count;
}

double qprof_list_item(const struct qprof_row *row, enum qprof_cell_type list, size_t index)
{
    double item;

    if (list == QPROF_CELL_THREAD_SECONDS)
        return row->thread_seconds[index];
    if (list == QPROF_CELL_BUCKETS) {
        const struct qprof_bucket *bucket = &row->buckets[index / BUCKET_ITEMS];
        return (double[]){bucket->exponent, bucket->calls, bucket->seconds}[index % BUCKET_ITEMS];
    }
    memcpy(&item, (const char *)row->checkpoints + index * sizeof item, sizeof item);
    return item;
}

static int set_buckets(struct qprof_row *row, const double *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!islessequal(fabs(items[BUCKET_ITEMS * i]), LARGEST_EXPONENT))
            return -EINVAL;
    struct qprof_bucket *buckets = count ? calloc(count, sizeof *buckets) : NULL;
    if (count && !buckets)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++, items += BUCKET_ITEMS)
        buckets[i] = (struct qprof_bucket){(int)items[0], items[1], items[2]};
    free(row->buckets);
    row->buckets = buckets;
    row->bucket_count = count;
    return 0;
}

int qprof_list_set(struct qprof_row *row, enum qprof_cell_type list, const double *items, size_t length)
{
    if (list == QPROF_CELL_BUCKETS)
        return length % BUCKET_ITEMS ? -EINVAL : set_buckets(row, items, length / BUCKET_ITEMS);
    if (list == QPROF_CELL_CHECKPOINTS && length % CHECKPOINT_ITEMS)
        return -EINVAL;

    void *copy = NULL;
    if (length > 0) {
        if (!(copy = calloc(length, sizeof *items)))
            return -ENOMEM;
        memcpy(copy, items, length * sizeof *items);
    }
    if (list == QPROF_CELL_CHECKPOINTS) {
        free(row->checkpoints);
        row->checkpoints = copy;
        row->checkpoint_count = length / CHECKPOINT_ITEMS;
    } else {
        free(row->thread_seconds);
        row->thread_seconds = copy;
        row->thread_count = length;
    }
    return 0;
}
