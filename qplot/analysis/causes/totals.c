/* What a row's totals show, for the parts that no other family has charged: all of them in a typed report,
 * one from counters, or one of an older release. */
#include "qplot/analysis/cost.h"
#include "qplot/analysis/estimates.h"
#include "qplot/analysis/model.h"
#include "qplot/analysis/waste.h"

/* clang-format off */
static const struct qplot_wording
    whole_lines = {
        "Cache lines [is_loaded?seem mostly unused: the code loads {ratio} what its flops can use|are mostly "
        "unused: {level} moves {bytes}, {ratio} the {l1_bytes} that the code loads and stores].",
        "[interchange?Interchange the loops so that the innermost has unit stride, or tile (block) them where "
        "both directions are needed.|Keep the values in use next to each other, as in a structure of arrays, "
        "or interchange the loops so that the innermost has unit stride.]"},
    reuse = {
        "Reuse [is_inferred?seems|is] lost to [cache_level?{cache_level}|the last cache]'s capacity: {level} "
        "moves [is_inferred?{bytes}, yet only {needed_bytes} need come from farther out|{ratio} what one pass "
        "over its {footprint_bytes} of data needs].",
        "Tile (block) or interchange the loops, so that data is used again while it is still in "
        "[cache_level?{cache_level}|the last cache]."},
    allocation = {
        "Write-allocate [is_inferred?may be|is] {ram_share} of the RAM traffic ({bytes}): lines are read only "
        "to be overwritten.",
        "Write that output with non-temporal stores, or update it in place."},
    stream = {
        "It streams {bytes} through {level}[intensity? at {intensity} flop/byte][is_unfiltered?, with no reuse "
        "in cache][ceiling_share?, at {ceiling_share} of that ceiling]. Only fewer bytes would make it faster: "
        "fuse loops that share this data, use narrower types, or work on several vectors at once."
        "[has_passes? If its passes over the data can be reordered, tile them.]", NULL},
    l1_traffic = {
        "L1 traffic is heavy: {bytes_per_flop} bytes per flop.",
        "Unroll an outer loop and merge its copies (unroll and jam), so that values stay in registers."},
    scalar = {
        "[is_inferred?Its {gflops} GFLOP/s suggest scalar arithmetic|{scalar_share} of its flops are scalar]"
        "[scalar_peak? (the scalar peak is {scalar_peak} of {peak} GFLOP/s)].",
        "Vectorise the inner loop, if its iterations are independent. It needs unit stride (interchange, "
        "structure of arrays); the compiler's report says what else is in the way."},
    arithmetic = {
        "Arithmetic limits it[peak_share?, at {peak_share} of the peak of {peak} GFLOP/s].", NULL};
/* clang-format on */

static const double near_ceiling = 0.7;

/* Evidence that is worth citing only sometimes. */
static double cited_if(bool condition, double value)
{
    return condition ? value : NAN;
}

static struct qplot_cost cost_of(const struct qplot_codelet *codelet)
{
    return qplot_cost_as_compiled(codelet, qplot_weighing_roofs(codelet));
}

/* With only `left` of each level's bytes. */
static double traffic_seconds(const struct qplot_codelet *codelet, const double *left)
{
    struct qplot_cost cost = cost_of(codelet);
    double seconds = 0;

    for (int level = QPROF_L2; level < QPROF_LEVEL_COUNT; level++)
        seconds =
            qplot_overlap(seconds, fmax(cost.seconds[level] * left[level] / codelet->level[level].bytes, 0));
    return seconds;
}

static void charge(const struct qplot_site *site, struct qplot_time *time)
{
    if (site->spot)
        return;
    struct qplot_cost cost = cost_of(site->codelet);
    if (qplot_charged(site->estimates, QPLOT_PART_CORE) == 0)
        time->part[QPLOT_PART_CORE] = fmax(cost.seconds[QPROF_L1], cost.seconds[QPLOT_BOUND_COMPUTE]);
    if (qplot_charged(site->estimates, QPLOT_PART_TRAFFIC) == 0)
        time->part[QPLOT_PART_TRAFFIC] =
            traffic_seconds(site->codelet, &site->codelet->row->figure[QPROF_L1_BYTES]);

    /* Flops of unknown width are charged at the peak, unless their rate shows them to be scalar. */
    if (site->codelet->class == QPLOT_CLASS_SCALAR && isnan(site->codelet->vector_share))
        time->part[QPLOT_PART_CORE] = site->codelet->seconds;
}

static double wasted_seconds(const struct qplot_site *site, const struct qplot_waste *waste)
{
    return site->time.part[QPLOT_PART_TRAFFIC] *
           (1 - traffic_seconds(site->codelet, waste->left) /
                    traffic_seconds(site->codelet, &site->codelet->row->figure[QPROF_L1_BYTES]));
}

static struct qplot_estimate *on_unused_lines(const struct qplot_site *site, const struct qplot_waste *waste,
                                              enum qplot_part part, double seconds)
{
    const struct qplot_codelet *codelet = site->codelet;
    const double *figure = codelet->row->figure;
    double bytes = codelet->level[waste->level].bytes;
    double fetches = bytes / fmax(figure[QPROF_FOOTPRINT_BYTES], figure[QPROF_THREAD_FOOTPRINT_BYTES]);
    bool refetched = !waste->loaded && !(fetches <= 2.5);

    return QPLOT_ESTIMATE(site, QPLOT_CAUSE_STRIDE, part, seconds,
                          refetched ? QPLOT_CURE_INTERCHANGE : QPLOT_CURE_LAYOUT, &whole_lines,
                          {"level", waste->level}, {"bytes", bytes}, {"ratio", waste->ratio},
                          {"l1_bytes", codelet->level[QPROF_L1].bytes}, {"is_loaded", waste->loaded});
}

/* Of one call, or of the calls that a team makes side by side. */
static double footprint_of_call(const struct qprof_row *row)
{
    double team = row->process_wide ? 1 : fmax(row->figure[QPROF_THREADS], 1);
    return row->figure[QPROF_FOOTPRINT_BYTES] / fmax(row->figure[QPROF_CALLS] / team, 1);
}

static struct qplot_estimate *on_lost_reuse(const struct qplot_site *site, const struct qplot_waste *waste)
{
    const struct qplot_codelet *codelet = site->codelet;
    /* The cache in front of the level would have to hold the data. */
    double cache = waste->level <= QPROF_L3 ? waste->level - 1.0
                                            : cited_if(!isnan(codelet->level[QPROF_L3].bytes), QPROF_L3);

    if (qplot_is_repeated_stream(codelet, waste) || !(waste->ratio > 1 && isfinite(waste->ratio)))
        return NULL;
    return QPLOT_ESTIMATE(site, QPLOT_CAUSE_CACHE_CAPACITY, QPLOT_PART_TRAFFIC, wasted_seconds(site, waste),
                          QPLOT_CURE_TILE, &reuse, {"level", waste->level}, {"cache_level", cache},
                          {"bytes", codelet->level[waste->level].bytes},
                          {"needed_bytes", waste->left[waste->level]}, {"ratio", waste->ratio},
                          {"footprint_bytes", footprint_of_call(codelet->row)},
                          {"is_inferred", waste->inferred});
}

static struct qplot_estimate *on_write_allocate(const struct qplot_site *site,
                                                const struct qplot_waste *waste, double needed_seconds)
{
    struct qplot_estimate *estimate = QPLOT_ESTIMATE(
        site, QPLOT_CAUSE_BANDWIDTH, QPLOT_PART_TRAFFIC, needed_seconds, QPLOT_CURE_STREAM, &allocation,
        {"ram_share", waste->ratio}, {"bytes", waste->ratio * site->codelet->level[QPROF_RAM].bytes},
        {"is_inferred", waste->inferred});

    estimate->after.part[QPLOT_PART_TRAFFIC] =
        site->time.part[QPLOT_PART_TRAFFIC] - wasted_seconds(site, waste);
    return estimate;
}

/* Totals do not show whether passes over the data could be merged, so this names no cure. */
static void on_stream(const struct qplot_site *site, enum qplot_part part, double seconds, bool has_passes)
{
    const struct qplot_codelet *codelet = site->codelet;
    struct qplot_cost cost = cost_of(codelet);
    enum qprof_level level =
        part == QPLOT_PART_CORE
            ? QPROF_L1
            : QPROF_L2 + qplot_greatest(cost.seconds + QPROF_L2, QPROF_LEVEL_COUNT - QPROF_L2);

    /* With no ceiling to hold it against, a time shows nothing of bandwidth. */
    if (level >= QPROF_LEVEL_COUNT ||
        (codelet->seconds > 0 && isnan(codelet->level[level].saturation) && !has_passes))
        return;
    const struct qplot_traffic *traffic = &codelet->level[level];
    QPLOT_ESTIMATE(site, QPLOT_CAUSE_BANDWIDTH, part, seconds, QPLOT_CURE_NONE, &stream, {"level", level},
                   {"bytes", traffic->bytes}, {"intensity", cited_if(!codelet->flopless, traffic->intensity)},
                   {"is_unfiltered", level != QPROF_L1 && qplot_is_unfiltered(codelet, level)},
                   {"ceiling_share", traffic->saturation}, {"has_passes", has_passes})
        ->is_rough = !(traffic->saturation >= near_ceiling);
}

static void estimate_traffic(const struct qplot_site *site, const struct qplot_wastes *wastes)
{
    const struct qplot_waste *unused = qplot_waste_of(wastes, QPLOT_CLASS_UNUSED_LINES),
                             *waste = unused ? unused : qplot_waste_of(wastes, QPLOT_CLASS_LOST_REUSE),
                             *allocated = qplot_waste_of(wastes, QPLOT_CLASS_WRITE_ALLOCATE);
    struct qplot_estimate *avoidable =
        unused  ? on_unused_lines(site, waste, QPLOT_PART_TRAFFIC, wasted_seconds(site, waste))
        : waste ? on_lost_reuse(site, waste)
                : NULL;
    double needed = site->time.part[QPLOT_PART_TRAFFIC] - (avoidable ? avoidable->seconds : 0);

    if (avoidable)
        avoidable->is_rough = waste->inferred || (unused && qplot_waste_of(wastes, QPLOT_CLASS_SCALAR));
    if (allocated)
        on_write_allocate(site, allocated, needed)->is_rough = allocated->inferred;
    on_stream(site, QPLOT_PART_TRAFFIC, needed, waste && !avoidable);
}

/* Without the instructions nothing says how much of a cure in the core is possible, so every gain is rough.
 */
static void estimate_core(const struct qplot_site *site, const struct qplot_wastes *wastes)
{
    const struct qplot_codelet *codelet = site->codelet;
    const struct qplot_waste *narrow = qplot_waste_of(wastes, QPLOT_CLASS_SCALAR);
    struct qplot_cost cost = qplot_roof_cost(codelet, qplot_weighing_roofs(codelet));
    double core = site->time.part[QPLOT_PART_CORE], l1 = cost.seconds[QPROF_L1];
    double least = fmax(l1, cost.seconds[QPLOT_BOUND_COMPUTE]), peak_share = codelet->gflops / codelet->peak;

    const struct qplot_waste *unused = qplot_waste_of(wastes, QPLOT_CLASS_UNUSED_LINES);

    if (narrow && least < core && unused) { /* the stride is what keeps it scalar */
        on_unused_lines(site, unused, QPLOT_PART_CORE, core - least)->is_rough = true;
    } else if (narrow && least < core) {
        /* That is advice only where scalar arithmetic is the main finding. */
        enum qplot_cure cure = codelet->class == QPLOT_CLASS_SCALAR ? QPLOT_CURE_VECTORISE : QPLOT_CURE_NONE;
        double scalar_peak = qplot_mixed_peak(codelet, &codelet->roofs, QPROF_PEAK_DP_SCALAR);
        QPLOT_ESTIMATE(site, QPLOT_CAUSE_SCALAR, QPLOT_PART_CORE, core - least, cure, &scalar,
                       {"scalar_share", narrow->ratio}, {"gflops", codelet->gflops}, {"peak", codelet->peak},
                       {"scalar_peak", cited_if(!isnan(codelet->peak), scalar_peak)},
                       {"is_inferred", narrow->inferred})
            ->is_rough = true;
    } else if (l1 != least) {
        QPLOT_ESTIMATE(site, QPLOT_CAUSE_ARITHMETIC, QPLOT_PART_CORE, core, QPLOT_CURE_NONE, &arithmetic,
                       {"peak_share", peak_share}, {"peak", codelet->peak})
            ->is_rough = !(peak_share >= near_ceiling);
    } else if (qplot_waste_of(wastes, QPLOT_CLASS_L1_TRAFFIC)) {
        QPLOT_ESTIMATE(site, QPLOT_CAUSE_BANDWIDTH, QPLOT_PART_CORE, core, QPLOT_CURE_UNROLL_AND_JAM,
                       &l1_traffic, {"bytes_per_flop", 1 / codelet->level[QPROF_L1].intensity})
            ->is_rough = true;
    } else if (codelet->level[QPROF_L1].saturation >= near_ceiling ||
               (isnan(codelet->seconds) && !codelet->flopless)) {
        on_stream(site, QPLOT_PART_CORE, core, false);
    }
}

static bool is_estimated(const struct qplot_site *site, enum qplot_part part)
{
    for (size_t i = 0; i < site->estimates->count; i++) {
        if (site->estimates->items[i].estimate.part == part)
            return true;
    }
    return false;
}

static void estimate(const struct qplot_site *site)
{
    struct qplot_wastes wastes;

    if (site->spot || site->codelet->class == QPLOT_CLASS_UNKNOWN)
        return;
    qplot_find_waste(site->codelet, &wastes);
    if (site->time.part[QPLOT_PART_TRAFFIC] > 0 && !is_estimated(site, QPLOT_PART_TRAFFIC))
        estimate_traffic(site, &wastes);
    if (site->time.part[QPLOT_PART_CORE] > 0 && site->codelet->spot_count == 0)
        estimate_core(site, &wastes);
}

const struct qplot_estimator qplot_totals_estimator = {charge, estimate};
