/* Upper bounds on what each change could gain. */
#include <math.h>

#include "qplot/analysis/cost.h"

/* A roof that is so far off is no limit of the code's. With no flops that is so much sooner, as roofs say
 * nothing of integer work. */
static const double farthest_roof = 1000, farthest_flopless_roof = 100;

static double gain_from(const struct qplot_codelet *codelet, double least_seconds)
{
    double gain = codelet->seconds / least_seconds;

    if (codelet->flopless && codelet->roof_fraction < 1 / farthest_flopless_roof)
        return NAN;
    return gain <= farthest_roof && qplot_can_be_judged(codelet) ? fmax(gain, 1) : NAN;
}

/* The scalar share of the flops can speed up by the ratio of the peaks, and take everything else along. */
static double vectorised_gain(const struct qplot_codelet *codelet)
{
    double ratio = codelet->peak / qplot_mixed_peak(codelet, &codelet->roofs, QPROF_PEAK_DP_SCALAR);
    double vector_share = fmax(codelet->vector_share, 0);

    if (codelet->flopless || isnan(codelet->gain[QPLOT_IF_AT_ROOF]))
        return NAN;
    if (vector_share >= 1)
        return 1;
    return fmin(codelet->gain[QPLOT_IF_AT_ROOF], vector_share + (1 - vector_share) * (ratio < 1 ? 1 : ratio));
}

/* A loop's own instructions give tighter figures than the roofs alone, which still cap them. */
static void use_loop_model(struct qplot_codelet *codelet)
{
    static const enum qplot_what_if what_ifs[QPLOT_LOOP_GAIN_COUNT] = {
        [QPLOT_LOOP_GAIN_CLEAN] = QPLOT_IF_CLEAN,
        [QPLOT_LOOP_GAIN_VECTOR_ARITHMETIC] = QPLOT_IF_ARITHMETIC_VECTORISED,
        [QPLOT_LOOP_GAIN_VECTORISED] = QPLOT_IF_VECTORISED,
        [QPLOT_LOOP_GAIN_IN_L1] = QPLOT_IF_IN_L1,
    };
    double *gain = codelet->gain;
    /* The model of the core knows nothing of wasted traffic. */
    bool wastes = codelet->class == QPLOT_CLASS_UNUSED_LINES || codelet->class == QPLOT_CLASS_LOST_REUSE ||
                  codelet->class == QPLOT_CLASS_WRITE_ALLOCATE;
    double reachable = gain[QPLOT_IF_ADVISED], best = wastes ? reachable : NAN;

    for (int i = 0; i < QPLOT_LOOP_GAIN_COUNT; i++) {
        enum qplot_what_if what_if = what_ifs[i];
        if (isnan(codelet->loop->gain[i]))
            continue;
        gain[what_if] =
            fmin(codelet->loop->gain[i], gain[what_if == QPLOT_IF_IN_L1 ? what_if : QPLOT_IF_AT_ROOF]);
        best = fmax(best, fmin(gain[what_if], reachable));
    }
    if (!isnan(best))
        codelet->best_gain = best;
}

void qplot_estimate_gains(struct qplot_codelet *codelet)
{
    struct qplot_cost cost = qplot_cost_as_compiled(codelet, &codelet->roofs);
    double *gain = codelet->gain;

    gain[QPLOT_IF_AT_ROOF] = gain_from(codelet, codelet->roof_seconds);
    gain[QPLOT_IF_ADVISED] = gain_from(codelet, codelet->advised_seconds);
    gain[QPLOT_IF_VECTORISED] = vectorised_gain(codelet);
    gain[QPLOT_IF_IN_L1] =
        isnan(codelet->roof_seconds)
            ? NAN
            : gain_from(codelet, fmax(cost.seconds[QPROF_L1], cost.seconds[QPLOT_BOUND_COMPUTE]));
    gain[QPLOT_IF_ARITHMETIC_VECTORISED] = gain[QPLOT_IF_CLEAN] = NAN;

    /* Only the footprint shows how much of the traffic is avoidable; without it the advice is a guess. */
    bool avoidable_is_known = !isnan(codelet->row->figure[QPROF_FOOTPRINT_BYTES]);
    codelet->best_gain = gain[avoidable_is_known ? QPLOT_IF_ADVISED : QPLOT_IF_AT_ROOF];

    if (codelet->loop && qplot_can_be_judged(codelet))
        use_loop_model(codelet);
    if (codelet->row->on_device && codelet->report->device) /* the others are changes to a CPU's code */
        gain[QPLOT_IF_VECTORISED] = gain[QPLOT_IF_IN_L1] = gain[QPLOT_IF_ADVISED] = NAN;
    double in_l1 = qplot_row_speedup(codelet->spots, codelet->spot_count, QPLOT_TRY_L1);
    if (!isnan(in_l1))
        gain[QPLOT_IF_IN_L1] = fmax(in_l1, 1);
}

static void raise_to(double *bound, double gain)
{
    *bound = *bound < gain ? gain : *bound;
}

/* Roofs bound the work as it is, and a cure may remove some of the work. */
void qplot_raise_bounds(struct qplot_codelet *codelet)
{
    const struct qplot_diagnosis *diagnosis = &codelet->diagnosis;

    for (const struct qplot_answer *answer = diagnosis->answers;
         answer && answer < diagnosis->answers + diagnosis->count; answer++) {
        enum qplot_cause cause = answer->cause;
        double gain = answer->worthwhile ? answer->suggestion.gain : NAN;
        raise_to(&codelet->best_gain, gain);
        raise_to(&codelet->gain[QPLOT_IF_ADVISED], gain);
        if (cause == QPLOT_CAUSE_SCALAR || cause == QPLOT_CAUSE_NARROW_VECTORS ||
            answer->suggestion.cure == QPLOT_CURE_VECTORISE) {
            raise_to(&codelet->gain[QPLOT_IF_VECTORISED], gain);
            raise_to(&codelet->gain[QPLOT_IF_AT_ROOF], gain);
        }
        if (cause >= QPLOT_CAUSE_BANDWIDTH && cause <= QPLOT_CAUSE_TLB)
            raise_to(&codelet->gain[QPLOT_IF_IN_L1], gain);
    }
}
