/* Headings that leave something open: "time" has no unit, and "GFLOPS" may be a count or a rate. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "qplot/import/typed.h"

/* As logarithms: the disagreement that rounding explains, and by how much a less usual reading must win. */
#define ROUNDING 0.25
#define MARGIN 0.02

/* A count of flops below this has no fraction, and no computer's rate is so low. */
#define FEW_FLOPS 1e5

enum {
    MOST_READINGS = 4,
    MOST_COMBINATIONS = 256,
};

/* The units that a column with none may have, with the most usual first. */
static const struct {
    const char *what;
    const char *units[MOST_READINGS];
} quantities[QPROF_MEANING_COUNT] = {
    [QPROF_MEANS_SECONDS] = {"time", {"seconds", "ms", "us", "ns"}},
    [QPROF_MEANS_FLOPS] = {"a count of flops", {"flop", "GFLOP", "MFLOP"}},
    [QPROF_MEANS_FLOP_RATE] = {"a rate", {"GFLOP/s", "MFLOP/s", "TFLOP/s", "FLOP/s"}},
    [QPROF_MEANS_BYTES] = {"traffic", {"bytes", "GB", "MB"}},
    [QPROF_MEANS_BYTE_RATE] = {"bandwidth", {"GB/s", "MB/s", "B/s"}},
    [QPROF_MEANS_INTENSITY] = {"intensity", {"flop/byte"}},
    [QPROF_MEANS_BYTES_PER_FLOP] = {"balance", {"byte/flop"}},
};

static const char *heading_of(const struct qplot_typed *typed, const struct qplot_typed_column *column)
{
    return qprof_sheet_cell(&typed->sheet, 0, column->place);
}

bool qplot_typed_has(const struct qplot_typed *typed, enum qprof_meaning meaning)
{
    for (size_t i = 0; i < typed->count; i++)
        if (typed->columns[i].meaning == meaning && !typed->columns[i].left_out)
            return true;
    return false;
}

static unsigned reading_count(const struct qplot_typed_column *column)
{
    unsigned count = 1;

    if (column->given.scale)
        return column->given.may_be_rate ? 2 : 1;
    while (count < MOST_READINGS && quantities[column->given.meaning].units[count])
        count++;
    return count;
}

/* Reading 0 is the usual one: "flops" counts, if there is anything to count against, and "gflops" is a rate.
 */
static void choose_reading(const struct qplot_typed *typed, struct qplot_typed_column *column,
                           unsigned reading)
{
    bool usually_rate = column->given.scale > 1 || !(qplot_typed_has(typed, QPROF_MEANS_SECONDS) ||
                                                     qplot_typed_has(typed, QPROF_MEANS_BYTES) ||
                                                     qprof_sheet_column(&typed->sheet, "core_cycles") >= 0 ||
                                                     qprof_sheet_column(&typed->sheet, "ref_cycles") >= 0);

    column->scale = column->given.scale
                        ? column->given.scale
                        : qprof_parse_heading(quantities[column->given.meaning].units[reading]).scale;
    if (column->given.may_be_rate)
        column->meaning = usually_rate == !reading ? QPROF_MEANS_FLOP_RATE : QPROF_MEANS_FLOPS;
}

/* Returns false past the last combination. */
static bool choose_combination(struct qplot_typed *typed, unsigned combination)
{
    for (size_t i = 0; i < typed->count; i++) {
        unsigned readings = reading_count(&typed->columns[i]);
        choose_reading(typed, &typed->columns[i], combination % readings);
        combination /= readings;
    }
    return combination == 0;
}

static double score(struct qplot_typed *typed)
{
    return fmin(qplot_typed_disagreement(typed), ROUNDING);
}

/* Whether the other columns rule out each other reading of this one. */
static bool is_proven(struct qplot_typed *typed, struct qplot_typed_column *column)
{
    const struct qplot_typed_column chosen = *column;
    double least = score(typed);
    bool proven = least < ROUNDING;

    for (unsigned reading = 0; proven && reading < reading_count(column); reading++) {
        choose_reading(typed, column, reading);
        proven = (column->meaning == chosen.meaning && column->scale == chosen.scale) ||
                 score(typed) > least + MARGIN;
    }
    *column = chosen;
    return proven;
}

/* The first row whose figure is too small for what the column is read as, or 0. */
static size_t implausible_row(struct qplot_typed *typed, const struct qplot_typed_column *column)
{
    for (size_t row = 1; column->scale == 1 && row < typed->sheet.row_count; row++) {
        double value;
        if (qplot_typed_cell(typed, row, column, &value) == 0 && value > 0 && value < FEW_FLOPS &&
            (column->meaning == QPROF_MEANS_FLOP_RATE || value != floor(value)))
            return row;
    }
    return 0;
}

/* Says so unless the heading is a report's own, or the column is proven to hold what it usually does. */
static int judge_flops(struct qplot_typed *typed, struct qplot_typed_column *column, bool proven)
{
    const char *heading = heading_of(typed, column);
    bool is_rate = column->meaning == QPROF_MEANS_FLOP_RATE;
    size_t row = proven ? 0 : implausible_row(typed, column);

    if (row)
        return qprof_sheet_fail(&typed->sheet, row, column->place,
                                "is too small to be in plain flops; head the column GFLOP for a count or "
                                "GFLOP/s for a rate, or the like",
                                typed->error);
    /* Many write "GFLOPs" for a count, and beside another amount it may well be one. */
    if (!proven && is_rate && strstr(heading, "FLOPs") && qplot_typed_has(typed, QPROF_MEANS_BYTES) &&
        qprof_sheet_column(&typed->sheet, "region") < 0)
        return qprof_sheet_fail(&typed->sheet, 0, column->place,
                                "may be a count or a rate, and no other column tells which; write GFLOP for "
                                "a count, or GFLOP/s for a rate",
                                typed->error);
    if (is_rate == (column->scale > 1) &&
        (proven || (column->rank == QPLOT_OWN_HEADING && !strpbrk(heading, "FS"))))
        return 0;
    qplot_remark(typed->report, "\"%.60s\" is read as %s, %s.", heading, quantities[column->meaning].what,
                 proven    ? "as the other columns show"
                 : is_rate ? "per second; for a count, write FLOP with no S"
                           : "not as a rate; for a rate, write FLOP/s");
    return 0;
}

static int judge_unit(struct qplot_typed *typed, const struct qplot_typed_column *column, bool proven)
{
    const char *const *unit = quantities[column->meaning].units;

    while (qprof_parse_heading(*unit).scale != column->scale)
        unit++;
    if (!proven && (column->meaning == QPROF_MEANS_BYTES || column->meaning == QPROF_MEANS_FLOPS))
        return qprof_sheet_fail(
            &typed->sheet, 0, column->place,
            "has no unit, and no other column tells it; add one, as in \"Work (GFLOP)\" or "
            "\"Traffic (GB)\"",
            typed->error);
    qplot_remark(typed->report, "\"%.60s\" has no unit, and is read in %s%s.", heading_of(typed, column),
                 *unit, proven ? ", as the other columns show" : "; add any other to its heading");
    return 0;
}

static bool is_same_figure(const struct qplot_typed_column *one, const struct qplot_typed_column *other)
{
    return !one->left_out && one->meaning == other->meaning && one->level == other->level &&
           one->given.part == other->given.part;
}

static bool agree(struct qplot_typed *typed, const struct qplot_typed_column *one,
                  const struct qplot_typed_column *other)
{
    for (size_t row = 1; row < typed->sheet.row_count; row++) {
        double a, b;
        if (qplot_typed_cell(typed, row, one, &a) < 0 || qplot_typed_cell(typed, row, other, &b) < 0 ||
            isnan(a) != isnan(b) || fabs(log(a / b)) > MARGIN)
            return false;
    }
    return typed->sheet.row_count > 1;
}

static int leave_out_repeats(struct qplot_typed *typed)
{
    for (struct qplot_typed_column *later = typed->columns; later < typed->columns + typed->count; later++) {
        for (const struct qplot_typed_column *first = typed->columns; first < later && !later->left_out;
             first++) {
            later->left_out = is_same_figure(first, later);
            if (later->left_out && first->rank == later->rank && !agree(typed, first, later))
                return qprof_sheet_fail(
                    &typed->sheet, 0, later->place,
                    "repeats another column, with other figures; remove or rename one of them", typed->error);
        }
    }
    return 0;
}

int qplot_typed_settle(struct qplot_typed *typed)
{
    bool proven[QPLOT_MOST_QUANTITIES] = {false};
    unsigned best = 0;
    double least = INFINITY;

    for (unsigned combination = 0; combination < MOST_COMBINATIONS && choose_combination(typed, combination);
         combination++) {
        double disagreement = score(typed);
        if (disagreement < least - MARGIN) {
            least = disagreement;
            best = combination;
        }
    }
    choose_combination(typed, best);
    for (size_t i = 0; i < typed->count; i++)
        proven[i] = is_proven(typed, &typed->columns[i]);

    int status = leave_out_repeats(typed);
    for (size_t i = 0; i < typed->count && status == 0; i++) {
        struct qplot_typed_column *column = &typed->columns[i];
        if (!column->left_out && reading_count(column) > 1)
            status = column->given.scale ? judge_flops(typed, column, proven[i])
                                         : judge_unit(typed, column, proven[i]);
    }
    return status;
}
