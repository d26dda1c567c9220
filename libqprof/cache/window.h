/* What was seen in a window, in which all slices are modelled, and in the sleep before it. Traffic is in
 * lines. */
#ifndef QPROF_CACHE_WINDOW_H
#define QPROF_CACHE_WINDOW_H

#include "cache/model.h"
#include "cache/profile.h"

enum {
    QPROF_ARRAY_ENDS = 2 /* lines by which slices differ just because arrays end somewhere */
};

struct qprof_level_window {
    double total, variance; /* the best estimate, and how unsure it is */
    bool suspect;     /* given: an earlier window was distrusted, and the cache may not have recovered */
    bool conflicting; /* the pilots disagree with the slices that slept */
    bool distrusted;  /* the slices woke with contents so wrong that the estimate ignores them */
    double pilots, twins, others;
    int64_t pilot[QPROF_PILOTS];
    int64_t lines[QPROF_SLICES]; /* with the twins in the pilots' places, so that all have slept alike */

    double slept_total;
    int64_t slept_pilot[QPROF_PILOTS];
};

/* Empty when zeroed. */
struct qprof_window {
    int64_t accesses, slept;
    double bytes_per_access;
    bool alarmed;   /* the watch saw a change */
    bool ends_call; /* it ends at a marker */
    struct qprof_level_window level[QPROF_CACHE_LEVELS];
};

static inline int64_t qprof_sum_of(const int64_t *lines, unsigned count)
{
    int64_t sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += lines[i];
    return sum;
}

static inline int64_t qprof_sum_of_pilots(const int64_t lines[QPROF_SLICES])
{
    return lines[QPROF_PILOT(0)] + lines[QPROF_PILOT(1)] + lines[QPROF_PILOT(2)] + lines[QPROF_PILOT(3)];
}

/* Add what all slices and the twins have moved, and estimate the total anew. Returns the sum of `lines`. */
int64_t qprof_window_add(struct qprof_level_window *window, const int64_t lines[QPROF_ALL_SLICES]);

void qprof_window_profile(const struct qprof_window *window, unsigned flow, struct qprof_profile *out);

#endif
