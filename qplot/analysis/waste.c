/* Each rule compares the traffic with the least that the same work needs. The roofs then say how much each
 * waste weighs, so waste at a level that has bandwidth to spare is passed over. */
#include "qplot/analysis/waste.h"

#include <math.h>
#include <string.h>

#include "qplot/analysis/cost.h"

static const double clear_excess = 1.3;      /* traffic over its least possible value that counts as waste */
static const double least_weight = 0.06;     /* of waste worth acting on */
static const double least_allocate = 0.08;   /* share of RAM traffic */
static const double heavy_l1_ratio = 2.5;    /* L1 bytes over those of any farther level */
static const double unfiltered_share = 0.75; /* of L1 bytes */
static const double dropped_lanes = 1.8;     /* bytes loaded over those that the flops can use */
static const double wide_loads = 4;          /* L1 bytes per instruction, which scalar loads seldom reach */
static const double typical_l1_size = 32 << 10, typical_l2_size = 512 << 10;

/* A typical core's bytes and flops per cycle. They weigh waste where no roofs are known, and are never
 * shown. */
static const struct qprof_roofs typical_roofs = {.value = {64, 28, 14, 10, 6, 16, 8, 2, 32, 16, 2}};

struct evidence {
    const struct qplot_codelet *codelet;
    const double *figure, *bytes;
    const struct qprof_roofs *roofs;
    struct qplot_cost cost;
    double whole_cost;
    double plain_stores; /* bytes; NAN if unknown */
};

bool qplot_is_unfiltered(const struct qplot_codelet *codelet, enum qprof_level level)
{
    return codelet->level[level].bytes >= unfiltered_share * codelet->level[QPROF_L1].bytes;
}

/* An expression of k flops has k + 1 operands and one result, and a reduction one operand for each flop. */
double qplot_load_surplus(const struct qplot_codelet *codelet)
{
    double stores = codelet->row->figure[QPROF_STORE_BYTES];
    double operands = codelet->flops * (8 - 4 * codelet->single_share) + stores;

    return codelet->flopless ? NAN : (codelet->level[QPROF_L1].bytes - stores) / operands;
}

bool qplot_is_minor(const struct qplot_waste *waste)
{
    return !(waste->weight >= least_weight);
}

/* Transfers and arithmetic overlap in part, so the cost lies between the sum of its terms and the greatest.
 */
static double combined(const struct qplot_cost *cost)
{
    double sum = 0;

    for (int term = 0; term < QPLOT_TERM_COUNT; term++)
        sum += cost->seconds[term] > 0 ? cost->seconds[term] * sqrt(cost->seconds[term]) : 0;
    return cbrt(sum * sum);
}

/* Set the waste's weight and level from the bytes that it leaves. */
static void weigh(const struct evidence *evidence, struct qplot_waste *waste)
{
    struct qplot_cost after = evidence->cost;
    double saved[QPROF_LEVEL_COUNT];

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        after.seconds[level] *= waste->left[level] / evidence->bytes[level];
        saved[level] = evidence->cost.seconds[level] - after.seconds[level];
    }
    enum qplot_bound most = qplot_greatest(saved, QPROF_LEVEL_COUNT);
    if (most == QPLOT_BOUND_UNKNOWN)
        return;
    waste->weight = 1 - combined(&after) / evidence->whole_cost;
    waste->level = (enum qprof_level)most;
    waste->ratio = evidence->bytes[most] / waste->left[most];
    waste->rests_on |= 1U << most;
}

/* A level's traffic less what may be write-backs of lines that earlier code left dirty, which are charged to
 * the region that evicts them. `needed` is the least that the region itself would move. */
static double own_bytes(const struct evidence *evidence, enum qprof_level level, double needed)
{
    const double *figure = evidence->figure;
    double bytes = evidence->bytes[level], written = figure[QPROF_RAM_WRITE_BYTES];

    if (isnan(evidence->plain_stores))
        return bytes;
    if (level == QPROF_RAM && written <= bytes) {
        double read = bytes - written, spread = fmax(read / evidence->bytes[QPROF_L1], 1);
        return read + fmin(written, figure[QPROF_STORE_BYTES] * spread);
    }
    /* At each call the cache in front may be full of them, and each line that comes in evicts at most one. */
    double fills = fmax(figure[QPROF_CALLS], 1) * fmax(figure[QPROF_THREADS], 1);
    return bytes - fmin(needed, fills * (level == QPROF_L2 ? typical_l1_size : typical_l2_size));
}

/* Weigh cutting the levels past L1 that exceed `limit` down to `least`. The same change would also remove
 * any lesser excess at the others, which a bound on the gain has to allow for. */
static void weigh_excess(const struct evidence *evidence, struct qplot_waste *waste, double limit,
                         double least, double least_in_memory)
{
    for (int level = QPROF_L2; level < QPROF_LEVEL_COUNT; level++) {
        double needed = level > QPROF_L3 ? least_in_memory : least;
        if (own_bytes(evidence, level, limit / clear_excess) > limit)
            waste->left[level] = needed;
        waste->least[level] = fmin(waste->left[level], needed);
    }
    weigh(evidence, waste);
}

/* The traffic of a level that reads each line touched once, and writes each dirty one back once. */
static double one_pass_bytes(const struct evidence *evidence, double footprint)
{
    /* A store of one value dirties its whole line. */
    double scattered =
        fmin(evidence->figure[QPROF_RAM_WRITE_BYTES] - fmax(evidence->figure[QPROF_STREAMED_BYTES], 0),
             8 * evidence->plain_stores);

    return footprint > 0 ? footprint + fmin(footprint, fmax(evidence->plain_stores, scattered)) : NAN;
}

/* Each thread must fetch shared lines into its own caches, and on a machine with several L3s, from memory. */
static double compulsory_bytes(const struct evidence *evidence)
{
    const double *figure = evidence->figure;
    return one_pass_bytes(evidence,
                          fmax(figure[QPROF_FOOTPRINT_BYTES], figure[QPROF_THREAD_FOOTPRINT_BYTES]));
}

/* With every line used in full, a loaded byte crosses a level at most once and a stored byte twice.
 * The ratio is the traffic over that. */
static void find_unused_lines(const struct evidence *evidence, struct qplot_waste *waste)
{
    double l1 = evidence->bytes[QPROF_L1], most_useful = l1 + evidence->plain_stores;

    if (!(l1 > 0))
        return;
    waste->rests_on = 1U << QPROF_L1;
    waste->inferred = isnan(most_useful);
    /* Counters may see more at L3 than at both its neighbours, which no use of lines explains. */
    if (waste->inferred && evidence->bytes[QPROF_L2] <= 2.1 * l1 && evidence->bytes[QPROF_RAM] <= 2.1 * l1)
        return;
    double least = fmin(l1, compulsory_bytes(evidence));
    weigh_excess(evidence, waste, waste->inferred ? 2.1 * l1 : clear_excess * most_useful, least, least);
    waste->ratio = evidence->bytes[waste->level] / l1;
}

/* A compiler may serve a small stride with whole vectors, so that every line looks used. The ratio is the
 * load surplus. */
static void find_dropped_lanes(const struct evidence *evidence, struct qplot_waste *waste)
{
    double l1 = evidence->bytes[QPROF_L1], surplus = qplot_load_surplus(evidence->codelet);

    if (!(surplus >= dropped_lanes && evidence->codelet->vector_share < 0.5 &&
          l1 >= wide_loads * evidence->figure[QPROF_INSTRUCTIONS]))
        return;
    double stores = evidence->figure[QPROF_STORE_BYTES], useful = (l1 - stores) / surplus + stores;
    weigh_excess(evidence, waste, clear_excess * (useful + evidence->plain_stores), useful, useful);
    waste->loaded = true;
    waste->ratio = surplus;
}

/* Without a footprint, the farthest level shows how little data there is, as may the author's model. */
static double inferred_compulsory_bytes(const struct evidence *evidence)
{
    double declared = evidence->figure[QPROF_DECLARED_RAM_BYTES], farthest = NAN;

    for (int level = QPROF_L2; level < QPROF_LEVEL_COUNT; level++)
        farthest = isnan(evidence->bytes[level]) ? farthest : evidence->bytes[level];
    farthest = fmax(farthest, evidence->bytes[QPROF_L4]);   /* two memories may hold different arrays */
    return farthest > 2.1 * declared ? declared : farthest; /* up to twice as much may be write-allocate */
}

/* The ratio is the traffic over the compulsory traffic. */
static void find_lost_reuse(const struct evidence *evidence, struct qplot_waste *waste)
{
    double compulsory = compulsory_bytes(evidence);

    waste->inferred = isnan(compulsory);
    if (waste->inferred) {
        compulsory = inferred_compulsory_bytes(evidence);
        waste->rests_on = 1U << QPROF_RAM;
    }
    weigh_excess(evidence, waste, (waste->inferred ? 1.5 : clear_excess) * compulsory, compulsory,
                 fmin(compulsory, one_pass_bytes(evidence, evidence->figure[QPROF_FOOTPRINT_BYTES])));
}

/* Without the tracer's count: RAM moves more than the code asked for, but at most twice as much. */
static double infer_allocated(const struct evidence *evidence)
{
    double asked = fmin(evidence->bytes[QPROF_L1], evidence->figure[QPROF_DECLARED_RAM_BYTES]);
    double ram = evidence->bytes[QPROF_RAM];

    return ram > 1.15 * asked && ram <= 2.1 * asked ? fmin(ram - asked, ram / 2) : NAN;
}

/* The ratio is the share of RAM traffic that is read only to be overwritten. */
static void find_write_allocate(const struct evidence *evidence, struct qplot_waste *waste)
{
    double allocated = evidence->figure[QPROF_ALLOCATE_BYTES], ram = evidence->bytes[QPROF_RAM];

    waste->inferred = isnan(allocated);
    if (waste->inferred) {
        allocated = infer_allocated(evidence);
        waste->rests_on = 1U << QPROF_L1;
    }
    /* Non-temporal stores pay only where lines are written whole. */
    if (!(ram > 0 && allocated >= least_allocate * ram) || allocated > clear_excess * evidence->plain_stores)
        return;
    waste->left[QPROF_RAM] = fmax(ram - allocated, 0);
    for (int level = QPROF_L2; level <= QPROF_L3; level++)
        waste->left[level] -= fmin(2 * allocated, waste->left[level]);
    weigh(evidence, waste);
    waste->level = QPROF_RAM;
    waste->rests_on |= 1U << QPROF_RAM;
    waste->ratio = fmin(allocated / ram, 1);
}

/* The ratio is L1's bytes over the most that any farther level moves. */
static void find_l1_traffic(const struct evidence *evidence, struct qplot_waste *waste)
{
    double l1 = evidence->bytes[QPROF_L1], farther = NAN;
    struct qplot_cost at_peak = qplot_roof_cost(evidence->codelet, evidence->roofs);

    for (int level = QPROF_L2; level < QPROF_LEVEL_COUNT; level++)
        farther = fmax(farther, evidence->bytes[level]);
    if (evidence->codelet->flopless || l1 < heavy_l1_ratio * farther ||
        !(at_peak.seconds[QPROF_L1] >= at_peak.seconds[QPLOT_BOUND_COMPUTE]))
        return;

    /* It weighs as a quarter, which merging four iterations can reach. The bound allows for any number. */
    waste->left[QPROF_L1] = fmax(l1 / 4, farther);
    weigh(evidence, waste);
    waste->least[QPROF_L1] = fmin(fmax(farther, 0), compulsory_bytes(evidence));
    waste->ratio = l1 / farther;
}

/* The ratio is the scalar share of the flops. */
static void find_scalar(const struct evidence *evidence, struct qplot_waste *waste)
{
    const struct qplot_codelet *codelet = evidence->codelet;
    struct qplot_cost before = evidence->cost, after = qplot_roof_cost(codelet, evidence->roofs);
    double scalar_peak = qplot_mixed_peak(codelet, evidence->roofs, QPROF_PEAK_DP_SCALAR);

    waste->inferred = isnan(codelet->vector_share);
    waste->ratio = 1 - codelet->vector_share;
    if (codelet->flopless)
        return;
    if (waste->inferred) {
        /* Nothing else is busy, and the rate is what scalar code reaches, with or without FMA. */
        double reached = codelet->gflops / qplot_mixed_peak(codelet, &codelet->roofs, QPROF_PEAK_DP_SCALAR);
        if (!(reached >= 0.5 && reached <= 2.05 && codelet->roof_fraction < 0.4))
            return;
        before.seconds[QPLOT_BOUND_COMPUTE] = codelet->seconds;
    } else if (waste->ratio < 0.5) {
        return;
    } else if (isnan(scalar_peak)) {
        before.seconds[QPLOT_BOUND_COMPUTE] *=
            typical_roofs.value[QPROF_PEAK_DP_VECTOR] / typical_roofs.value[QPROF_PEAK_DP_SCALAR];
    }
    waste->weight = fmax(1 - combined(&after) / combined(&before), 1e-9);
}

/* What the other remedies leave has to be moved, unless the work itself changes. It weighs as halved. */
static void find_streaming(const struct evidence *evidence, struct qplot_waste *waste)
{
    double needed = compulsory_bytes(evidence);

    needed = isnan(needed) ? inferred_compulsory_bytes(evidence) : needed;
    for (int level = QPROF_L2; level < QPROF_LEVEL_COUNT; level++) {
        double bytes = evidence->bytes[level];
        waste->left[level] -=
            (qplot_is_unfiltered(evidence->codelet, level) ? bytes : fmin(bytes, needed)) / 2;
    }
    weigh(evidence, waste);
    memcpy(waste->left, evidence->bytes, sizeof waste->left);
    waste->weight = fmin(waste->weight, least_weight); /* so that it follows any real waste */

    /* Name the level that the data comes from, not one that it passes through. */
    double passing = evidence->bytes[waste->level];
    for (enum qprof_level level = waste->level + 1; level < QPROF_LEVEL_COUNT; level++)
        waste->level = evidence->bytes[level] >= unfiltered_share * passing ? level : waste->level;
}

const struct qplot_waste *qplot_waste_of(const struct qplot_wastes *wastes, enum qplot_class class)
{
    for (size_t i = 0; i < wastes->count; i++) {
        if (wastes->list[i].class == class)
            return &wastes->list[i];
    }
    return NULL;
}

static void insert(struct qplot_wastes *wastes, const struct qplot_waste *waste)
{
    size_t place = wastes->count++;

    for (; place > 0 && wastes->list[place - 1].weight < waste->weight; place--)
        wastes->list[place] = wastes->list[place - 1];
    wastes->list[place] = *waste;
}

static struct qplot_waste start_waste(const struct evidence *evidence, enum qplot_class class)
{
    struct qplot_waste waste = {.class = class};

    memcpy(waste.left, evidence->bytes, sizeof waste.left);
    memcpy(waste.least, evidence->bytes, sizeof waste.least);
    return waste;
}

static const struct rule {
    void (*find)(const struct evidence *evidence, struct qplot_waste *waste);
    enum qplot_class class;
    bool needs_whole_lines; /* unused lines would explain the same figures */
} rules[QPLOT_MAX_WASTES] = {
    {find_unused_lines, QPLOT_CLASS_UNUSED_LINES, false},
    {find_dropped_lanes, QPLOT_CLASS_UNUSED_LINES, true},
    {find_lost_reuse, QPLOT_CLASS_LOST_REUSE, true},
    {find_write_allocate, QPLOT_CLASS_WRITE_ALLOCATE, true},
    {find_streaming, QPLOT_CLASS_STREAMING, true},
    {find_l1_traffic, QPLOT_CLASS_L1_TRAFFIC, false},
    {find_scalar, QPLOT_CLASS_SCALAR, false},
};

/* Traffic that sets the limit with no waste found in it is still what has to fall. */
static void explain_limit(const struct evidence *evidence, struct qplot_wastes *wastes)
{
    struct qplot_waste waste =
        start_waste(evidence, wastes->limit == (enum qplot_bound)QPROF_L1 ? QPLOT_CLASS_L1_TRAFFIC
                                                                          : QPLOT_CLASS_STREAMING);
    bool explained = wastes->count > 0 && !qplot_is_minor(&wastes->list[0]);

    if (explained || wastes->limit >= QPLOT_BOUND_COMPUTE || evidence->codelet->flopless ||
        isnan(evidence->codelet->flops))
        return;
    waste.level = (enum qprof_level)wastes->limit;
    waste.ratio = NAN;
    waste.weight = least_weight;
    insert(wastes, &waste);
}

const struct qprof_roofs *qplot_weighing_roofs(const struct qplot_codelet *codelet)
{
    return codelet->bound == QPLOT_BOUND_UNKNOWN ? &typical_roofs : &codelet->roofs;
}

void qplot_find_waste(const struct qplot_codelet *codelet, struct qplot_wastes *wastes)
{
    const double *figure = codelet->row->figure;
    bool has_roofs = codelet->bound != QPLOT_BOUND_UNKNOWN;
    struct evidence evidence = {
        .codelet = codelet,
        .figure = figure,
        .bytes = &figure[QPROF_L1_BYTES],
        .roofs = qplot_weighing_roofs(codelet),
        .plain_stores = figure[QPROF_STORE_BYTES] - fmax(figure[QPROF_STREAMED_BYTES], 0),
    };

    evidence.cost = qplot_cost_as_compiled(codelet, evidence.roofs);
    evidence.whole_cost = combined(&evidence.cost);
    wastes->count = 0;
    wastes->limit = qplot_greatest(evidence.cost.seconds, QPLOT_TERM_COUNT);
    wastes->busiest = has_roofs && codelet->timing != QPLOT_TIMING_NOISE
                          ? qplot_longest(&evidence.cost) / codelet->seconds
                          : NAN;
    for (const struct rule *rule = rules; rule < rules + QPLOT_MAX_WASTES; rule++) {
        if (rule->needs_whole_lines && qplot_waste_of(wastes, QPLOT_CLASS_UNUSED_LINES))
            continue;
        struct qplot_waste waste = start_waste(&evidence, rule->class);
        rule->find(&evidence, &waste);
        /* Scalar code is worth a word even where it is not yet the limit. */
        if (!qplot_is_minor(&waste) || (waste.class == QPLOT_CLASS_SCALAR && waste.weight > 0))
            insert(wastes, &waste);
    }
    explain_limit(&evidence, wastes);
    qplot_keep_helpful(codelet, wastes);
}
