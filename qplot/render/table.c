#include "qplot/render/table.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "qplot/render/names.h"
#include "qplot/render/page.h"
#include "qplot/render/table_layout.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "report/csv.h"
#include "report/sidecar.h"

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
    struct qplot_layout *layout = &table->layouts[table->next];

    layout->known |= text != NULL;
    layout->is_text |= text && isnan(value);
    table->cells = qplot_grow(table->cells, table->cell_count, sizeof *table->cells);
    table->cells[table->cell_count] = (struct qplot_cell){text, value};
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

void qplot_table_spare(struct qplot_table *table, const char *key)
{
    for (size_t i = 0; i < table->column_count; i++)
        table->layouts[i].spare |=
            table->layouts[i].column.key && strcmp(table->layouts[i].column.key, key) == 0;
}

/* `name` is the cell's text as shortened. */
static void print_html_cell(FILE *out, const struct qplot_layout *layout, const struct qplot_cell *cell,
                            const char *name)
{
    if (!layout->is_text) {
        fprintf(out, "<td data-value=\"%s\">",
                isinf(cell->value) ? "Infinity" : qplot_plain_number(cell->value).text);
    } else if (name && strcmp(name, cell->text) != 0) {
        fputs("<td class=text title=\"", out);
        qplot_html_text(out, cell->text);
        fputs("\">", out);
    } else {
        fputs("<td class=text>", out);
    }
    qplot_html_text(out, name ? name : qplot_cell_text(cell));
    fputs("</td>", out);
}

static void print_html(const struct qplot_table *table)
{
    const char *first = table->layouts[0].column.heading;
    bool ranked = first && strcmp(first, "#") == 0;
    size_t columns = table->column_count, rows = table->cell_count / columns;
    char ***names = qplot_allocate(columns, sizeof *names);
    FILE *out = table->out;

    fprintf(out, "<div class=wide><table%s><thead><tr>", ranked ? " class=ranked" : "");
    for (size_t i = 0; i < columns; i++) {
        const struct qplot_layout *layout = &table->layouts[i];
        if (qplot_is_shown(layout))
            qplot_html_element(out, layout->is_text ? "th tabindex=0 class=text" : "th tabindex=0",
                               layout->column.heading);
        names[i] = layout->is_text ? qplot_shorten_column(table, i, QPLOT_PAGE_TEXT_COLUMNS) : NULL;
    }
    fputs("</tr></thead><tbody>\n", out);
    for (size_t row = 0; row < rows; row++) {
        const struct qplot_cell *cells = &table->cells[row * columns];
        if (ranked)
            fprintf(out, "<tr data-row=%.0f>", cells[0].value);
        else
            fputs("<tr>", out);
        for (size_t i = 0; i < columns; i++) {
            if (qplot_is_shown(&table->layouts[i]))
                print_html_cell(out, &table->layouts[i], &cells[i], names[i] ? names[i][row] : NULL);
        }
        fputs("</tr>\n", out);
    }
    fputs("</tbody></table></div>\n", out);
    for (size_t i = 0; i < columns; i++)
        qplot_free_names(names[i], names[i] ? rows : 0);
    free(names);
}

void qplot_table_end(struct qplot_table *table)
{
    if (table->html)
        print_html(table);
    else if (table->format == QPLOT_FORMAT_TABLE)
        qplot_print_aligned(table);
    else if (table->format == QPLOT_FORMAT_JSON)
        fputs("\n]\n", table->out);

    for (size_t i = 0; table->cells && i < table->cell_count; i++)
        free(table->cells[i].text);
    free(table->cells);
    free(table->layouts);
    free(table);
}
