/* How each region scales with threads, and which ceiling it meets. */
#pragma once

#include "qplot/analysis/analysis.h"
#include "qplot/sweep/show.h"

/* One region at one thread count. Unknowns are NAN. */
struct qplot_scaling_point {
    const struct qplot_variant *variant;
    double threads, working_threads; /* asked for, and seen to work at once */
    double seconds;
    double work;                /* iterations, or else flops */
    double speedup, efficiency; /* against the region's fewest threads */
    double imbalance;
    enum qplot_bound busiest; /* the ceiling that it comes nearest to */
    double saturation;        /* of that ceiling */
    bool disturbed;           /* in every run, so its time is rough and it has no speed-up */
};

struct qplot_scaling_region {
    const char *name;
    struct qplot_scaling_point *points; /* one for each of the sweep's variants, by rising thread count */
    const struct qplot_scaling_point *first, *last; /* of those that have a time */
};

/* It points into the sweep. */
struct qplot_scaling {
    const struct qplot_sweep *sweep;
    struct qplot_scaling_region *regions; /* the longest first */
    size_t count;
    unsigned cores; /* 0 if unknown */
};

/* May measure this machine's ceilings, if the sweep was traced. */
void qplot_scaling_analyse(const struct qplot_sweep *sweep, struct qplot_scaling *scaling);
void qplot_scaling_free(struct qplot_scaling *scaling);

/* The ceiling that the point saturates, or NULL. */
const char *qplot_saturated_ceiling(const struct qplot_scaling_point *point);

/* The point with the most threads that saturates one, or NULL. */
const struct qplot_scaling_point *qplot_last_saturating(const struct qplot_scaling_region *region);

/* As their namesakes for a ranking in show.h. */
void qplot_scaling_write(const struct qplot_scaling *scaling, struct qplot_table_target target);
char *qplot_scaling_findings(const struct qplot_scaling *scaling);
void qplot_scaling_draw(const struct qplot_scaling *scaling, struct qplot_gallery *gallery,
                        const char *caption);
