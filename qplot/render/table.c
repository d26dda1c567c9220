#include "qplot/render/table.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "qplot/render/page.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "report/csv.h"
#include "report/sidecar.h"

enum {
    GAP = 2,
    NARROWEST_TEXT = 12,
};

struct cell {
    char *text; /* as people see it; NULL if unknown */
    double value;
};

struct layout {
    struct qplot_column column;
    bool known, is_text;
    size_t width;
};

struct qplot_table {
    FILE *out;
    enum qplot_format format;
    bool html;
    struct layout *layouts;
    size_t column_count, next; /* next: the column of the coming cell */
    struct cell *cells;        /* kept only for people */
    size_t cell_count;
    bool row_started;
};

/* Quicker than fputs() for a few characters. */
static void put(FILE *out, const char *text)
{
    while (*text)
        putc_unlocked(*text++, out);
}

static bool needs_escapes(const char *text)
{
    while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
        text++;
    return *text != '\0';
}

static void write_text(const struct qplot_table *table, const char *text)
{
    int result = 0;

    if (table->format == QPLOT_FORMAT_CSV)
        result = qprof_write_text_cell(table->out, text);
    else if (needs_escapes(text))
        result = qprof_json_write(table->out, qprof_json_text(text), JSON_ENCODE_ANY);
    else
        fprintf(table->out, "\"%s\"", text);
    if (result != 0 && !ferror(table->out))
        qplot_checked(NULL);
}

static const struct qplot_column *next_column(const struct qplot_table *table)
{
    return &table->layouts[table->next].column;
}

/* Returns whether that ended a row. */
static bool advance(struct qplot_table *table)
{
    table->cell_count++;
    table->next = table->next + 1 < table->column_count ? table->next + 1 : 0;
    return table->next == 0;
}

/* `literal` is written where there is no `text`. */
static void stream_cell(struct qplot_table *table, const char *text, const char *literal)
{
    bool json = table->format == QPLOT_FORMAT_JSON;
    const char *key = next_column(table)->key;
    FILE *out = table->out;

    if (json && table->next == 0)
        put(out, table->cell_count ? ",\n  {" : "\n  {");
    if (key) {
        put(out, !table->row_started ? "" : json ? ", " : ",");
        if (json) {
            put(out, "\"");
            put(out, key);
            put(out, "\": ");
        }
        if (text)
            write_text(table, text);
        else
            put(out, json && !*literal ? "null" : literal);
        table->row_started = true;
    }
    if (advance(table)) {
        put(out, json ? "}" : "\n");
        table->row_started = false;
    }
}

static void keep_cell(struct qplot_table *table, char *text, double value)
{
    struct layout *layout = &table->layouts[table->next];

    layout->known |= text != NULL;
    layout->is_text |= text && isnan(value);
    table->cells = qplot_grow(table->cells, table->cell_count, sizeof *table->cells);
    table->cells[table->cell_count] = (struct cell){text, value};
    advance(table);
}

void qplot_table_text(struct qplot_table *table, const char *text)
{
    if (table->format == QPLOT_FORMAT_TABLE)
        keep_cell(table, text ? qplot_printable(text, 0) : NULL, NAN);
    else
        stream_cell(table, text, "");
}

void qplot_table_worded(struct qplot_table *table, const char *words, double value)
{
    if (table->format == QPLOT_FORMAT_TABLE)
        keep_cell(table, isnan(value) ? NULL : qplot_printable(words, 0), value);
    else
        stream_cell(table, NULL, qplot_plain_number(value).text);
}

void qplot_table_marked(struct qplot_table *table, const char *mark, double value)
{
    char words[64];

    *words = '\0';
    if (table->format == QPLOT_FORMAT_TABLE)
        snprintf(words, sizeof words, "%s%s", mark, qplot_quantity(value, next_column(table)->unit).text);
    qplot_table_worded(table, words, value);
}

void qplot_table_number(struct qplot_table *table, double value)
{
    qplot_table_marked(table, "", value);
}

struct qplot_table *qplot_table_begin(FILE *out, enum qplot_format format, const struct qplot_column *columns,
                                      size_t count)
{
    struct qplot_table *table = qplot_allocate(1, sizeof *table);

    *table = (struct qplot_table){.out = out, .format = format, .column_count = count};
    table->layouts = qplot_allocate(count, sizeof *table->layouts);
    for (size_t i = 0; i < count; i++)
        table->layouts[i].column = columns[i];
    for (size_t i = 0; format == QPLOT_FORMAT_CSV && i < count; i++)
        qplot_table_text(table, columns[i].key);
    if (format == QPLOT_FORMAT_JSON)
        fputc('[', out);
    return table;
}

struct qplot_table *qplot_table_begin_html(FILE *out, const struct qplot_column *columns, size_t count)
{
    struct qplot_table *table = qplot_table_begin(out, QPLOT_FORMAT_TABLE, columns, count);

    table->html = true;
    return table;
}

static bool is_shown(const struct layout *layout)
{
    return layout->column.heading && (layout->known || !layout->column.optional);
}

static const char *cell_text(const struct cell *cell)
{
    return cell->text ? cell->text : "-";
}

/* A heading of one line counts as the second. */
static char *heading_line(const struct layout *layout, bool second)
{
    const char *heading = layout->column.heading ? layout->column.heading : "";
    const char *newline = strchr(heading, '\n');

    if (second)
        return qplot_format("%s", newline ? newline + 1 : heading);
    return qplot_format("%.*s", newline ? (int)(newline - heading) : 0, heading);
}

static void widen(struct layout *layout, const char *text)
{
    size_t width = qplot_text_width(text);

    if (width > layout->width)
        layout->width = width < QPLOT_COLUMNS ? width : QPLOT_COLUMNS;
}

/* Narrow the widest text column by one, if the table is too wide and that is possible. */
static bool narrow(struct qplot_table *table)
{
    struct layout *widest = NULL;
    size_t total = 0;

    for (struct layout *layout = table->layouts; layout < table->layouts + table->column_count; layout++) {
        if (!is_shown(layout))
            continue;
        total += layout->width + GAP;
        if (layout->is_text && layout->width > (widest ? widest->width : NARROWEST_TEXT))
            widest = layout;
    }
    if (!widest || total <= QPLOT_COLUMNS + GAP)
        return false;
    widest->width--;
    return true;
}

static void print_row(const struct qplot_table *table, const struct cell *cells)
{
    size_t blanks = 0; /* held back, so that no line ends with them */

    for (size_t i = 0; i < table->column_count; i++) {
        const struct layout *layout = &table->layouts[i];
        if (!is_shown(layout))
            continue;
        char *text = qplot_printable(cell_text(&cells[i]), layout->width);
        size_t width = qplot_text_width(text), padding = layout->width > width ? layout->width - width : 0;
        blanks += layout->is_text ? 0 : padding;
        if (*text) {
            fprintf(table->out, "%*s%s", (int)blanks, "", text);
            blanks = 0;
        }
        blanks += (layout->is_text ? padding : 0) + GAP;
        free(text);
    }
    fputc('\n', table->out);
}

static void print_aligned(struct qplot_table *table)
{
    size_t columns = table->column_count;
    struct cell *headings = qplot_allocate(2 * columns, sizeof *headings);
    bool two_lines = false;

    for (size_t i = 0; i < 2 * columns; i++) {
        struct layout *layout = &table->layouts[i % columns];
        headings[i].text = heading_line(layout, i >= columns);
        widen(layout, headings[i].text);
        two_lines |= i < columns && is_shown(layout) && *headings[i].text;
    }
    for (size_t i = 0; i < table->cell_count; i++)
        widen(&table->layouts[i % columns], cell_text(&table->cells[i]));
    while (narrow(table))
        continue;

    qplot_emphasise(table->out, QPLOT_BOLD);
    if (two_lines)
        print_row(table, headings);
    print_row(table, headings + columns);
    qplot_emphasise(table->out, QPLOT_PLAIN);
    for (size_t i = 0; i + columns <= table->cell_count; i += columns)
        print_row(table, table->cells + i);

    for (size_t i = 0; i < 2 * columns; i++)
        free(headings[i].text);
    free(headings);
}

static void print_html_cell(FILE *out, const struct layout *layout, const struct cell *cell)
{
    if (layout->is_text)
        fputs("<td class=text>", out);
    else
        fprintf(out, "<td data-value=\"%s\">",
                isinf(cell->value) ? "Infinity" : qplot_plain_number(cell->value).text);
    qplot_html_text(out, cell_text(cell));
    fputs("</td>", out);
}

static void print_html(const struct qplot_table *table)
{
    FILE *out = table->out;

    fputs("<div class=wide><table><thead><tr>", out);
    for (size_t i = 0; i < table->column_count; i++) {
        if (is_shown(&table->layouts[i]))
            qplot_html_element(out, table->layouts[i].is_text ? "th tabindex=0 class=text" : "th tabindex=0",
                               table->layouts[i].column.heading);
    }
    fputs("</tr></thead><tbody>\n", out);
    for (size_t i = 0; i < table->cell_count; i++) {
        size_t column = i % table->column_count;
        fputs(column == 0 ? "<tr>" : "", out);
        if (is_shown(&table->layouts[column]))
            print_html_cell(out, &table->layouts[column], &table->cells[i]);
        fputs(column + 1 == table->column_count ? "</tr>\n" : "", out);
    }
    fputs("</tbody></table></div>\n", out);
}

void qplot_table_end(struct qplot_table *table)
{
    if (table->html)
        print_html(table);
    else if (table->format == QPLOT_FORMAT_TABLE)
        print_aligned(table);
    else if (table->format == QPLOT_FORMAT_JSON)
        fputs("\n]\n", table->out);

    for (size_t i = 0; table->cells && i < table->cell_count; i++)
        free(table->cells[i].text);
    free(table->cells);
    free(table->layouts);
    free(table);
}
