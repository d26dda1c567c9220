/* From whichever of a row's time, amounts, rates and intensities are given, to its time and amounts. */
#include <errno.h>
#include <math.h>

#include "qplot/import/typed.h"
#include "report/csv.h"

#define DISAGREEMENT 0.25 /* as a logarithm; rounding explains less */

enum {
    ROWS_OF_EVIDENCE = 32
};

struct figures {
    double given[QPROF_MEANING_COUNT][QPROF_LEVEL_COUNT][QPROF_PART_COUNT];
    double seconds, flops, bytes[QPROF_LEVEL_COUNT];
    bool per_second;
    double disagreement, worst; /* over the checks */
    unsigned checks;
};

int qplot_typed_cell(struct qplot_typed *typed, size_t row, const struct qplot_typed_column *column,
                     double *value)
{
    struct qprof_heading unit;
    int status = qprof_sheet_quantity(&typed->sheet, row, column->place, value, &unit, typed->error);

    if (status == 0 && unit.scale && unit.meaning != column->meaning &&
        !(unit.may_be_rate && column->meaning == QPROF_MEANS_FLOP_RATE))
        return qprof_sheet_fail(&typed->sheet, row, column->place,
                                "has a unit that does not suit its column; correct one of them",
                                typed->error);
    if (status == 0)
        status = qprof_check_amount(&typed->sheet, row, column->place, *value, typed->error);
    *value *= unit.scale ? unit.scale : column->scale;
    return status;
}

static void check(struct figures *figures, double one, double other)
{
    double gap = fabs(log(one / other));

    if (isfinite(gap)) {
        figures->checks++;
        figures->disagreement += gap;
        figures->worst = fmax(figures->worst, gap);
    }
}

static int gather(struct qplot_typed *typed, size_t row, struct figures *figures)
{
    *figures = (struct figures){0};
    for (int meaning = QPROF_MEANS_SECONDS; meaning < QPROF_MEANING_COUNT; meaning++)
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            for (int part = 0; part < QPROF_PART_COUNT; part++)
                figures->given[meaning][level][part] = NAN;

    for (const struct qplot_typed_column *column = typed->columns; column < typed->columns + typed->count;
         column++) {
        double value = NAN, *slot = &figures->given[column->meaning][column->level][column->given.part];
        if (!column->left_out && qplot_typed_cell(typed, row, column, &value) < 0)
            return -EINVAL;
        check(figures, *slot, value);
        *slot = isnan(*slot) ? value : *slot;
    }
    return 0;
}

/* NAN in place of a quotient that says nothing. */
static double ratio(double above, double below)
{
    return below > 0 ? above / below : NAN;
}

/* Flops of one precision may be all there are, but bytes in one direction seldom are. */
static double whole(const struct figures *figures, enum qprof_meaning meaning, enum qprof_level level)
{
    const double *parts = figures->given[meaning][level];
    double dp = parts[QPROF_PART_DP], sp = parts[QPROF_PART_SP];

    return qplot_either(parts[QPROF_PART_WHOLE],
                        qplot_either(parts[QPROF_PART_READ] + parts[QPROF_PART_WRITTEN],
                                     qplot_either(dp + sp, fmax(dp, sp))));
}

/* An amount that is given counts before one that is worked out. */
static void solve(struct figures *figures)
{
    double seconds = whole(figures, QPROF_MEANS_SECONDS, QPROF_RAM),
           flops = whole(figures, QPROF_MEANS_FLOPS, QPROF_RAM),
           rate = whole(figures, QPROF_MEANS_FLOP_RATE, QPROF_RAM);
    double bandwidth[QPROF_LEVEL_COUNT], intensity[QPROF_LEVEL_COUNT], *bytes = figures->bytes;
    double implied_flops = NAN, implied_rate = NAN, implied_seconds = NAN;

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        bytes[level] = whole(figures, QPROF_MEANS_BYTES, level);
        bandwidth[level] = whole(figures, QPROF_MEANS_BYTE_RATE, level);
        intensity[level] = qplot_either(whole(figures, QPROF_MEANS_INTENSITY, level),
                                        ratio(1, whole(figures, QPROF_MEANS_BYTES_PER_FLOP, level)));
        implied_flops = qplot_either(intensity[level] * bytes[level], implied_flops);
        implied_rate = qplot_either(intensity[level] * bandwidth[level], implied_rate);
        implied_seconds = qplot_either(ratio(bytes[level], bandwidth[level]), implied_seconds);
    }
    check(figures, flops, implied_flops);
    check(figures, rate, implied_rate);
    check(figures, seconds, implied_seconds);
    seconds = qplot_either(seconds, implied_seconds);
    check(figures, qplot_either(flops, implied_flops), qplot_either(rate, implied_rate) * seconds);
    seconds =
        qplot_either(seconds, ratio(qplot_either(flops, implied_flops), qplot_either(rate, implied_rate)));
    figures->per_second = isnan(seconds) && isnan(flops) && !isnan(qplot_either(rate, implied_rate));
    figures->seconds = seconds;

    seconds = figures->per_second ? 1 : seconds;
    figures->flops = qplot_either(qplot_either(flops, rate * seconds),
                                  qplot_either(implied_flops, implied_rate * seconds));
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        bytes[level] =
            qplot_either(qplot_either(figures->per_second ? NAN : bytes[level], bandwidth[level] * seconds),
                         ratio(figures->flops, intensity[level]));
}

double qplot_typed_disagreement(struct qplot_typed *typed)
{
    double sum = 0, checks = 0;

    for (size_t row = 1; row < typed->sheet.row_count && row <= ROWS_OF_EVIDENCE; row++) {
        struct figures figures;
        if (gather(typed, row, &figures) < 0)
            continue;
        solve(&figures);
        sum += figures.disagreement;
        checks += figures.checks;
    }
    return ratio(sum, checks);
}

static double flops_of(const struct figures *figures, enum qprof_heading_part part)
{
    return qplot_either(figures->given[QPROF_MEANS_FLOPS][QPROF_RAM][part],
                        figures->given[QPROF_MEANS_FLOP_RATE][QPROF_RAM][part] *
                            (figures->per_second ? 1 : figures->seconds));
}

static void store(const struct figures *figures, struct qprof_row *row)
{
    row->per_second |= figures->per_second;
    row->figure[QPROF_SECONDS] = figures->seconds;
    row->figure[QPROF_FLOPS] = figures->flops;
    row->figure[QPROF_FLOPS_DP] = flops_of(figures, QPROF_PART_DP);
    row->figure[QPROF_FLOPS_SP] = flops_of(figures, QPROF_PART_SP);
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        row->figure[QPROF_L1_BYTES + level] =
            qplot_either(figures->bytes[level], row->figure[QPROF_L1_BYTES + level]);
}

int qplot_typed_read_figures(struct qplot_typed *typed)
{
    struct qplot_names disagreeing = {0}, incomplete = {0};

    for (size_t row = 1; row < typed->sheet.row_count; row++) {
        struct qprof_row *target = &typed->report->rows[row - 1];
        struct figures figures;
        double bytes = NAN;
        if (gather(typed, row, &figures) < 0)
            return -EINVAL;
        solve(&figures);
        store(&figures, target);
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            bytes = fmax(bytes, target->figure[QPROF_L1_BYTES + level]);
        if (figures.worst > DISAGREEMENT)
            qplot_names_add(&disagreeing, target->region);
        if (isnan(figures.flops) || isnan(bytes))
            qplot_names_add(&incomplete, target->region);
    }
    if (disagreeing.count)
        qplot_remark(typed->report,
                     "The columns disagree for %s. Times and amounts are used before rates, and rates before "
                     "intensities.",
                     disagreeing.text);
    if (incomplete.count && incomplete.count < typed->report->row_count)
        qplot_remark(typed->report, "There is no point for %s, for want of flops or bytes.", incomplete.text);
    return 0;
}
