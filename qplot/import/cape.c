/* The summary tables of Intel's Cape, which give rates where a report gives amounts. */
#include <errno.h>
#include <math.h>

#include "base/array.h"
#include "base/text.h"
#include "qplot/import/reader.h"
#include "report/csv.h"

/* Cape has renamed its columns over time. Time comes first, as the rates need it. */
static const struct cape_column {
    const char *headings[3];
    double scale;
    enum qprof_figure figure;
    bool per_second;
} cape_columns[] = {
    {{"time[loop]_s", "time_s"}, 1, QPROF_SECONDS, false},
    {{"numcores"}, 1, QPROF_THREADS, false},
    {{"coverage_%", "%coverage"}, 0.01, QPROF_COVERAGE, false},
    {{"insts_gi", "count[insts]_gi", "o=inst_count_gi"}, 1e9, QPROF_INSTRUCTIONS, false},
    {{"rate[fp]_gflop/s", "flop_rate_gflop/s"}, 1e9, QPROF_FLOPS, true},
    {{"rate[l1]_gb/s", "l1_rate_gb/s"}, 1e9, QPROF_L1_BYTES, true},
    {{"rate[l2]_gb/s", "l2_rate_gb/s"}, 1e9, QPROF_L2_BYTES, true},
    {{"rate[l3]_gb/s", "l3_rate_gb/s"}, 1e9, QPROF_L3_BYTES, true},
    {{"rate[ram]_gb/s", "ram_rate_gb/s"}, 1e9, QPROF_RAM_BYTES, true},
};

static const struct cape_column name_column = {.headings = {"name"}};

static bool is_heading_of(const struct cape_column *column, const char *heading)
{
    for (size_t i = 0; i < QPROF_COUNT_OF(column->headings) && column->headings[i]; i++)
        if (qprof_heading_is(heading, column->headings[i]))
            return true;
    return false;
}

static bool is_key(const char *heading)
{
    for (size_t i = 0; i < QPROF_COUNT_OF(cape_columns); i++)
        if (cape_columns[i].figure == QPROF_FLOPS)
            return is_heading_of(&cape_columns[i], heading);
    return false;
}

static int position_of(const struct qprof_sheet *sheet, const struct cape_column *column)
{
    for (size_t i = 0; i < sheet->column_count; i++)
        if (is_heading_of(column, qprof_sheet_cell(sheet, 0, i)))
            return (int)i;
    return -1;
}

static int read_figures(struct qprof_sheet *sheet, size_t row, const int *positions, struct qprof_row *target,
                        struct qprof_error *error)
{
    for (size_t i = 0; i < QPROF_COUNT_OF(cape_columns); i++) {
        const struct cape_column *column = &cape_columns[i];
        double value = NAN;
        int status =
            positions[i] < 0 ? 0 : qprof_read_amount(sheet, row, (size_t)positions[i], &value, error);
        if (status < 0)
            return status;
        target->figure[column->figure] =
            value * column->scale * (column->per_second ? target->figure[QPROF_SECONDS] : 1);
    }
    qplot_mark_counted(target);
    return 0;
}

static int read_rows(struct qprof_sheet *sheet, struct qprof_report *report, struct qprof_error *error)
{
    int positions[QPROF_COUNT_OF(cape_columns)], names = position_of(sheet, &name_column), status = 0;

    for (size_t i = 0; i < QPROF_COUNT_OF(cape_columns); i++)
        positions[i] = position_of(sheet, &cape_columns[i]);
    if (names < 0)
        return qprof_fail(error, -EINVAL, "%s: line %u: this table of Cape's has no column \"Name\"; add it",
                          sheet->name, sheet->lines[0]);
    if (qprof_sheet_has_units_row(sheet))
        qprof_sheet_remove_row(sheet, 1);
    qplot_drop_totals(sheet, (size_t)names, report);
    for (size_t row = 1; row < sheet->row_count && status == 0; row++) {
        const char *name = qprof_without_apostrophe(qprof_sheet_cell(sheet, row, (size_t)names));
        if (!*name)
            return qprof_sheet_fail(sheet, row, (size_t)names,
                                    "is empty; name the codelet, or remove the row", error);
        struct qprof_row *target = qprof_report_add_row(report, name);
        status = target ? read_figures(sheet, row, positions, target, error)
                        : qprof_fail_no_memory(error, sheet->name);
    }
    return status;
}

int qplot_read_cape(const char *text, const char *name, struct qprof_report *report,
                    struct qprof_error *error)
{
    struct qprof_sheet sheet;
    int status =
        qprof_sheet_parse(text, name, &(struct qprof_sheet_form){is_key, .least_keys = 1}, &sheet, error);

    if (status == 0)
        status = qprof_sheet_column(&sheet, "region") >= 0 || position_of(&sheet, &cape_columns[0]) < 0
                     ? -ENOMSG
                     : read_rows(&sheet, report, error);
    qprof_sheet_free(&sheet);
    return status;
}
