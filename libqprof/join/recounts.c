#include "join/recounts.h"

#include <math.h>
#include <stdint.h>

static const double tolerance = 0.02;
/* Two draws of work that varies seldom come this near each other. */
static const double beyond_chance = 0.002;
/* Formatting one time stamp or another is no difference. */
static const double flops_slack = 16, bytes_slack = 1024;
/* Equal flops vouch for a region that has at least one for so many of the bytes that vary. */
static const double bytes_per_vouching_flop = 1000;

/* The least and the greatest of what the passes counted. */
struct range {
    double least, greatest;
};

struct spread {
    struct range flops, bytes;
};

const struct qprof_row *qprof_matching_row(const struct qprof_report *report, const struct qprof_row *row)
{
    if (row->whole_run)
        return report->row_count > 0 && report->rows[0].whole_run ? &report->rows[0] : NULL;
    return qprof_report_find_row(report, row->region);
}

struct qprof_checkpoint qprof_row_totals(const struct qprof_row *row)
{
    return (struct qprof_checkpoint){
        .calls = row->whole_run ? 1 : row->figure[QPROF_CALLS],
        .iterations = row->figure[QPROF_ITERATION_COUNT],
        .flops = row->figure[QPROF_FLOPS],
        .bytes[QPROF_L1] = row->figure[QPROF_L1_BYTES],
    };
}

static void widen(struct range *range, double count)
{
    range->least = fmin(range->least, count);
    range->greatest = isnan(count) ? INFINITY : fmax(range->greatest, count);
}

/* The passes that are joined made the same calls and iterations, so a recount need agree only for each one.
 */
static void add_recount(struct spread *spread, const struct qprof_checkpoint *traced,
                        struct qprof_checkpoint again)
{
    double scale =
        traced->iterations > 0 ? traced->iterations / again.iterations : traced->calls / again.calls;

    widen(&spread->flops, scale * again.flops);
    widen(&spread->bytes, scale * again.bytes[QPROF_L1]);
}

/* Of the whole row if it has no such checkpoint. */
static struct qprof_checkpoint totals_at(const struct qprof_row *row, size_t checkpoint)
{
    if (!row)
        return (struct qprof_checkpoint){.flops = NAN, .bytes[QPROF_L1] = NAN};
    return checkpoint < row->checkpoint_count ? row->checkpoints[checkpoint] : qprof_row_totals(row);
}

static struct spread spread_at(const struct qprof_recounts *recounts, const struct qprof_row *traced,
                               size_t checkpoint)
{
    struct qprof_checkpoint first = totals_at(traced, checkpoint);
    struct spread spread = {{first.flops, first.flops}, {first.bytes[QPROF_L1], first.bytes[QPROF_L1]}};

    for (size_t i = 0; i < recounts->count; i++)
        add_recount(&spread, &first,
                    totals_at(qprof_matching_row(&recounts->reports[i], traced), checkpoint));
    return spread;
}

static bool is_within(struct range range, double share, double slack)
{
    return !(range.greatest - range.least > share * range.least + slack);
}

bool qprof_counts_agree(double least, double greatest, double slack)
{
    return is_within((struct range){least, greatest}, tolerance, slack);
}

static enum qprof_agreement judge(struct spread spread)
{
    bool flops = is_within(spread.flops, tolerance, flops_slack),
         bytes = is_within(spread.bytes, tolerance, bytes_slack);

    if (flops && bytes)
        return QPROF_ALL_AGREES;
    if (is_within(spread.flops, beyond_chance, flops_slack) &&
        spread.flops.least * bytes_per_vouching_flop > spread.bytes.greatest - spread.bytes.least)
        return QPROF_FLOPS_AGREE;
    /* Each flop is in an instruction, so those that vary must be few beside the bytes. */
    if (bytes && spread.flops.greatest * bytes_per_vouching_flop < spread.bytes.least)
        return QPROF_BYTES_AGREE;
    return QPROF_NOTHING_AGREES;
}

enum qprof_agreement qprof_recounted(const struct qprof_recounts *recounts, const struct qprof_row *traced)
{
    return judge(spread_at(recounts, traced, SIZE_MAX));
}

bool qprof_first_calls_recounted(const struct qprof_recounts *recounts, const struct qprof_row *traced,
                                 size_t checkpoint)
{
    return judge(spread_at(recounts, traced, checkpoint)) == QPROF_ALL_AGREES;
}

bool qprof_recounts_are_close(const struct qprof_recounts *recounts, const struct qprof_report *traced)
{
    struct range run_flops = {traced->run_flops, traced->run_flops};
    bool all_agree = true;

    for (size_t i = 0; i < traced->row_count; i++) {
        struct spread spread = spread_at(recounts, &traced->rows[i], SIZE_MAX);
        bool numerical = spread.flops.least * bytes_per_vouching_flop > spread.bytes.least;
        bool certain = numerical ? is_within(spread.flops, beyond_chance, flops_slack)
                                 : is_within(spread.bytes, beyond_chance, bytes_slack);
        if (!certain && judge(spread) != QPROF_NOTHING_AGREES)
            return true;
        all_agree &= judge(spread) != QPROF_NOTHING_AGREES;
    }
    /* What varies outside the regions may be a search for the fastest way to do their work. */
    for (size_t i = 0; i < recounts->count && !traced->partial; i++)
        widen(&run_flops, recounts->reports[i].run_flops);
    return all_agree && !is_within(run_flops, tolerance, flops_slack);
}

const char *qprof_drop_varying_counts(struct qprof_row *traced, enum qprof_agreement agreement)
{
    double *figure = traced->figure;

    if (agreement == QPROF_BYTES_AGREE) {
        figure[QPROF_FLOPS] = figure[QPROF_FLOPS_DP] = figure[QPROF_FLOPS_SP] = NAN;
        figure[QPROF_VECTOR_FLOPS] = figure[QPROF_FMA_FLOPS] = NAN;
        return "its few flops vary from run to run, and are left out";
    }
    if (agreement != QPROF_FLOPS_AGREE)
        return NULL;
    figure[QPROF_INSTRUCTIONS] = figure[QPROF_L1_BYTES] = figure[QPROF_STORE_BYTES] = NAN;
    for (enum qprof_level level = QPROF_L2; level < QPROF_LEVEL_COUNT; level++)
        traced->bytes_source[level] = QPROF_SOURCE_ESTIMATED;
    return "its flops are the same in every run but its loads and stores are not, as when a thread polls, so "
           "L1 "
           "bytes are left out and other traffic is that of one run";
}
