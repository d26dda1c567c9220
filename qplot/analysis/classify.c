/* From a codelet's findings to its one class. */
#include <math.h>

#include "qplot/analysis/cost.h"
#include "qplot/analysis/findings.h"
#include "qplot/analysis/steps.h"

static const struct qplot_finding *main_waste(const struct qplot_codelet *codelet,
                                              const struct qplot_findings *findings)
{
    for (const struct qplot_finding *finding = findings->list; finding < findings->list + findings->count;
         finding++) {
        if (!qplot_is_minor(finding) && !qplot_is_repeated_stream(codelet, finding) &&
            qplot_relieves_limit(codelet, findings, finding))
            return finding;
    }
    return NULL;
}

/* Whether the waste itself can hold a codelet far below the roofs: cache misses that prefetching does not
 * hide, or scalar code, which seldom fills its units. */
static bool explains_slowness(const struct qplot_findings *findings, const struct qplot_finding *waste)
{
    if (!waste)
        return false;
    if (waste->class == QPLOT_CLASS_SCALAR)
        return waste->inferred || !qplot_is_idle(findings);
    return waste->class == QPLOT_CLASS_UNUSED_LINES ||
           (waste->class == QPLOT_CLASS_LOST_REUSE && waste->ratio >= 2);
}

static enum qplot_class choose_class(const struct qplot_codelet *codelet,
                                     const struct qplot_findings *findings)
{
    const struct qplot_finding *waste = main_waste(codelet, findings);
    const struct qplot_finding *streaming = qplot_finding_of(findings, QPLOT_CLASS_STREAMING);

    if (!qplot_can_be_judged(codelet))
        return QPLOT_CLASS_UNKNOWN;
    /* What is left of a region beside its hot loops is no one piece of code. */
    if (codelet->row->loop && !codelet->loop && qprof_report_part(codelet->report, QPLOT_LOOPS_PART))
        return QPLOT_CLASS_UNKNOWN;
    if (codelet->flopless)
        return QPLOT_CLASS_NO_FLOPS;
    if (codelet->bound == QPLOT_BOUND_UNKNOWN && codelet->traffic_level == QPLOT_BOUND_UNKNOWN)
        return QPLOT_CLASS_UNKNOWN;
    if (qplot_is_far_below(findings) && !explains_slowness(findings, waste))
        return QPLOT_CLASS_LATENCY;
    if (waste)
        return waste->class;
    if (qplot_is_at_roof(codelet) && !(streaming && qplot_is_unfiltered(codelet, streaming->level)))
        return QPLOT_CLASS_AT_ROOF;
    if (findings->limit == QPLOT_BOUND_COMPUTE)
        return QPLOT_CLASS_COMPUTE;
    if (streaming)
        return QPLOT_CLASS_STREAMING;
    return findings->count ? findings->list[0].class : QPLOT_CLASS_UNKNOWN;
}

/* The least time with every finding's waste gone. */
static double advised_seconds(const struct qplot_codelet *codelet, const struct qplot_findings *findings)
{
    struct qplot_cost cost = qplot_roof_cost(codelet, &codelet->roofs);
    const struct qplot_finding *allocate = qplot_finding_of(findings, QPLOT_CLASS_WRITE_ALLOCATE);

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        double bytes = codelet->level[level].bytes, left = bytes;
        for (const struct qplot_finding *finding = findings->list; finding < findings->list + findings->count;
             finding++)
            left = fmin(left, finding->least[level]);
        /* The other remedies keep the write-allocate: as many bytes as now, or at most half of what is left.
         */
        if (allocate)
            left -= fmin(bytes - allocate->left[level], level == QPROF_RAM ? left / 2 : left);
        cost.seconds[level] *= left / bytes;
    }
    return isnan(codelet->roof_seconds) || !qplot_can_be_judged(codelet) ? NAN : qplot_longest(&cost);
}

static bool rests_on_estimate(const struct qplot_codelet *codelet, const struct qplot_findings *findings)
{
    struct qplot_cost cost = qplot_roof_cost(codelet, &codelet->roofs);
    unsigned used = 0;

    if (codelet->class == QPLOT_CLASS_UNKNOWN)
        return false;
    for (size_t i = 0; i < findings->count; i++)
        used |= findings->list[i].rests_on;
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
    struct qplot_findings findings;

    qplot_find(codelet, &findings);
    codelet->class = choose_class(codelet, &findings);
    codelet->advised_seconds = advised_seconds(codelet, &findings);
    codelet->tentative = rests_on_estimate(codelet, &findings);
}
