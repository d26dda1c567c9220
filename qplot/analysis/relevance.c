/* Which findings bear on where a codelet's time goes. */
#include "qplot/analysis/findings.h"

static const double far_below_share = 0.25; /* of every ceiling */
static const double idle_share = 0.1;
static const double few_passes = 25;
static const double at_roof_share = 0.8;

bool qplot_is_repeated_stream(const struct qplot_codelet *codelet, const struct qplot_finding *finding)
{
    return finding->class == QPLOT_CLASS_LOST_REUSE && !finding->inferred && finding->ratio < few_passes &&
           qplot_is_unfiltered(codelet, QPROF_RAM);
}

bool qplot_is_far_below(const struct qplot_findings *findings)
{
    return findings->busiest < far_below_share;
}

bool qplot_is_idle(const struct qplot_findings *findings)
{
    return findings->busiest < idle_share;
}

bool qplot_relieves_limit(const struct qplot_codelet *codelet, const struct qplot_findings *findings,
                          const struct qplot_finding *finding)
{
    if (findings->limit >= QPLOT_BOUND_COMPUTE)
        return finding->class == QPLOT_CLASS_SCALAR;
    if (finding->class == QPLOT_CLASS_SCALAR)
        return finding->inferred ||
               (findings->limit == (enum qplot_bound)QPROF_L1 && finding == findings->list);
    return finding->left[findings->limit] < 0.95 * codelet->level[findings->limit].bytes;
}

bool qplot_is_at_roof(const struct qplot_codelet *codelet)
{
    return codelet->roof_fraction >= at_roof_share;
}

/* Waste is weighed against the roofs' cost, but the time may go elsewhere: to latency, or to arithmetic that
 * is already vectorised. Unused lines are a cause of latency, and scalar code always has more to gain. */
static bool can_help(const struct qplot_codelet *codelet, const struct qplot_findings *findings,
                     const struct qplot_finding *finding)
{
    if (finding->class == QPLOT_CLASS_UNUSED_LINES || finding->class == QPLOT_CLASS_SCALAR)
        return true;
    if (qplot_is_far_below(findings))
        return !qplot_is_idle(findings) && !finding->inferred &&
               (finding->class == QPLOT_CLASS_STREAMING ? finding->level == (enum qprof_level)findings->limit
                                                        : qplot_relieves_limit(codelet, findings, finding));
    return findings->limit != QPLOT_BOUND_COMPUTE || qplot_finding_of(findings, QPLOT_CLASS_SCALAR) ||
           (finding->class == QPLOT_CLASS_LOST_REUSE && !qplot_is_at_roof(codelet));
}

void qplot_keep_helpful(const struct qplot_codelet *codelet, struct qplot_findings *findings)
{
    struct qplot_findings all = *findings;

    findings->count = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (can_help(codelet, &all, &all.list[i]))
            findings->list[findings->count++] = all.list[i];
    }
}
