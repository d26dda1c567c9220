#include <csv.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "report/columns.h"
#include "report/csv.h"

static bool needs_quotes(const char *text, size_t length)
{
    return strpbrk(text, ",;\t\r\n") || text[0] == ' ' || text[length - 1] == ' ';
}

static void write_cell(FILE *out, const char *text)
{
    size_t length = strlen(text);

    /* libcsv writes a byte at a time, so it gets only the cells that have quotes to double. */
    if (memchr(text, '"', length))
        csv_fwrite(out, text, length);
    else if (length > 0 && needs_quotes(text, length))
        fprintf(out, "\"%s\"", text);
    else
        fwrite_unlocked(text, 1, length, out);
}

int qprof_write_text_cell(FILE *out, const char *text)
{
    bool apostrophe = qprof_needs_apostrophe(text);
    char *cell;

    if (!apostrophe && qprof_is_utf8(text)) {
        write_cell(out, text);
        return 0;
    }
    char *escaped = qprof_escape_non_utf8(text);
    int length = escaped ? asprintf(&cell, "%s%s", apostrophe ? "'" : "", escaped) : -1;
    free(escaped);
    if (length < 0)
        return -ENOMEM;
    write_cell(out, cell);
    free(cell);
    return 0;
}

static void write_number(FILE *out, double value)
{
    char text[QPROF_NUMBER_SIZE];

    fwrite_unlocked(text, 1, qprof_format_number(value, text), out);
}

static void write_list(FILE *out, const struct qprof_row *row, enum qprof_cell_type list)
{
    for (size_t i = 0, length = qprof_list_length(row, list); i < length; i++) {
        write_number(out, qprof_list_item(row, list, i));
        putc_unlocked('/', out);
    }
}

static void write_date(FILE *out, double seconds)
{
    time_t whole = (time_t)seconds;
    struct tm date;
    char text[64];

    if (gmtime_r(&whole, &date) && strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &date))
        fputs_unlocked(text, out);
}

static bool is_known(const struct qprof_column *column, const struct qprof_report *report,
                     const struct qprof_row *row)
{
    const void *field = qprof_column_field(column, report, row);

    switch (column->type) {
    case QPROF_CELL_TEXT:
        return *(char *const *)field != NULL;
    case QPROF_CELL_FLAG:
        return *(const bool *)field;
    case QPROF_CELL_SOURCE:
        return *(const enum qprof_source *)field != QPROF_SOURCE_NONE;
    case QPROF_CELL_NUMBER:
    case QPROF_CELL_DATE:
    case QPROF_CELL_GIGA_RATE:
    case QPROF_CELL_PER_CYCLE:
        return column->traits & QPROF_COLUMN_OF_RUN ? isgreater(*(const double *)field, 0)
                                                    : !isnan(*(const double *)field);
    case QPROF_CELL_RUN_ID:
    case QPROF_CELL_VERSION:
        return true;
    default:
        return qprof_list_length(row, column->type) > 0;
    }
}

static int write_value(FILE *out, const struct qprof_column *column, const struct qprof_report *report,
                       const struct qprof_row *row)
{
    const void *field = qprof_column_field(column, report, row);

    switch (column->type) {
    case QPROF_CELL_TEXT:
        return qprof_write_text_cell(out, *(char *const *)field);
    case QPROF_CELL_NUMBER:
        write_number(out, *(const double *)field);
        break;
    case QPROF_CELL_FLAG:
        fputs_unlocked("yes", out);
        break;
    case QPROF_CELL_SOURCE:
        fputs_unlocked(qprof_source_name(*(const enum qprof_source *)field), out);
        break;
    case QPROF_CELL_DATE:
        write_date(out, *(const double *)field);
        break;
    case QPROF_CELL_RUN_ID:
        write_cell(out, field);
        break;
    case QPROF_CELL_GIGA_RATE:
        write_number(out, *(const double *)field / qprof_rate_seconds(report, row) / 1e9);
        break;
    case QPROF_CELL_PER_CYCLE:
        write_number(out, *(const double *)field / qprof_rate_cycles(report, row));
        break;
    case QPROF_CELL_VERSION:
        write_number(out, QPROF_FORMAT_VERSION);
        break;
    default:
        write_list(out, row, column->type);
    }
    return 0;
}

static bool is_written(const struct qprof_column *column, const struct qprof_report *report,
                       enum qprof_csv_layout layout)
{
    if (column->traits &
        (layout == QPROF_LAYOUT_PASS ? QPROF_COLUMN_DERIVED | QPROF_COLUMN_OF_RUN : QPROF_COLUMN_PASS_ONLY))
        return false;
    if (column->traits & QPROF_COLUMN_ALWAYS &&
        (layout == QPROF_LAYOUT_REPORT || column->type == QPROF_CELL_TEXT))
        return true;
    bool needs_more = column->traits & QPROF_COLUMN_UNLESS_ZERO && layout == QPROF_LAYOUT_REPORT;
    for (size_t i = 0; i < report->row_count; i++)
        if (is_known(column, report, &report->rows[i]) &&
            (!needs_more || *(const double *)qprof_column_field(column, report, &report->rows[i]) != 0))
            return true;
    return false;
}

/* The events' columns go before the first that concerns the whole run, or last. */
struct selection {
    const struct qprof_column *columns[QPROF_MAX_OWN_COLUMNS];
    size_t count, before_events;
};

static int write_event_names(FILE *out, const struct qprof_report *report)
{
    int status = 0;

    for (size_t i = 0; i < report->event_count && status == 0; i++) {
        fputs_unlocked(qprof_column_named(report->event_names[i]) ? ",event:" : ",", out);
        status = qprof_write_text_cell(out, report->event_names[i]);
    }
    return status;
}

static int write_header(FILE *out, const struct qprof_report *report, const struct selection *selection)
{
    int status = 0;

    for (size_t i = 0; i < selection->count; i++) {
        fprintf(out, "%s%s", i ? "," : "", selection->columns[i]->name);
        if (i + 1 == selection->before_events)
            status = write_event_names(out, report);
    }
    fputs_unlocked("\r\n", out);
    return status;
}

static int write_row(FILE *out, const struct qprof_report *report, const struct qprof_row *row,
                     const struct selection *selection)
{
    int status = 0;

    for (size_t i = 0; i < selection->count && status == 0; i++) {
        const struct qprof_column *column = selection->columns[i];
        if (i > 0)
            putc_unlocked(',', out);
        if (is_known(column, report, row) && (row == report->rows || !(column->traits & QPROF_COLUMN_ONCE)))
            status = write_value(out, column, report, row);
        for (size_t event = 0; i + 1 == selection->before_events && event < report->event_count; event++) {
            putc_unlocked(',', out);
            write_number(out, row->events[event]);
        }
    }
    fputs_unlocked("\r\n", out);
    return status;
}

int qprof_write_csv(FILE *out, const struct qprof_report *report, enum qprof_csv_layout layout)
{
    struct selection selection = {0};

    for (const struct qprof_column *column = qprof_columns; column->name; column++) {
        if (!is_written(column, report, layout))
            continue;
        selection.columns[selection.count++] = column;
        if (!(column->traits & QPROF_COLUMN_OF_RUN) && column->type != QPROF_CELL_VERSION)
            selection.before_events = selection.count;
    }
    int status = write_header(out, report, &selection);
    for (size_t i = 0; i < report->row_count && status == 0; i++)
        status = write_row(out, report, &report->rows[i], &selection);
    return status;
}
