/* A codelet's suggestions: those from its own figures, and those that came with a loop's instructions. */
#include "qplot/analysis/cost.h"
#include "qplot/analysis/waste.h"

static const double imbalanced = 1.15; /* the slowest worker's time over the mean */

/* Evidence that is worth citing only sometimes. */
static double cited_if(bool condition, double value)
{
    return condition ? value : NAN;
}

static struct qplot_suggestion *on_unused_lines(struct qplot_suggestions *list,
                                                const struct qplot_codelet *codelet,
                                                const struct qplot_waste *waste)
{
    const double *figure = codelet->row->figure;
    double bytes = codelet->level[waste->level].bytes;
    double fetches = bytes / fmax(figure[QPROF_FOOTPRINT_BYTES], figure[QPROF_THREAD_FOOTPRINT_BYTES]);
    bool refetched = !waste->loaded && !(fetches <= 2.5);

    return QPLOT_SUGGEST(list, waste->class, refetched ? QPLOT_CURE_INTERCHANGE : QPLOT_CURE_LAYOUT,
                         {"level", waste->level}, {"bytes", bytes}, {"ratio", waste->ratio},
                         {"l1_bytes", codelet->level[QPROF_L1].bytes}, {"is_loaded", waste->loaded},
                         {"fetch_count", cited_if(refetched, rint(fetches))});
}

/* Of one call, or of the calls that a team makes side by side. */
static double footprint_of_call(const struct qprof_row *row)
{
    double team = row->process_wide ? 1 : fmax(row->figure[QPROF_THREADS], 1);
    return row->figure[QPROF_FOOTPRINT_BYTES] / fmax(row->figure[QPROF_CALLS] / team, 1);
}

static struct qplot_suggestion *on_lost_reuse(struct qplot_suggestions *list,
                                              const struct qplot_codelet *codelet,
                                              const struct qplot_waste *waste)
{
    /* The cache in front of the level would have to hold the data. */
    double cache = waste->level <= QPROF_L3 ? waste->level - 1.0
                                            : cited_if(!isnan(codelet->level[QPROF_L3].bytes), QPROF_L3);
    bool stream = qplot_is_repeated_stream(codelet, waste);

    return QPLOT_SUGGEST(list, waste->class, QPLOT_CURE_TILE, {"level", waste->level}, {"cache_level", cache},
                         {"bytes", codelet->level[waste->level].bytes},
                         {"needed_bytes", waste->left[waste->level]}, {"ratio", waste->ratio},
                         {"footprint_bytes", footprint_of_call(codelet->row)},
                         {"is_inferred", waste->inferred}, {"is_stream", stream},
                         {"has_passes", !stream && !(waste->ratio < 2)});
}

static struct qplot_suggestion *on_write_allocate(struct qplot_suggestions *list,
                                                  const struct qplot_codelet *codelet,
                                                  const struct qplot_waste *waste)
{
    return QPLOT_SUGGEST(list, waste->class, QPLOT_CURE_STREAM, {"ram_share", waste->ratio},
                         {"bytes", waste->ratio * codelet->level[QPROF_RAM].bytes},
                         {"is_inferred", waste->inferred});
}

static struct qplot_suggestion *on_streaming(struct qplot_suggestions *list,
                                             const struct qplot_codelet *codelet,
                                             const struct qplot_waste *waste)
{
    const struct qplot_traffic *traffic = &codelet->level[waste->level];
    bool unfiltered = qplot_is_unfiltered(codelet, waste->level);

    /* Vector code may load whole records and drop most of them, which makes their lines look used. */
    return QPLOT_SUGGEST(
        list, waste->class, QPLOT_CURE_FUSE, {"level", waste->level}, {"bytes", traffic->bytes},
        {"intensity", traffic->intensity}, {"has_flops", codelet->flops > 0 && !codelet->flopless},
        {"is_unfiltered", unfiltered}, {"has_surplus_loads", qplot_load_surplus(codelet) > 1.5},
        {"is_reuse_unknown", !unfiltered && isnan(codelet->row->figure[QPROF_FOOTPRINT_BYTES])});
}

static struct qplot_suggestion *on_l1_traffic(struct qplot_suggestions *list,
                                              const struct qplot_codelet *codelet,
                                              const struct qplot_waste *waste)
{
    double stores = codelet->row->figure[QPROF_STORE_BYTES] / codelet->level[QPROF_L1].bytes;

    return QPLOT_SUGGEST(list, waste->class, QPLOT_CURE_UNROLL_AND_JAM,
                         {"bytes_per_flop", 1 / codelet->level[QPROF_L1].intensity},
                         {"store_share", cited_if(stores >= 0.1, stores)},
                         {"ratio", cited_if(waste->ratio < 100, waste->ratio)});
}

static struct qplot_suggestion *on_scalar(struct qplot_suggestions *list, const struct qplot_codelet *codelet,
                                          const struct qplot_waste *waste)
{
    double scalar_peak = qplot_mixed_peak(codelet, &codelet->roofs, QPROF_PEAK_DP_SCALAR);

    if (qplot_is_minor(waste))
        return QPLOT_SUGGEST(list, waste->class, QPLOT_CURE_NONE, {"scalar_share", waste->ratio});
    struct qplot_suggestion *suggestion = QPLOT_SUGGEST(
        list, waste->class, QPLOT_CURE_VECTORISE, {"scalar_share", waste->ratio}, {"gflops", codelet->gflops},
        {"scalar_peak", cited_if(!isnan(codelet->peak), scalar_peak)}, {"peak", codelet->peak},
        {"is_inferred", waste->inferred},
        {"is_sum", codelet->row->figure[QPROF_STORE_BYTES] < 0.02 * codelet->level[QPROF_L1].bytes});
    suggestion->flags = "-O3 -march=native";
    return suggestion;
}

/* A loop's instructions name what holds its arithmetic back, where its figures could only guess. */
static bool has_own_advice(const struct qplot_codelet *codelet)
{
    return codelet->loop && codelet->loop->advice.count > 0;
}

static void on_waste(struct qplot_suggestions *list, const struct qplot_codelet *codelet,
                     const struct qplot_waste *waste)
{
    static struct qplot_suggestion *(*const rules[])(struct qplot_suggestions *, const struct qplot_codelet *,
                                                     const struct qplot_waste *) = {
        [QPLOT_CLASS_UNUSED_LINES] = on_unused_lines,     [QPLOT_CLASS_LOST_REUSE] = on_lost_reuse,
        [QPLOT_CLASS_WRITE_ALLOCATE] = on_write_allocate, [QPLOT_CLASS_STREAMING] = on_streaming,
        [QPLOT_CLASS_L1_TRAFFIC] = on_l1_traffic,         [QPLOT_CLASS_SCALAR] = on_scalar,
    };
    /* A stream's weight only sets its place in the order. */
    if (waste->class != QPLOT_CLASS_SCALAR || !has_own_advice(codelet))
        rules[waste->class](list, codelet, waste)->finding.share =
            waste->class == QPLOT_CLASS_STREAMING || isnan(waste->ratio) ? NAN : waste->weight;
}

static void on_latency(struct qplot_suggestions *list, const struct qplot_codelet *codelet,
                       const struct qplot_wastes *wastes)
{
    bool in_core = wastes->limit == QPLOT_BOUND_COMPUTE || wastes->limit == (enum qplot_bound)QPROF_L1;
    enum qplot_cure in_core_cure = codelet->flopless ? QPLOT_CURE_BRANCHLESS : QPLOT_CURE_ACCUMULATORS;

    QPLOT_SUGGEST(list, QPLOT_CLASS_LATENCY, in_core ? in_core_cure : QPLOT_CURE_PREFETCH,
                  {"level", wastes->limit}, {"busiest_share", wastes->busiest},
                  {"is_scalar", codelet->vector_share < 0.5},
                  {"has_stalled_flops", !in_core && !codelet->flopless},
                  {"is_width_unknown", isnan(codelet->vector_share) && !codelet->flopless},
                  {"has_threads", codelet->row->figure[QPROF_THREADS] != 1});
}

static void on_no_flops(struct qplot_suggestions *list, const struct qplot_codelet *codelet,
                        enum qplot_bound limit)
{
    struct qplot_traffic traffic = limit < QPLOT_BOUND_COMPUTE
                                       ? codelet->level[limit]
                                       : (struct qplot_traffic){.bytes = NAN, .saturation = NAN};

    QPLOT_SUGGEST(list, QPLOT_CLASS_NO_FLOPS, QPLOT_CURE_NONE, {"level", limit}, {"bytes", traffic.bytes},
                  {"ceiling_share", traffic.saturation}, {"has_flops", codelet->flops > 0},
                  {"is_in_core", limit == QPLOT_BOUND_UNKNOWN || limit == (enum qplot_bound)QPROF_L1});
}

static void on_compute(struct qplot_suggestions *list, const struct qplot_codelet *codelet)
{
    double fused = codelet->row->figure[QPROF_FMA_FLOPS] / codelet->flops;

    QPLOT_SUGGEST(
        list, QPLOT_CLASS_COMPUTE, isnan(codelet->vector_share) ? QPLOT_CURE_VECTORISE : QPLOT_CURE_TARGET,
        {"gflops", cited_if(!isnan(codelet->peak), codelet->gflops)}, {"peak", codelet->peak},
        {"intensity", codelet->level[QPROF_L1].intensity}, {"fused_share", cited_if(fused < 0.5, fused)})
        ->flags = "-march=native";
}

static void on_roof(struct qplot_suggestions *list, const struct qplot_codelet *codelet)
{
    bool doubles = codelet->bound == QPLOT_BOUND_COMPUTE && codelet->single_share < 0.5;

    QPLOT_SUGGEST(list, QPLOT_CLASS_AT_ROOF, doubles ? QPLOT_CURE_PRECISION : QPLOT_CURE_NONE,
                  {"level", codelet->bound}, {"roof_share", codelet->roof_fraction}, {"peak", codelet->peak});
}

static bool is_worth_adding(const struct qplot_codelet *codelet, const struct qplot_wastes *wastes,
                            const struct qplot_waste *waste)
{
    const struct qplot_waste *lost_reuse = qplot_waste_of(wastes, QPLOT_CLASS_LOST_REUSE);

    if (waste->inferred && qplot_is_far_below(wastes)) /* a guess about a level that is nearly idle */
        return false;
    if (waste->class == QPLOT_CLASS_SCALAR) /* only a stream's author is likely to try it in vain */
        return !qplot_is_minor(waste) || !qplot_waste_of(wastes, QPLOT_CLASS_UNUSED_LINES);
    return waste->class != QPLOT_CLASS_STREAMING || !lost_reuse || lost_reuse->ratio < 2 ||
           qplot_is_repeated_stream(codelet, lost_reuse);
}

/* A class that names the waste has explained a low rate already, unless the roofs are all but idle. */
static bool suspects_latency(const struct qplot_wastes *wastes, const struct qplot_waste *first)
{
    if (!first)
        return qplot_is_far_below(wastes);
    return first->class == QPLOT_CLASS_UNUSED_LINES && qplot_is_idle(wastes);
}

static void on_figures(struct qplot_suggestions *list, const struct qplot_codelet *codelet)
{
    struct qplot_wastes wastes;

    qplot_find_waste(codelet, &wastes);
    const struct qplot_waste *first = qplot_waste_of(
        &wastes, codelet->class == QPLOT_CLASS_NO_FLOPS ? QPLOT_CLASS_UNUSED_LINES : codelet->class);
    if (codelet->class == QPLOT_CLASS_NO_FLOPS)
        on_no_flops(list, codelet, wastes.limit);
    if (codelet->class == QPLOT_CLASS_COMPUTE && !has_own_advice(codelet))
        on_compute(list, codelet);
    if (qplot_is_at_roof(codelet))
        on_roof(list, codelet);
    if (first)
        on_waste(list, codelet, first);
    if (suspects_latency(&wastes, first))
        on_latency(list, codelet, &wastes);
    for (const struct qplot_waste *waste = wastes.list; waste < wastes.list + wastes.count; waste++) {
        if (waste != first && is_worth_adding(codelet, &wastes, waste))
            on_waste(list, codelet, waste);
    }
}

static void on_instructions(struct qplot_suggestions *list, const struct qplot_codelet *codelet)
{
    for (size_t i = 0; codelet->loop && i < codelet->loop->advice.count; i++)
        qplot_add_suggestion(list, &codelet->loop->advice.items[i]);
}

static void on_workers(struct qplot_suggestions *list, const struct qplot_codelet *codelet)
{
    const double *figure = codelet->row->figure;
    double ranks = figure[QPROF_GREATEST_SECONDS] / figure[QPROF_MEAN_SECONDS];

    if (qplot_has_threads_of_its_own(codelet->row) && codelet->imbalance >= imbalanced)
        QPLOT_SUGGEST(list, QPLOT_CLASS_IMBALANCE, QPLOT_CURE_BALANCE, {"ratio", codelet->imbalance},
                      {"has_threads", 1});
    if (ranks >= imbalanced)
        QPLOT_SUGGEST(list, QPLOT_CLASS_IMBALANCE, QPLOT_CURE_BALANCE, {"ratio", ranks});
}

struct qplot_suggestions qplot_suggest(const struct qplot_codelet *codelet)
{
    struct qplot_suggestions list = {0};

    if (codelet->row->disturbed || codelet->row->varies)
        return list;
    /* Where the core is the limit, a loop's instructions say more than its traffic. */
    bool core_first = codelet->class == QPLOT_CLASS_SCALAR || codelet->class == QPLOT_CLASS_LATENCY ||
                      codelet->bound == QPLOT_BOUND_COMPUTE || codelet->bound == (enum qplot_bound)QPROF_L1;
    /* A measured imbalance comes before guesses at why the rate is low. */
    bool workers_first = codelet->class == QPLOT_CLASS_LATENCY;
    if (workers_first)
        on_workers(&list, codelet);
    if (core_first)
        on_instructions(&list, codelet);
    if (codelet->class != QPLOT_CLASS_UNKNOWN)
        on_figures(&list, codelet);
    if (!core_first)
        on_instructions(&list, codelet);
    if (!workers_first)
        on_workers(&list, codelet);
    return list;
}
