#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "report/columns.h"
#include "report/csv.h"
#include "report/paths.h"

/* Far beyond any real count or time, and small enough that products and quotients stay finite. */
#define LARGEST_AMOUNT 1e30
#define SMALLEST_AMOUNT 1e-30

/* What a column of the file holds: one of ours, an event, or nothing of use. */
struct meaning {
    const struct qprof_column *column;
    int event; /* -1 if it is none */
};

struct reader {
    struct qprof_sheet *sheet;
    struct qprof_report *report;
    struct qprof_error *error;
    enum qprof_csv_layout layout;
    const bool *taken; /* NULL, or for each column whether the caller reads it */
    struct meaning meanings[QPROF_SHEET_MAX_COLUMNS];
    int position[QPROF_MAX_OWN_COLUMNS]; /* in the file, of each of our columns; -1 if it is absent */
};

bool qprof_is_region_heading(const char *heading)
{
    return qprof_heading_is(heading, "region");
}

static int position_of(const struct reader *reader, const char *name)
{
    return reader->position[qprof_column_named(name) - qprof_columns];
}

static const char *heading_of(const struct reader *reader, size_t column)
{
    return reader->taken && reader->taken[column] ? "" : qprof_sheet_cell(reader->sheet, 0, column);
}

const struct qprof_column *qprof_column_meant_by(const char *heading)
{
    for (const struct qprof_column *column = qprof_columns; column->name; column++)
        if (qprof_heading_is(heading, column->name))
            return column;
    return NULL;
}

static bool holds_only_numbers(struct qprof_sheet *sheet, size_t column)
{
    double value;

    for (size_t row = 1; row < sheet->row_count; row++)
        if (qprof_sheet_number(sheet, row, column, &value, NULL) < 0)
            return false;
    return true;
}

/* Exact names are given out first. In qprof's own files an event such as INSTRUCTIONS may differ from one
 * of them only in case; elsewhere that is one column given twice. */
static int assign_columns(struct reader *reader, bool exact)
{
    bool ours = reader->layout == QPROF_LAYOUT_PASS || position_of(reader, "qprof_format") >= 0;

    for (size_t i = 0; i < reader->sheet->column_count; i++) {
        const char *heading = heading_of(reader, i);
        if (reader->meanings[i].column)
            continue;
        const struct qprof_column *column =
            exact ? qprof_column_named(heading) : qprof_column_meant_by(heading);
        if (!column || (reader->layout == QPROF_LAYOUT_REPORT && column->traits & QPROF_COLUMN_PASS_ONLY))
            continue;
        int *position = &reader->position[column - qprof_columns];
        if (!exact && (reader->layout == QPROF_LAYOUT_PASS || (ours && *position >= 0)))
            continue;
        if (*position >= 0)
            return qprof_sheet_fail(reader->sheet, 0, i, "repeats another column; remove one of them",
                                    reader->error);
        *position = (int)i;
        reader->meanings[i].column = column;
    }
    return 0;
}

static int assign_events(struct reader *reader)
{
    for (size_t i = 0; i < reader->sheet->column_count; i++) {
        const char *heading = heading_of(reader, i);
        struct meaning *meaning = &reader->meanings[i];
        meaning->event = -1;
        if (meaning->column || !*heading || !holds_only_numbers(reader->sheet, i))
            continue;
        if (strncmp(heading, "event:", 6) == 0 && qprof_column_named(heading + 6))
            heading += 6;
        meaning->event = qprof_report_add_event(reader->report, qprof_without_apostrophe(heading));
        if (meaning->event < 0)
            return -ENOMEM;
    }
    return 0;
}

bool qprof_is_believable(double amount)
{
    return isnan(amount) || amount == 0 || (amount >= SMALLEST_AMOUNT && amount <= LARGEST_AMOUNT);
}

int qprof_check_amount(const struct qprof_sheet *sheet, size_t row, size_t column, double value,
                       struct qprof_error *error)
{
    if (value < 0)
        return qprof_sheet_fail(sheet, row, column, "is negative; give an amount, or leave the cell empty",
                                error);
    if (!qprof_is_believable(value))
        return qprof_sheet_fail(sheet, row, column, "is not between 1e-30 and 1e30; check its exponent",
                                error);
    return 0;
}

int qprof_read_amount(struct qprof_sheet *sheet, size_t row, size_t column, double *value,
                      struct qprof_error *error)
{
    int status = qprof_sheet_number(sheet, row, column, value, error);

    return status < 0 ? status : qprof_check_amount(sheet, row, column, *value, error);
}

static int read_flag(const struct reader *reader, size_t row, size_t column, bool *flag)
{
    static const char *const words[] = {"no", "yes", "0", "1", "false", "true", NULL};

    for (size_t i = 0; words[i]; i++) {
        if (qprof_heading_is(qprof_sheet_cell(reader->sheet, row, column), words[i])) {
            *flag |= i % 2;
            return 0;
        }
    }
    return qprof_sheet_fail(reader->sheet, row, column, "is neither yes nor no; write one, or nothing",
                            reader->error);
}

static int read_source(const struct reader *reader, size_t row, size_t column, enum qprof_source *source)
{
    const char *cell = qprof_sheet_cell(reader->sheet, row, column);

    for (*source = QPROF_SOURCE_ESTIMATED; *source > QPROF_SOURCE_NONE; --*source)
        if ((*cell | 0x20) == *qprof_source_name(*source) &&
            qprof_heading_is(cell, qprof_source_name(*source)))
            return 0;
    return qprof_sheet_fail(reader->sheet, row, column,
                            "is no source; write counters, trace, declared or estimated", reader->error);
}

/* Each number ends in a slash, and an unknown one is empty. */
static int read_list(const char *cell, struct qprof_row *row, enum qprof_cell_type list)
{
    double *items = malloc(strlen(cell) * sizeof *items);
    size_t length = 0;
    int status = items ? 0 : -ENOMEM;

    while (status == 0 && *cell) {
        char text[QPROF_NUMBER_SIZE] = "";
        size_t size = strcspn(cell, "/");
        if (size >= sizeof text || !cell[size]) {
            status = -EINVAL;
            break;
        }
        memcpy(text, cell, size);
        items[length] = NAN;
        status = size == 0 || qprof_parse_number(text, &items[length]) ? 0 : -EINVAL;
        length++;
        cell += size + 1;
    }
    status = status < 0 ? status : qprof_list_set(row, list, items, length);
    free(items);
    return status;
}

/* A spreadsheet may have rewritten the date in its own style. It only serves to tell the report's age. */
static double read_date(const char *cell)
{
    struct tm date = {0};

    return strptime(cell, "%Y-%m-%dT%H:%M:%S", &date) ? (double)timegm(&date) : 0;
}

static int read_version(struct reader *reader, size_t row, size_t column)
{
    double version;
    int status = qprof_sheet_number(reader->sheet, row, column, &version, reader->error);

    if (status == 0 && version > QPROF_FORMAT_VERSION)
        return qprof_sheet_fail(reader->sheet, row, column,
                                "is a later format than this qplot reads; update qprof", reader->error);
    return status;
}

static int read_text(const struct reader *reader, size_t row, size_t column, char **field)
{
    const char *text = qprof_without_apostrophe(qprof_sheet_cell(reader->sheet, row, column));

    if (!*field)
        return qprof_set_text(field, text);
    if (reader->meanings[column].column->traits & QPROF_COLUMN_UNIFORM && strcmp(*field, text) != 0)
        return qprof_sheet_fail(
            reader->sheet, row, column,
            "differs from the rows above; keep each machine's rows in a report of their own", reader->error);
    return 0;
}

static int read_number(struct reader *reader, size_t row, size_t column, double *field)
{
    double value;
    int status = qprof_read_amount(reader->sheet, row, column, &value, reader->error);

    if (status == 0 && !isnan(value))
        *field = value;
    return status;
}

static int read_cell(struct reader *reader, size_t row, size_t column, struct qprof_row *target)
{
    const struct qprof_column *meant = reader->meanings[column].column;
    const char *cell = qprof_sheet_cell(reader->sheet, row, column);
    void *field = qprof_column_field(meant, reader->report, target);
    int status = 0;

    switch (meant->type) {
    case QPROF_CELL_TEXT:
        return read_text(reader, row, column, field);
    case QPROF_CELL_NUMBER:
        return read_number(reader, row, column, field);
    case QPROF_CELL_FLAG:
        return read_flag(reader, row, column, field);
    case QPROF_CELL_SOURCE:
        return read_source(reader, row, column, field);
    case QPROF_CELL_VERSION:
        return read_version(reader, row, column);
    case QPROF_CELL_DATE:
        *(double *)field = read_date(cell);
        break;
    case QPROF_CELL_RUN_ID:
        if (qprof_run_id_length(cell) == strlen(cell))
            memcpy(field, cell, strlen(cell) + 1);
        break;
    case QPROF_CELL_GIGA_RATE:
    case QPROF_CELL_PER_CYCLE:
        break;
    default:
        status = read_list(cell, target, meant->type);
    }
    return status == -EINVAL
               ? qprof_sheet_fail(reader->sheet, row, column, "is damaged; measure again", reader->error)
               : status;
}

/* A rate is used only where its amount is not given, as when figures are copied from a paper. */
static int read_rate(struct reader *reader, size_t row, size_t column, struct qprof_row *target)
{
    const struct qprof_column *meant = reader->meanings[column].column;
    double *amount = qprof_column_field(meant, reader->report, target), rate;

    if (!isnan(*amount))
        return 0;
    int status = qprof_read_amount(reader->sheet, row, column, &rate, reader->error);
    bool per_second = meant->type == QPROF_CELL_GIGA_RATE;
    *amount = rate * (per_second ? 1e9 * qprof_rate_seconds(reader->report, target)
                                 : qprof_rate_cycles(reader->report, target));
    if (status == 0 && !isnan(rate) && isnan(*amount) && position_of(reader, "qprof_format") < 0)
        return qprof_sheet_fail(reader->sheet, row, column,
                                "is a rate with no cycles; give the row's core_cycles or ref_cycles too",
                                reader->error);
    return status;
}

static void add_up_precisions(const struct reader *reader, double *figure)
{
    double dp = figure[QPROF_FLOPS_DP], sp = figure[QPROF_FLOPS_SP];

    if (isnan(figure[QPROF_FLOPS]) && !(isnan(dp) && isnan(sp)) && position_of(reader, "flops") < 0)
        figure[QPROF_FLOPS] = fmax(dp, 0) + fmax(sp, 0);
}

static int read_row(struct reader *reader, size_t row, struct qprof_row *target)
{
    struct qprof_sheet *sheet = reader->sheet;
    int status = 0;

    for (size_t i = 0; i < sheet->column_count && status == 0; i++) {
        if (*qprof_sheet_cell(sheet, row, i) == '\0')
            continue;
        if (reader->meanings[i].column)
            status = read_cell(reader, row, i, target);
        else if (reader->meanings[i].event >= 0)
            status =
                qprof_sheet_number(sheet, row, i, &target->events[reader->meanings[i].event], reader->error);
    }
    if (status == 0 && target->figure[QPROF_COVERAGE] > 1 && position_of(reader, "run_id") < 0 &&
        reader->layout == QPROF_LAYOUT_REPORT)
        return qprof_sheet_fail(sheet, row, (size_t)position_of(reader, "coverage"),
                                "is more than the whole run; write 0.68 or 68%", reader->error);
    add_up_precisions(reader, target->figure);
    for (size_t i = 0; i < sheet->column_count && status == 0; i++) {
        const struct qprof_column *meant = reader->meanings[i].column;
        if (meant && (meant->type == QPROF_CELL_GIGA_RATE || meant->type == QPROF_CELL_PER_CYCLE))
            status = read_rate(reader, row, i, target);
    }
    return status;
}

static int add_row(struct reader *reader, size_t row, size_t name_column)
{
    const char *name = qprof_sheet_cell(reader->sheet, row, name_column);

    if (!*name)
        return qprof_sheet_fail(reader->sheet, row, name_column,
                                "is empty; name the region, or remove the row", reader->error);
    struct qprof_row *target = qprof_report_add_row(reader->report, qprof_without_apostrophe(name));
    return target ? read_row(reader, row, target) : -ENOMEM;
}

static int read_header(struct reader *reader)
{
    memset(reader->position, -1, sizeof reader->position);
    int status = assign_columns(reader, true);
    if (status == 0)
        status = assign_columns(reader, false);
    return status < 0 ? status : assign_events(reader);
}

int qprof_read_rows(struct qprof_sheet *sheet, enum qprof_csv_layout layout, struct qprof_report *report,
                    struct qprof_error *error)
{
    struct reader reader = {.sheet = sheet, .report = report, .error = error, .layout = layout};
    int status = read_header(&reader);
    int name_column = position_of(&reader, "region"), version_column = position_of(&reader, "qprof_format");

    if (status == 0 && name_column < 0)
        status = qprof_sheet_fail(sheet, 0, 0, "starts a damaged header; measure again", error);
    /* A later format is named as such, before any cell that it may have redefined. */
    if (status == 0 && version_column >= 0 && sheet->row_count > 1)
        status = read_version(&reader, 1, (size_t)version_column);
    for (size_t row = 1; row < sheet->row_count && status == 0; row++)
        status = add_row(&reader, row, (size_t)name_column);
    return status == -ENOMEM ? qprof_fail_no_memory(error, sheet->name) : status;
}

int qprof_read_other_columns(struct qprof_sheet *sheet, const bool *taken, struct qprof_report *report,
                             struct qprof_error *error)
{
    struct reader reader = {.sheet = sheet, .report = report, .error = error, .taken = taken};
    int status = read_header(&reader);

    for (size_t row = 1; row < sheet->row_count && status == 0; row++)
        status = read_row(&reader, row, &report->rows[row - 1]);
    return status == -ENOMEM ? qprof_fail_no_memory(error, sheet->name) : status;
}
