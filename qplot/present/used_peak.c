#include "qplot/present/used_peak.h"

#include <math.h>

#include "qplot/analysis/cost.h"

/* A kind of instruction that does less of the work is not what the code is made of. */
#define LEAST_SHARE 0.05

static const char *const width_names[] = {"scalar", "128-bit", "256-bit", "512-bit"};

/* The widest that does a real share of the flops, as an index of those names; -1 if that is unknown. */
static int used_width(const struct qplot_codelet *codelet)
{
    double lanes[4] = {0}, all = 0;

    if (codelet->vector_share < LEAST_SHARE)
        return 0;
    for (size_t i = 0; i < codelet->spot_count; i++)
        for (int width = 0; width < 4; width++) {
            double more = ldexp(codelet->spots[i].mix.arithmetic_by_width[width], width);
            lanes[width] += more;
            all += more;
        }
    /* Spots leave out inner regions and callees, whose vectors may be the ones that were counted. */
    for (int width = 3; width > 0; width--)
        if (lanes[width] > LEAST_SHARE * all)
            return width;
    return -1;
}

/* Narrower vectors go no faster for each instruction than scalars do. `peak` is one precision's first. */
static double peak_of(const double *peak, double lanes, bool fused)
{
    double vector = peak[QPROF_PEAK_DP_VECTOR - QPROF_PEAK_DP],
           scalar = peak[QPROF_PEAK_DP_SCALAR - QPROF_PEAK_DP];

    return (lanes * scalar > vector ? vector : lanes * scalar) * (fused ? *peak / vector : 1);
}

struct qplot_used_peak qplot_used_peak(const struct qplot_codelet *codelet)
{
    const double *value = codelet->roofs.value;
    double fused_share = codelet->row->figure[QPROF_FMA_FLOPS] / codelet->flops;
    int width = used_width(codelet);

    if (width < 0 || isnan(fused_share))
        return (struct qplot_used_peak){.gflops = NAN};
    bool fused = fused_share > LEAST_SHARE;
    struct qprof_roofs roofs = qprof_unknown_roofs(0, QPROF_ORIGIN_GIVEN);
    enum qprof_ceiling kind = width ? QPROF_PEAK_DP : QPROF_PEAK_DP_SCALAR;
    roofs.value[kind] = peak_of(value + QPROF_PEAK_DP, 1 << width, fused);
    roofs.value[kind + QPROF_PEAK_SP - QPROF_PEAK_DP] =
        peak_of(value + QPROF_PEAK_SP, width ? 2 << width : 1, fused);
    return (struct qplot_used_peak){width_names[width], fused, qplot_mixed_peak(codelet, &roofs, kind)};
}
