#include "qplot/analysis/analysis.h"

#include <math.h>
#include <stdlib.h>

#include "qplot/analysis/cost.h"
#include "qplot/analysis/device.h"
#include "qplot/support/memory.h"

/* Flops per byte below which they are a stray few, such as those of reading a timer. */
static const double stray_intensity = 1e-4;

/* A turbo clock or a lucky mix of loads and stores can beat a measured ceiling, but not by more. */
static const double well_above_roof = 1.15;

const char *qplot_bound_name(enum qplot_bound bound)
{
    if (bound == QPLOT_BOUND_UNKNOWN)
        return NULL;
    if (bound == QPLOT_BOUND_LINK)
        return "link";
    return bound == QPLOT_BOUND_COMPUTE ? "compute" : qprof_level_name((enum qprof_level)bound);
}

const char *qplot_what_if_name(enum qplot_what_if what_if)
{
    static const char *const names[QPLOT_WHAT_IF_COUNT] = {
        [QPLOT_IF_AT_ROOF] = "at the roof",
        [QPLOT_IF_ADVISED] = "with the advice",
        [QPLOT_IF_VECTORISED] = "fully vectorised",
        [QPLOT_IF_IN_L1] = "with data in L1",
        [QPLOT_IF_ARITHMETIC_VECTORISED] = "with vector arithmetic",
        [QPLOT_IF_CLEAN] = "with no overhead",
    };
    return names[what_if];
}

static void read_flops(struct qplot_codelet *codelet)
{
    const double *figure = codelet->row->figure;
    double singles = figure[QPROF_FLOPS_SP];

    codelet->flops = figure[QPROF_FLOPS];
    codelet->gflops = codelet->flops / codelet->seconds / 1e9;
    codelet->single_share = singles > 0 && codelet->flops > 0 ? fmin(singles / codelet->flops, 1) : 0;
    codelet->vector_share = figure[QPROF_VECTOR_FLOPS] / codelet->flops;
    codelet->peak = qplot_mixed_peak(codelet, &codelet->roofs, QPROF_PEAK_DP);
}

static void read_traffic(struct qplot_codelet *codelet, double cycles)
{
    double bytes[QPROF_LEVEL_COUNT];

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        struct qplot_traffic *traffic = &codelet->level[level];
        bytes[level] = traffic->bytes = codelet->row->figure[QPROF_L1_BYTES + level];
        traffic->bytes_per_cycle = traffic->bytes / cycles;
        traffic->rate = traffic->bytes / codelet->seconds / 1e9;
        traffic->intensity = codelet->flops / traffic->bytes;
        traffic->saturation = traffic->rate / codelet->roofs.value[QPROF_BANDWIDTH + level];
        traffic->estimated = codelet->row->bytes_source[level] == QPROF_SOURCE_ESTIMATED;
    }
    codelet->link = (struct qplot_traffic){NAN, NAN, NAN, NAN, NAN, false};
    if (codelet->row->on_device)
        qplot_read_device_traffic(codelet);
    bytes[QPROF_RAM] = codelet->level[QPROF_RAM].bytes;
    codelet->traffic_level = qplot_greatest(bytes, QPROF_LEVEL_COUNT);
    codelet->flopless =
        codelet->flops == 0 || (codelet->traffic_level != QPLOT_BOUND_UNKNOWN &&
                                codelet->level[codelet->traffic_level].intensity < stray_intensity);
}

static void find_roof(struct qplot_codelet *codelet)
{
    struct qplot_cost cost = qplot_roof_cost(codelet, &codelet->roofs);
    bool has_memory_term = false;

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        has_memory_term |= !isnan(cost.seconds[level]);

    /* With only one side of the roofline known, the other might be the real limit. */
    bool decidable = has_memory_term && !isnan(codelet->flops);
    codelet->bound = decidable ? qplot_greatest(cost.seconds, QPLOT_TERM_COUNT) : QPLOT_BOUND_UNKNOWN;
    codelet->roof_seconds = codelet->bound == QPLOT_BOUND_UNKNOWN ? NAN : cost.seconds[codelet->bound];
    double link_seconds = codelet->link.bytes / (1e9 * codelet->link_bandwidth);
    if (link_seconds > fmax(qplot_longest(&cost), 0)) {
        codelet->bound = QPLOT_BOUND_LINK;
        codelet->roof_seconds = link_seconds;
    }
    codelet->roof_gflops = codelet->flops / codelet->roof_seconds / 1e9;
    codelet->roof_fraction = codelet->roof_seconds / codelet->seconds;
    codelet->above_roof = codelet->roof_fraction > well_above_roof;
}

static struct qplot_loop_details *loop_details(const struct qprof_report *report, const struct qprof_row *row)
{
    struct qplot_loop_details *details = qplot_allocate(1, sizeof *details);

    if (qplot_loop_details_read(report, row->region, details))
        return details;
    free(details);
    return NULL;
}

static void analyse_row(const struct qplot_analysis *analysis, const struct qprof_row *row,
                        struct qplot_codelet *codelet)
{
    const struct qprof_report *report = analysis->report;
    const struct qplot_ceilings *ceilings = analysis->ceilings;

    codelet->report = report;
    codelet->row = row;
    codelet->loop = row->loop ? loop_details(report, row) : NULL;
    struct qplot_spots spots =
        row->on_device ? (struct qplot_spots){0} : qplot_spots_read(report, row->region);
    codelet->spots = spots.items;
    codelet->spot_count = spots.count;
    codelet->roofs = qplot_row_roofs(ceilings->machine, row);
    codelet->link_bandwidth = NAN;
    if (row->on_device && ceilings->device)
        qplot_take_device_roofs(codelet, ceilings->device);
    bool offloads = row->on_device && report->device; /* so its cycles are those of a waiting host */
    codelet->seconds = ceilings->foreign && !offloads ? NAN : qprof_rate_seconds(report, row);
    read_flops(codelet);
    read_traffic(codelet, ceilings->foreign || offloads ? NAN : qprof_rate_cycles(report, row));
    find_roof(codelet);
    qplot_judge_timing(codelet, ceilings->foreign ? NAN : ceilings->machine->ghz);
    qplot_classify(codelet);
    qplot_estimate_gains(codelet);
}

/* Causes and cures are those of CPUs, and their evidence is in amounts. */
static void withhold_diagnosis(struct qplot_codelet *codelet)
{
    if (!codelet->row->on_device && !codelet->row->per_second)
        return;
    free(codelet->diagnosis.answers);
    codelet->diagnosis =
        (struct qplot_diagnosis){.expected_gain = NAN, .own_seconds = NAN, .unknown_share = NAN};
}

void qplot_analyse(const struct qprof_report *report, const struct qplot_ceilings *ceilings,
                   struct qplot_analysis *analysis)
{
    *analysis = (struct qplot_analysis){.report = report, .ceilings = ceilings, .count = report->row_count};
    analysis->codelets = qplot_allocate(analysis->count, sizeof *analysis->codelets);
    for (size_t i = 0; i < analysis->count; i++) {
        struct qplot_codelet *codelet = &analysis->codelets[i];
        analyse_row(analysis, &report->rows[i], codelet);
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            analysis->has_level[level] |= !isnan(codelet->level[level].bytes);
        analysis->has_roofs |= codelet->bound != QPLOT_BOUND_UNKNOWN;
        analysis->has_rates |= !isnan(codelet->gflops);
    }
    analysis->texts = qplot_checked(json_array());
    qplot_share_time(analysis);
    qplot_diagnose(analysis);
    for (size_t i = 0; i < analysis->count; i++)
        withhold_diagnosis(&analysis->codelets[i]);
    if (report->device)
        qplot_diagnose_transfers(analysis);
    for (size_t i = 0; i < analysis->count; i++)
        qplot_raise_bounds(&analysis->codelets[i]);
    qplot_rank(analysis);
}

void qplot_analysis_free(struct qplot_analysis *analysis)
{
    for (size_t i = 0; i < analysis->count; i++) {
        if (analysis->codelets[i].loop)
            qplot_loop_details_free(analysis->codelets[i].loop);
        free(analysis->codelets[i].loop);
        free(analysis->codelets[i].spots);
        free(analysis->codelets[i].diagnosis.answers);
    }
    json_decref(analysis->texts);
    free(analysis->codelets);
    free(analysis->ranked);
    *analysis = (struct qplot_analysis){0};
}
