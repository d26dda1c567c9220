/* The causes in the caches and memory. A spot's misses are taken away a cause at a time, and each cause gets
 * the time that goes with it: conflicts, unused parts of lines, scattered accesses, lost reuse, and the rest.
 */
#pragma once

#include "qplot/analysis/causes/misses.h"

enum {
    QPLOT_LONG_LOOP = 65 /* iterations */
};

/* What the causes so far have left. */
struct qplot_blame {
    const struct qplot_site *site;
    const struct qplot_spot *spot;
    struct qplot_misses all, left;
};

/* The cause accounts for what is left beyond `without`, and its cure leaves the site's time at `after`. */
void qplot_blame(const struct qplot_blame *state, enum qplot_cause cause, const struct qplot_misses *without,
                 struct qplot_time after, const struct qplot_suggestion *suggestion);

/* In three samples of four, and by enough to matter. */
bool qplot_measured_faster(const struct qplot_spot *spot, enum qplot_loop_variant variant);

/* The cache whose misses of one sort cost most, going by how latency grows. */
int qplot_costliest_cache(const struct qplot_blame *state, enum qplot_miss_sort sort);

/* In the order in which they run. */
void qplot_find_conflicts(struct qplot_blame *state);
void qplot_find_stride(struct qplot_blame *state);
void qplot_find_tlb_misses(struct qplot_blame *state);
void qplot_find_latency(struct qplot_blame *state);
void qplot_find_lost_reuse(struct qplot_blame *state);
void qplot_find_bandwidth(const struct qplot_blame *state);

static inline bool qplot_is_about(double a, double b)
{
    return fabs(a - b) <= 0.1 * fmax(a, b);
}

static inline double qplot_trips(const struct qplot_spot *spot)
{
    return spot->iterations / fmax(spot->entries, 1);
}

static inline void qplot_scale_tlb(struct qplot_misses *misses, double factor)
{
    misses->tlb[0] *= factor;
    misses->tlb[1] *= factor;
}
