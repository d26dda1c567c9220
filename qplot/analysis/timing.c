/* What the spread of a region's times says, over calls and over threads. */
#include <math.h>

#include "qplot/analysis/analysis.h"

static enum qplot_timing judge_length(const struct qplot_codelet *codelet)
{
    double cycles = codelet->cycles_per_call;

    if (codelet->row->loop) /* timed by sampling, not by markers */
        return QPLOT_TIMING_SOUND;
    if (cycles < QPLOT_NOISE_CYCLES)
        return QPLOT_TIMING_NOISE;
    if (cycles < QPLOT_DOUBTFUL_CYCLES || cycles < QPLOT_MARKER_MULTIPLE * codelet->report->marker_cycles)
        return QPLOT_TIMING_DOUBTFUL;
    return QPLOT_TIMING_SOUND;
}

static void find_main_bucket(struct qplot_codelet *codelet)
{
    const struct qprof_row *row = codelet->row;

    for (size_t i = 0; i < row->bucket_count; i++) {
        if (!codelet->main_bucket || row->buckets[i].seconds > codelet->main_bucket->seconds)
            codelet->main_bucket = &row->buckets[i];
    }
    if (codelet->main_bucket) {
        codelet->bucket = codelet->main_bucket->exponent;
        codelet->bucket_share = qplot_bucket_share(row, codelet->main_bucket);
    } else {
        codelet->bucket =
            codelet->cycles_per_iteration > 0 ? floor(log2(codelet->cycles_per_iteration)) : NAN;
        codelet->bucket_share = NAN;
    }
}

double qplot_bucket_share(const struct qprof_row *row, const struct qprof_bucket *bucket)
{
    double total = 0;

    for (size_t i = 0; i < row->bucket_count; i++)
        total += row->buckets[i].seconds;
    return bucket->seconds / total;
}

bool qplot_has_threads_of_its_own(const struct qprof_row *row)
{
    return (double)row->thread_count > fmax(row->figure[QPROF_RANKS], 1);
}

static double imbalance(const struct qprof_row *row)
{
    double total = 0, slowest = 0;

    for (size_t i = 0; i < row->thread_count; i++) {
        total += row->thread_seconds[i];
        slowest = fmax(slowest, row->thread_seconds[i]);
    }
    return row->thread_count > 1 ? slowest * (double)row->thread_count / total : NAN;
}

static double positive(double value)
{
    return value > 0 ? value : NAN;
}

void qplot_judge_timing(struct qplot_codelet *codelet, double ghz)
{
    const struct qprof_row *row = codelet->row;
    const double *figure = row->figure;
    double cycles =
        figure[QPROF_CORE_CYCLES] > 0 ? figure[QPROF_CORE_CYCLES] : positive(figure[QPROF_REF_CYCLES]);
    double calls = positive(figure[QPROF_CALLS]), least = positive(row->least_cycles_per_iteration);

    codelet->cycles_per_iteration =
        cycles / (figure[QPROF_ITERATION_COUNT] > 0 ? figure[QPROF_ITERATION_COUNT] : calls);
    codelet->cycles_per_call =
        (isnan(cycles) ? positive(qprof_running_seconds(row)) * ghz * 1e9 : cycles) / calls;
    codelet->timing = judge_length(codelet);
    find_main_bucket(codelet);
    codelet->stability = (row->median_cycles_per_iteration - least) / least;
    codelet->imbalance = row->disturbed ? NAN : imbalance(row);
}
