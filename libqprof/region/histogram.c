#include "region/histogram.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/system.h"

void qprof_histogram_clear(struct qprof_histogram *histogram)
{
    histogram->first_count = histogram->least_cost = 0;
    histogram->spare_octaves = histogram->octaves ? histogram->octaves : histogram->spare_octaves;
    histogram->octaves = NULL;
    for (unsigned octave = 0; histogram->spare_octaves && octave < QPROF_OCTAVES; octave++)
        if (histogram->spare_octaves[octave])
            *histogram->spare_octaves[octave] = (struct qprof_octave){0};
}

static struct qprof_octave *new_octave(struct qprof_histogram *histogram, unsigned octave)
{
    if (!histogram->octaves)
        histogram->octaves = histogram->spare_octaves ? histogram->spare_octaves
                                                      : qprof_permanent_new(QPROF_OCTAVES * sizeof(void *));
    if (!histogram->octaves)
        return NULL;
    if (!histogram->octaves[octave])
        histogram->octaves[octave] = qprof_permanent_new(sizeof(struct qprof_octave));
    return histogram->octaves[octave];
}

void qprof_histogram_add_slowly(struct qprof_histogram *histogram, struct qprof_timed_call call)
{
    unsigned kept = histogram->first_count;

    if (kept < QPROF_EXACT_CALLS) {
        if (kept == 0 || call.cost < histogram->least_cost)
            histogram->least_cost = call.cost;
        histogram->first[kept] = call;
        histogram->first_count = kept + 1;
        return;
    }
    struct qprof_octave *octave = new_octave(histogram, qprof_cost_octave(call.cost));
    if (octave)
        qprof_histogram_bin(histogram, octave, call);
}

/* Calls of about the same cost: one exact call, or one bin. */
struct group {
    double cost; /* in ticks per iteration */
    double calls, ticks;
};

struct groups {
    struct group *group;
    size_t count;
};

static int add_group(struct groups *groups, struct group group)
{
    if (!QPROF_MAKE_ROOM(groups->group, groups->count))
        return -ENOMEM;
    groups->group[groups->count++] = group;
    return 0;
}

static double in_ticks(uint64_t cost)
{
    return ldexp((double)cost, -QPROF_COST_BITS);
}

static int add_bins(struct groups *groups, struct qprof_octave octave, int exponent, double least_cost)
{
    double calls = 0;
    int status = 0;

    for (unsigned bin = 0; bin < QPROF_OCTAVE_BINS; bin++)
        calls += (double)octave.calls[bin];
    for (unsigned bin = 0; bin < QPROF_OCTAVE_BINS && status == 0; bin++) {
        if (!octave.calls[bin])
            continue;
        double low = fmax(ldexp(1 + (double)bin / QPROF_OCTAVE_BINS, exponent), least_cost);
        double high = ldexp(1 + (bin + 1.0) / QPROF_OCTAVE_BINS, exponent);
        double in_bin = (double)octave.calls[bin];
        status = add_group(groups,
                           (struct group){(low + high) / 2, in_bin, (double)octave.ticks * in_bin / calls});
    }
    return status;
}

static int add_histogram(struct groups *groups, const struct qprof_histogram *histogram)
{
    struct qprof_octave *_Atomic *octaves = histogram->octaves;
    int status = 0;

    for (unsigned i = 0; i < histogram->first_count && status == 0; i++) {
        struct qprof_timed_call call = histogram->first[i];
        status = add_group(groups, (struct group){in_ticks(call.cost), 1, (double)call.ticks});
    }
    for (int octave = 0; octaves && octave < QPROF_OCTAVES && status == 0; octave++)
        if (octaves[octave])
            status =
                add_bins(groups, *octaves[octave], octave - QPROF_COST_BITS, in_ticks(histogram->least_cost));
    return status;
}

static int by_cost(const void *one, const void *other)
{
    return QPROF_ORDER(((const struct group *)one)->cost, ((const struct group *)other)->cost);
}

static double median_cost(const struct groups *groups)
{
    double calls = 0, passed = 0;
    size_t i = 0;

    for (size_t g = 0; g < groups->count; g++)
        calls += groups->group[g].calls;
    while ((passed += groups->group[i].calls) < calls / 2)
        i++;
    bool between_two = passed == calls / 2;
    return (groups->group[i].cost + groups->group[i + between_two].cost) / 2;
}

static int fill_buckets(const struct groups *groups, double cycles_per_tick, double seconds_per_tick,
                        struct qprof_row *row)
{
    int lowest = ilogb(groups->group[0].cost * cycles_per_tick);
    int highest = ilogb(groups->group[groups->count - 1].cost * cycles_per_tick);

    row->buckets = calloc(highest - lowest + 1, sizeof *row->buckets);
    if (!row->buckets)
        return -ENOMEM;
    for (size_t i = 0; i < groups->count; i++) {
        int exponent = ilogb(groups->group[i].cost * cycles_per_tick);
        if (i == 0 || row->buckets[row->bucket_count - 1].exponent != exponent)
            row->buckets[row->bucket_count++].exponent = exponent;
        row->buckets[row->bucket_count - 1].calls += groups->group[i].calls;
        row->buckets[row->bucket_count - 1].seconds += groups->group[i].ticks * seconds_per_tick;
    }
    return 0;
}

int qprof_histograms_fill_row(const struct qprof_histogram *const *histograms, size_t count,
                              double cycles_per_tick, double seconds_per_tick, struct qprof_row *row)
{
    struct groups groups = {0};
    double least_cost = INFINITY;
    int status = 0;

    for (size_t i = 0; i < count && status == 0; i++) {
        status = add_histogram(&groups, histograms[i]);
        if (histograms[i]->first_count)
            least_cost = fmin(least_cost, in_ticks(histograms[i]->least_cost));
    }
    if (status == 0 && groups.count && !isnan(cycles_per_tick)) {
        qsort(groups.group, groups.count, sizeof *groups.group, by_cost);
        row->least_cycles_per_iteration = least_cost * cycles_per_tick;
        row->median_cycles_per_iteration = median_cost(&groups) * cycles_per_tick;
        status = fill_buckets(&groups, cycles_per_tick, seconds_per_tick, row);
    }
    free(groups.group);
    return status;
}
