#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "join/merge.h"

/* Beyond this the times of single threads are dropped, so that memory does not grow with the ranks. */
enum {
    MOST_THREAD_TIMES = 512
};

/* The time during which either was open. Unknown if either is. */
static double either_open(double sum, double seconds, double overlap)
{
    return sum + seconds - fmin(sum, overlap * seconds);
}

static enum qprof_source weaker_source(enum qprof_source one, enum qprof_source other)
{
    return one == QPROF_SOURCE_NONE || other == QPROF_SOURCE_NONE ? QPROF_SOURCE_NONE
           : one > other                                          ? one
                                                                  : other;
}

/* Memory controllers count for the whole node, so what one process read from them includes the others. */
static void merge_bytes(struct qprof_row *sum, const struct qprof_row *row, enum qprof_level level,
                        const struct qprof_concurrency *concurrency, double before)
{
    double *bytes = &sum->figure[QPROF_L1_BYTES + level], more = row->figure[QPROF_L1_BYTES + level];
    bool together = concurrency->arrangement != QPROF_ON_OWN_NODES && concurrency->overlap > 0.5;

    if (together && sum->node_wide[level] != row->node_wide[level]) {
        *bytes = sum->node_wide[level] ? before : more;
        sum->bytes_source[level] =
            sum->node_wide[level] ? sum->bytes_source[level] : row->bytes_source[level];
        sum->node_wide[level] = true;
        return;
    }
    sum->node_wide[level] &= row->node_wide[level];
    if (sum->node_wide[level] && concurrency->arrangement != QPROF_ON_OWN_NODES)
        *bytes = either_open(before, more, concurrency->overlap);
    sum->bytes_source[level] = weaker_source(sum->bytes_source[level], row->bytes_source[level]);
}

/* `total` holds plain sums, which these figures are not. */
static void merge_times(double *total, const double *before, const double *more,
                        const struct qprof_concurrency *concurrency)
{
    total[QPROF_SECONDS] = either_open(before[QPROF_SECONDS], more[QPROF_SECONDS], concurrency->overlap);
    total[QPROF_GREATEST_SECONDS] =
        either_open(before[QPROF_GREATEST_SECONDS], more[QPROF_GREATEST_SECONDS], concurrency->overlap);
    total[QPROF_LONGEST_PREEMPTED] =
        either_open(before[QPROF_LONGEST_PREEMPTED], more[QPROF_LONGEST_PREEMPTED], concurrency->overlap);
    total[QPROF_COUNTED_SHARE] = fmin(before[QPROF_COUNTED_SHARE], more[QPROF_COUNTED_SHARE]);
    if (concurrency->arrangement != QPROF_ON_OWN_NODES)
        total[QPROF_NODES] = fmax(before[QPROF_NODES], more[QPROF_NODES]);
    if (concurrency->arrangement == QPROF_BY_START_TIME) {
        total[QPROF_THREADS] = fmax(before[QPROF_THREADS], more[QPROF_THREADS]);
        total[QPROF_RANKS] = fmax(before[QPROF_RANKS], more[QPROF_RANKS]);
        if (isnan(total[QPROF_BUSIEST_RANK_INSTRUCTIONS])) /* a launcher is no rank */
            total[QPROF_BUSIEST_RANK_INSTRUCTIONS] =
                fmax(before[QPROF_BUSIEST_RANK_INSTRUCTIONS], more[QPROF_BUSIEST_RANK_INSTRUCTIONS]);
        for (enum qprof_figure i = QPROF_LEAST_SECONDS; i <= QPROF_MEAN_SECONDS; i++)
            total[i] = either_open(before[i], more[i], concurrency->overlap);
    } else {
        total[QPROF_BUSIEST_RANK_INSTRUCTIONS] =
            fmax(before[QPROF_BUSIEST_RANK_INSTRUCTIONS], more[QPROF_BUSIEST_RANK_INSTRUCTIONS]);
        total[QPROF_LEAST_SECONDS] = fmin(before[QPROF_LEAST_SECONDS], more[QPROF_LEAST_SECONDS]);
        total[QPROF_MEAN_SECONDS] = (before[QPROF_MEAN_SECONDS] * before[QPROF_RANKS] +
                                     more[QPROF_MEAN_SECONDS] * more[QPROF_RANKS]) /
                                    total[QPROF_RANKS];
    }
}

static int merge_buckets(struct qprof_row *sum, const struct qprof_row *row)
{
    for (size_t i = 0; i < row->bucket_count; i++) {
        const struct qprof_bucket *more = &row->buckets[i];
        size_t at = 0;
        while (at < sum->bucket_count && sum->buckets[at].exponent < more->exponent)
            at++;
        if (at == sum->bucket_count || sum->buckets[at].exponent != more->exponent) {
            struct qprof_bucket *buckets = reallocarray(sum->buckets, sum->bucket_count + 1, sizeof *buckets);
            if (!buckets)
                return -ENOMEM;
            memmove(buckets + at + 1, buckets + at, (sum->bucket_count++ - at) * sizeof *buckets);
            buckets[at] = (struct qprof_bucket){.exponent = more->exponent};
            sum->buckets = buckets;
        }
        sum->buckets[at].calls += more->calls;
        sum->buckets[at].seconds += more->seconds;
    }
    return 0;
}

static int merge_thread_seconds(struct qprof_row *sum, const struct qprof_row *row,
                                const struct qprof_concurrency *concurrency)
{
    size_t count = sum->thread_count + row->thread_count;

    if (concurrency->overlap == 0 && sum->thread_count == row->thread_count) {
        for (size_t i = 0; i < sum->thread_count; i++)
            sum->thread_seconds[i] += row->thread_seconds[i];
        return 0;
    }
    if (concurrency->arrangement == QPROF_BY_START_TIME || !sum->thread_count || !row->thread_count ||
        count > MOST_THREAD_TIMES) {
        sum->thread_count = 0;
        return 0;
    }
    double *seconds = reallocarray(sum->thread_seconds, count, sizeof *seconds);
    if (!seconds)
        return -ENOMEM;
    memcpy(seconds + sum->thread_count, row->thread_seconds, row->thread_count * sizeof *seconds);
    sum->thread_seconds = seconds;
    sum->thread_count = count;
    return 0;
}

static void merge_checkpoints(struct qprof_row *sum, const struct qprof_row *row, double overlap)
{
    if (row->checkpoint_count < sum->checkpoint_count)
        sum->checkpoint_count = row->checkpoint_count;
    for (size_t i = 0; i < sum->checkpoint_count; i++) {
        struct qprof_checkpoint *total = &sum->checkpoints[i];
        const struct qprof_checkpoint *more = &row->checkpoints[i];
        total->calls += more->calls;
        total->iterations += more->iterations;
        total->seconds = either_open(total->seconds, more->seconds, overlap);
        total->preempted_seconds = either_open(total->preempted_seconds, more->preempted_seconds, overlap);
        total->ref_cycles += more->ref_cycles;
        total->flops += more->flops;
        for (enum qprof_level level = 0; level < QPROF_LEVEL_COUNT; level++)
            total->bytes[level] = sum->node_wide[level] ? NAN : total->bytes[level] + more->bytes[level];
    }
}

/* A count that one process lacks is unknown in the sum, as NAN makes it. */
int qprof_merge_row(struct qprof_row *sum, const struct qprof_row *row,
                    const struct qprof_concurrency *concurrency)
{
    double before[QPROF_FIGURE_COUNT];

    memcpy(before, sum->figure, sizeof before);
    for (enum qprof_figure i = 0; i < QPROF_FIGURE_COUNT; i++)
        sum->figure[i] += row->figure[i];
    merge_times(sum->figure, before, row->figure, concurrency);
    for (enum qprof_level level = 0; level < QPROF_LEVEL_COUNT; level++)
        merge_bytes(sum, row, level, concurrency, before[QPROF_L1_BYTES + level]);
    sum->flops_source = weaker_source(sum->flops_source, row->flops_source);
    sum->process_wide &= row->process_wide;
    sum->on_device |= row->on_device;
    sum->disturbed |= row->disturbed;
    sum->rate_withheld |= row->rate_withheld;

    /* The calls themselves are gone, so the processes' medians are weighted by their calls. */
    sum->least_cycles_per_iteration = fmin(sum->least_cycles_per_iteration, row->least_cycles_per_iteration);
    sum->median_cycles_per_iteration = (sum->median_cycles_per_iteration * before[QPROF_CALLS] +
                                        row->median_cycles_per_iteration * row->figure[QPROF_CALLS]) /
                                       sum->figure[QPROF_CALLS];
    merge_checkpoints(sum, row, concurrency->overlap);

    int status = merge_buckets(sum, row);
    if (status == 0)
        status = merge_thread_seconds(sum, row, concurrency);
    /* Each process words its note with its own numbers; one stands for all. */
    return status == 0 && (!sum->note || row->rate_withheld) ? qprof_set_text(&sum->note, row->note) : status;
}
