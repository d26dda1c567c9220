/* From a codelet's waste to its one class. */
#include <math.h>

#include "qplot/analysis/cost.h"
#include "qplot/analysis/waste.h"

static const struct qplot_waste *main_waste(const struct qplot_codelet *codelet,
                                            const struct qplot_wastes *wastes)
{
    for (const struct qplot_waste *waste = wastes->list; waste < wastes->list + wastes->count; waste++) {
        if (!qplot_is_minor(waste) && !qplot_is_repeated_stream(codelet, waste) &&
            qplot_relieves_limit(codelet, wastes, waste))
            return waste;
    }
    return NULL;
}

/* Whether the waste itself can hold a codelet far below the roofs: cache misses that prefetching does not
 * hide, or scalar code, which seldom fills its units. */
static bool explains_slowness(const struct qplot_wastes *wastes, const struct qplot_waste *waste)
{
    if (!waste)
        return false;
    if (waste->class == QPLOT_CLASS_SCALAR)
        return waste->inferred || !qplot_is_idle(wastes);
    return waste->class == QPLOT_CLASS_UNUSED_LINES ||
           (waste->class == QPLOT_CLASS_LOST_REUSE && waste->ratio >= 2);
}

static enum qplot_class choose_class(const struct qplot_codelet *codelet, const struct qplot_wastes *wastes)
{
    const struct qplot_waste *waste = main_waste(codelet, wastes);
    const struct qplot_waste *streaming = qplot_waste_of(wastes, QPLOT_CLASS_STREAMING);

    if (!qplot_can_be_judged(codelet) || codelet->row->on_device)
        return QPLOT_CLASS_UNKNOWN;
    /* What is left of a region beside its hot loops is no one piece of code. */
    if (codelet->row->loop && !codelet->loop && qprof_report_part(codelet->report, QPLOT_LOOPS_PART))
        return QPLOT_CLASS_UNKNOWN;
    if (codelet->flopless)
        return QPLOT_CLASS_NO_FLOPS;
    if (codelet->bound == QPLOT_BOUND_UNKNOWN && codelet->traffic_level == QPLOT_BOUND_UNKNOWN)
        return QPLOT_CLASS_UNKNOWN;
    if (qplot_is_far_below(wastes) && !explains_slowness(wastes, waste))
        return QPLOT_CLASS_LATENCY;
    if (waste)
        return waste->class;
    if (qplot_is_at_roof(codelet) && !(streaming && qplot_is_unfiltered(codelet, streaming->level)))
        return QPLOT_CLASS_AT_ROOF;
    if (wastes->limit == QPLOT_BOUND_COMPUTE)
        return QPLOT_CLASS_COMPUTE;
    if (streaming)
        return QPLOT_CLASS_STREAMING;
    return wastes->count ? wastes->list[0].class : QPLOT_CLASS_UNKNOWN;
}

/* The least time with all the waste gone. */
static double advised_seconds(const struct qplot_codelet *codelet, const struct qplot_wastes *wastes)
{
    struct qplot_cost cost = qplot_roof_cost(codelet, &codelet->roofs);
    const struct qplot_waste *allocate = qplot_waste_of(wastes, QPLOT_CLASS_WRITE_ALLOCATE);

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        double bytes = codelet->level[level].bytes, left = bytes;
        for (const struct qplot_waste *waste = wastes->list; waste < wastes->list + wastes->count; waste++)
            left = fmin(left, waste->least[level]);
        /* The other remedies keep the write-allocate: as many bytes as now, or at most half of what is left.
         */
        if (allocate)
            left -= fmin(bytes - allocate->left[level], level == QPROF_RAM ? left / 2 : left);
        cost.seconds[level] *= left / bytes;
    }
    return isnan(codelet->roof_seconds) || !qplot_can_be_judged(codelet) ? NAN : qplot_longest(&cost);
}

static bool rests_on_estimate(const struct qplot_codelet *codelet, const struct qplot_wastes *wastes)
{
    struct qplot_cost cost = qplot_roof_cost(codelet, &codelet->roofs);
    unsigned used = 0;

    if (codelet->class == QPLOT_CLASS_UNKNOWN)
        return false;
    for (size_t i = 0; i < wastes->count; i++)
        used |= wastes->list[i].rests_on;
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        /* An estimate is easily off by half, which could make its level the bound. */
        bool matters = used & 1U << level || cost.seconds[level] >= codelet->roof_seconds / 2;
        if (matters && codelet->level[level].estimated)
            return true;
    }
    return codelet->row->flops_source == QPROF_SOURCE_ESTIMATED;
}

void qplot_classify(struct qplot_codelet *codelet)
{
    struct qplot_wastes wastes;

    qplot_find_waste(codelet, &wastes);
    codelet->class = choose_class(codelet, &wastes);
    codelet->advised_seconds = advised_seconds(codelet, &wastes);
    codelet->tentative = rests_on_estimate(codelet, &wastes);
}
