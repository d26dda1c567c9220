/* Which waste bears on where a codelet's time goes. */
#include "qplot/analysis/waste.h"

static const double far_below_share = 0.25; /* of every ceiling */
static const double idle_share = 0.1;
static const double few_passes = 25;
static const double at_roof_share = 0.8;

bool qplot_is_repeated_stream(const struct qplot_codelet *codelet, const struct qplot_waste *waste)
{
    return waste->class == QPLOT_CLASS_LOST_REUSE && !waste->inferred && waste->ratio < few_passes &&
           qplot_is_unfiltered(codelet, QPROF_RAM);
}

bool qplot_is_far_below(const struct qplot_wastes *wastes)
{
    return wastes->busiest < far_below_share;
}

bool qplot_is_idle(const struct qplot_wastes *wastes)
{
    return wastes->busiest < idle_share;
}

bool qplot_relieves_limit(const struct qplot_codelet *codelet, const struct qplot_wastes *wastes,
                          const struct qplot_waste *waste)
{
    if (wastes->limit >= QPLOT_BOUND_COMPUTE)
        return waste->class == QPLOT_CLASS_SCALAR;
    if (waste->class == QPLOT_CLASS_SCALAR)
        return waste->inferred || (wastes->limit == (enum qplot_bound)QPROF_L1 && waste == wastes->list);
    return waste->left[wastes->limit] < 0.95 * codelet->level[wastes->limit].bytes;
}

bool qplot_is_at_roof(const struct qplot_codelet *codelet)
{
    return codelet->roof_fraction >= at_roof_share;
}

/* Waste is weighed against the roofs' cost, but the time may go elsewhere: to latency, or to arithmetic that
 * is already vectorised. Unused lines are a cause of latency, and scalar code always has more to gain. */
static bool can_help(const struct qplot_codelet *codelet, const struct qplot_wastes *wastes,
                     const struct qplot_waste *waste)
{
    if (waste->class == QPLOT_CLASS_UNUSED_LINES || waste->class == QPLOT_CLASS_SCALAR)
        return true;
    if (qplot_is_far_below(wastes))
        return !qplot_is_idle(wastes) && !waste->inferred &&
               (waste->class == QPLOT_CLASS_STREAMING ? waste->level == (enum qprof_level)wastes->limit
                                                      : qplot_relieves_limit(codelet, wastes, waste));
    return wastes->limit != QPLOT_BOUND_COMPUTE || qplot_waste_of(wastes, QPLOT_CLASS_SCALAR) ||
           (waste->class == QPLOT_CLASS_LOST_REUSE && !qplot_is_at_roof(codelet));
}

void qplot_keep_helpful(const struct qplot_codelet *codelet, struct qplot_wastes *wastes)
{
    struct qplot_wastes all = *wastes;

    wastes->count = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (can_help(codelet, &all, &all.list[i]))
            wastes->list[wastes->count++] = all.list[i];
    }
}
