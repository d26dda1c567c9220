/* The rules that find waste in a codelet's figures. */
#pragma once

#include "qplot/analysis/analysis.h"

enum {
    QPLOT_MAX_WASTES = 7
};

struct qplot_waste {
    enum qplot_class class;
    enum qprof_level level;          /* where it shows most */
    double ratio;                    /* how large it is; each rule says of what */
    bool inferred;                   /* from totals alone, which other causes would also explain */
    bool loaded;                     /* of unused lines: vector loads take them whole, and drop the rest */
    unsigned rests_on;               /* bit 1 << level for each level whose bytes the rule read */
    double left[QPROF_LEVEL_COUNT];  /* the bytes that would remain at each level without it */
    double least[QPROF_LEVEL_COUNT]; /* the fewest that its remedy could leave, for a bound on the gain */
    double weight;                   /* the share of the work's cost that its remedy would remove */
};

struct qplot_wastes {
    struct qplot_waste list[QPLOT_MAX_WASTES]; /* the weightiest first */
    size_t count;
    enum qplot_bound limit; /* the costliest term, with scalar arithmetic at its own peak */
    double busiest;         /* that term's share of the measured time; NAN without roofs or a usable time */
};

/* Its own roofs, or else a typical core's, which give only proportions. */
const struct qprof_roofs *qplot_weighing_roofs(const struct qplot_codelet *codelet);

/* Needs the codelet's traffic and roofs. It is quick, so the result need not be kept. */
void qplot_find_waste(const struct qplot_codelet *codelet, struct qplot_wastes *wastes);

/* NULL if there is none of that class. */
const struct qplot_waste *qplot_waste_of(const struct qplot_wastes *wastes, enum qplot_class class);

/* Whether about as much reaches `level` as the code loads and stores, so that no cache serves any of it. */
bool qplot_is_unfiltered(const struct qplot_codelet *codelet, enum qprof_level level);

/* A few plain passes over arrays in memory lose reuse too, but to their author they are streams. */
bool qplot_is_repeated_stream(const struct qplot_codelet *codelet, const struct qplot_waste *waste);

/* Whether removing the waste would relieve what limits the codelet now. */
bool qplot_relieves_limit(const struct qplot_codelet *codelet, const struct qplot_wastes *wastes,
                          const struct qplot_waste *waste);

/* Drop the waste whose remedy could not shorten the time. */
void qplot_keep_helpful(const struct qplot_codelet *codelet, struct qplot_wastes *wastes);

/* The bytes loaded over the most that can be operands of the flops; NAN if unknown. */
double qplot_load_surplus(const struct qplot_codelet *codelet);

/* Far below the roofs, latency takes most of the time; when they are idle, nearly all of it. */
bool qplot_is_far_below(const struct qplot_wastes *wastes);
bool qplot_is_idle(const struct qplot_wastes *wastes);
bool qplot_is_at_roof(const struct qplot_codelet *codelet);

/* Whether it is too light to act on before the others. */
bool qplot_is_minor(const struct qplot_waste *waste);
