/* A spreadsheet's closing rows. A region that is merely called "sum" is not the sum of the others in each
 * amount, or else has a run's name beside it. */
#include <math.h>

#include "base/array.h"
#include "qplot/import/reader.h"

#define ROUNDING 0.005 /* cells are saved as rounded for display */

enum {
    MOST_CLOSING_ROWS = 3
};

static const struct closing {
    const char *name;
    bool is_mean;
} closings[] = {
    {"total", false},   {"totals", false}, {"total:", false}, {"sum", false}, {"grand total", false},
    {"overall", false}, {"", false},       {"average", true}, {"mean", true}, {"avg", true},
};

static const struct closing *closing_named(const char *name)
{
    for (size_t i = 0; i < QPROF_COUNT_OF(closings); i++)
        if (qprof_heading_is(name, closings[i].name))
            return &closings[i];
    return NULL;
}

/* NAN for a cell that is no number. Reading the rows names that mistake later. */
static double number_at(struct qprof_sheet *sheet, size_t row, size_t column)
{
    struct qprof_heading unit;
    double value;

    if (qprof_sheet_quantity(sheet, row, column, &value, &unit, NULL) < 0)
        return NAN;
    return unit.scale ? value * unit.scale : value;
}

/* Whether each amount in `row` is the sum, or the mean, of the first `count`. Rates count only where there is
 * no amount. */
static bool sums_up(struct qprof_sheet *sheet, size_t row, size_t count, bool is_mean)
{
    unsigned tried[2] = {0}, failed[2] = {0};

    for (size_t column = 0; column < sheet->column_count; column++) {
        struct qprof_heading heading = qprof_parse_heading(qprof_sheet_cell(sheet, 0, column));
        double value = qprof_is_quantity(heading.meaning) ? number_at(sheet, row, column) : NAN, sum = 0;
        if (isnan(value))
            continue;
        for (size_t above = 1; above <= count; above++)
            sum += fmax(number_at(sheet, above, column), 0);
        sum /= is_mean ? (double)count : 1;
        bool amount = heading.meaning == QPROF_MEANS_SECONDS || heading.meaning == QPROF_MEANS_BYTES ||
                      (heading.meaning == QPROF_MEANS_FLOPS && !(heading.may_be_rate && heading.scale > 1));
        tried[amount]++;
        failed[amount] += fabs(value - sum) > ROUNDING * sum;
    }
    return tried[true] ? !failed[true] : !tried[false] || tried[false] > failed[false];
}

void qplot_drop_totals(struct qprof_sheet *sheet, size_t name_column, struct qprof_report *report)
{
    int id = qprof_sheet_column(sheet, "run_id");
    size_t first = sheet->row_count;

    while (first > 2 && sheet->row_count - first < MOST_CLOSING_ROWS &&
           closing_named(qprof_sheet_cell(sheet, first - 1, name_column)) &&
           (id < 0 || !*qprof_sheet_cell(sheet, first - 1, (size_t)id)))
        first--;
    for (size_t row = first; row < sheet->row_count;) {
        const char *name = qprof_sheet_cell(sheet, row, name_column);
        bool is_mean = closing_named(name)->is_mean, closes = sums_up(sheet, row, row - 1, is_mean);
        if (closes || !qprof_heading_is(name, "sum"))
            qplot_remark(report, "The row \"%.40s\" on line %u is %s the %s of the others%s.", name,
                         sheet->lines[row], closes ? "left out, as it is" : "not", is_mean ? "mean" : "sum",
                         closes ? "" : ", so it is kept as a region");
        if (closes)
            qprof_sheet_remove_row(sheet, row);
        else
            row++;
    }
}
