/* Whether a row, or the whole program, became faster or slower by more than its times vary anyway. */
#pragma once

#include "qplot/compare/changes.h"

struct qplot_pace {
    double before, after; /* seconds on a core; NAN if unknown */
    double speedup;       /* NAN if either is unknown or disturbed */
    double noise;         /* the relative difference that the runs' own spread explains; 0 if none is known */
};

struct qplot_pace qplot_pace_of(const struct qplot_change *change);

/* `changes` may also hold those of other runs. */
struct qplot_pace qplot_program_pace(const struct qplot_run *baseline, const struct qplot_run *run,
                                     const struct qplot_change *changes, size_t count);

bool qplot_is_noise(struct qplot_pace pace);

/* "faster", "slower" or "no change"; NULL with no speed-up. */
const char *qplot_pace_name(struct qplot_pace pace);

/* The sum over the rows that are inside no other; NAN if one of them lacks it. */
double qplot_program_amount(const struct qprof_report *report, enum qplot_metric metric);
