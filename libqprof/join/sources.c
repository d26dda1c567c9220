#include <math.h>

#include "join/same_work.h"

/* Prefetchers and replacement policies account for tens of percent of traffic, and below this amount
 * so do the markers and the kernel. Flops have no such excuse, but for compares that Intel counts. */
#define WIDE_TRAFFIC_RATIO 1.5
#define WIDE_FLOPS_RATIO 1.2
#define LEAST_BYTES_COMPARED 1e6
#define LEAST_FLOPS_COMPARED 1e3

/* Flops, or the bytes at one level. */
struct quantity {
    enum qprof_figure figure, counted, modelled;
    enum qprof_source *source;
    const char *name;
    bool tracer_is_exact;
};

static struct quantity flops_of(struct qprof_row *row)
{
    return (struct quantity){
        QPROF_FLOPS, QPROF_COUNTED_FLOPS, QPROF_MODELLED_FLOPS, &row->flops_source, "flops", true};
}

static struct quantity bytes_of(struct qprof_row *row, enum qprof_level level)
{
    return (struct quantity){
        .figure = QPROF_L1_BYTES + level,
        .counted = QPROF_COUNTED_L1_BYTES + level,
        .modelled = QPROF_MODELLED_L1_BYTES + level,
        .source = &row->bytes_source[level],
        .name = qprof_figure_name(QPROF_L1_BYTES + level),
        .tracer_is_exact = level == QPROF_L1,
    };
}

/* Of two estimates the tracer's is the better: the counters' leave out a whole kind of traffic. */
static bool take(struct qprof_row *row, struct quantity quantity, double value, enum qprof_source source)
{
    bool known = !isnan(row->figure[quantity.figure]);
    bool counted = known && *quantity.source == QPROF_SOURCE_COUNTERS;

    if (isnan(value))
        return false;
    if (counted) {
        row->figure[quantity.counted] = row->figure[quantity.figure];
        row->figure[quantity.modelled] = value;
        if (!quantity.tracer_is_exact || source == QPROF_SOURCE_ESTIMATED)
            return false;
    }
    row->figure[quantity.figure] = value;
    *quantity.source = source == QPROF_SOURCE_NONE ? QPROF_SOURCE_TRACE : source;
    return true;
}

void qprof_take_traced_counts(struct qprof_row *row, const struct qprof_row *traced)
{
    if (take(row, flops_of(row), traced->figure[QPROF_FLOPS], traced->flops_source)) {
        row->figure[QPROF_FLOPS_DP] = traced->figure[QPROF_FLOPS_DP];
        row->figure[QPROF_FLOPS_SP] = traced->figure[QPROF_FLOPS_SP];
    }
    for (enum qprof_level level = 0; level < QPROF_LEVEL_COUNT; level++)
        take(row, bytes_of(row, level), traced->figure[QPROF_L1_BYTES + level], traced->bytes_source[level]);
    for (enum qprof_figure i = QPROF_VECTOR_FLOPS; i <= QPROF_BUSIEST_RANK_INSTRUCTIONS; i++)
        row->figure[i] = traced->figure[i];
    row->rate_withheld |= traced->rate_withheld;
    /* The tracer leaves out waiting and the markers. */
    if (!isnan(traced->figure[QPROF_INSTRUCTIONS]))
        row->figure[QPROF_INSTRUCTIONS] = traced->figure[QPROF_INSTRUCTIONS];
}

void qprof_forget_bytes(struct qprof_row *row)
{
    for (enum qprof_level level = 0; level < QPROF_LEVEL_COUNT; level++)
        row->figure[QPROF_L1_BYTES + level] = NAN;
}

void qprof_forget_counts(struct qprof_row *row)
{
    for (enum qprof_figure i = QPROF_INSTRUCTIONS; i <= QPROF_BUSIEST_RANK_INSTRUCTIONS; i++)
        row->figure[i] = NAN;
}

static int note_disagreement(struct qprof_row *row, struct quantity quantity, double one,
                             const char *one_name, double other, const char *other_name, const char *hint)
{
    bool flops = quantity.figure == QPROF_FLOPS;
    double larger = fmax(one, other), smaller = fmin(one, other);

    if (isnan(one) || isnan(other) || larger < (flops ? LEAST_FLOPS_COMPARED : LEAST_BYTES_COMPARED) ||
        larger <= smaller * (flops ? WIDE_FLOPS_RATIO : WIDE_TRAFFIC_RATIO))
        return 0;
    return qprof_add_note(&row->note, "%s disagree: %.3g %s, %.3g %s (%s)", quantity.name, one, one_name,
                          other, other_name, hint);
}

static int settle(struct qprof_row *row, struct quantity quantity, double declared)
{
    double *value = &row->figure[quantity.figure];
    bool flops = quantity.figure == QPROF_FLOPS;

    if (isnan(*value)) {
        *value = declared;
        *quantity.source = isnan(declared) ? QPROF_SOURCE_NONE : QPROF_SOURCE_DECLARED;
    }
    int status =
        note_disagreement(row, quantity, row->figure[quantity.counted], "counted",
                          row->figure[quantity.modelled], flops ? "traced" : "modelled",
                          flops ? "check the event table with `qplot events --check`"
                                : "the model has no prefetcher, and counters see other programs too");
    if (status < 0 || *quantity.source == QPROF_SOURCE_ESTIMATED)
        return status;
    return note_disagreement(row, quantity, *value, "measured", declared, "declared by QPROF_MODEL",
                             flops               ? "the compiler may have added or removed arithmetic"
                             : *value > declared ? "stores read their lines first, and reuse may be lost"
                                                 : "some of the data stayed in cache");
}

int qprof_settle_sources(struct qprof_row *row)
{
    int status = settle(row, flops_of(row), row->figure[QPROF_DECLARED_FLOPS]);

    for (enum qprof_level level = 0; level < QPROF_LEVEL_COUNT && status == 0; level++)
        status = settle(row, bytes_of(row, level),
                        level == QPROF_RAM ? row->figure[QPROF_DECLARED_RAM_BYTES] : NAN);
    return status;
}
