#include "qplot/analysis/cost.h"

#include <math.h>

double qplot_mixed_peak(const struct qplot_codelet *codelet, const struct qprof_roofs *roofs,
                        enum qprof_ceiling kind)
{
    double share = codelet->single_share;
    double double_peak = roofs->value[kind], single_peak = roofs->value[kind + QPROF_PEAK_SP - QPROF_PEAK_DP];

    /* A vector holds twice as many singles, and a scalar instruction is as fast in either precision. */
    if (isnan(single_peak))
        single_peak = kind == QPROF_PEAK_DP_SCALAR ? double_peak : 2 * double_peak;
    if (share == 0 || share == 1)
        return share == 0 ? double_peak : single_peak;
    return 1 / (share / single_peak + (1 - share) / double_peak);
}

struct qplot_cost qplot_roof_cost(const struct qplot_codelet *codelet, const struct qprof_roofs *roofs)
{
    struct qplot_cost cost;

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        cost.seconds[level] = codelet->level[level].bytes / (1e9 * roofs->value[QPROF_BANDWIDTH + level]);
    cost.seconds[QPLOT_BOUND_COMPUTE] =
        codelet->flops / (1e9 * qplot_mixed_peak(codelet, roofs, QPROF_PEAK_DP));
    return cost;
}

struct qplot_cost qplot_cost_as_compiled(const struct qplot_codelet *codelet, const struct qprof_roofs *roofs)
{
    struct qplot_cost cost = qplot_roof_cost(codelet, roofs);
    double *arithmetic = &cost.seconds[QPLOT_BOUND_COMPUTE];

    /* The scalar peak counts one flop for each instruction, and a fused multiply-add does two. */
    double fused_share = fmax(codelet->row->figure[QPROF_FMA_FLOPS] / codelet->flops, 0);
    double instructions = codelet->flops * (1 - codelet->vector_share) * (1 - fmin(fused_share, 1) / 2);
    double scalar_seconds = instructions / (1e9 * qplot_mixed_peak(codelet, roofs, QPROF_PEAK_DP_SCALAR));

    *arithmetic = fmax(*arithmetic, scalar_seconds + *arithmetic * codelet->vector_share);
    return cost;
}

enum qplot_bound qplot_greatest(const double *values, int count)
{
    enum qplot_bound greatest = QPLOT_BOUND_UNKNOWN;

    for (int i = 0; i < count; i++) {
        if (values[i] > 0 && (greatest == QPLOT_BOUND_UNKNOWN || values[i] >= values[greatest]))
            greatest = i;
    }
    return greatest;
}

double qplot_longest(const struct qplot_cost *cost)
{
    enum qplot_bound term = qplot_greatest(cost->seconds, QPLOT_TERM_COUNT);

    return term == QPLOT_BOUND_UNKNOWN ? NAN : cost->seconds[term];
}
