#include "qplot/render/table_layout.h"

#include <stdlib.h>
#include <string.h>

#include "qplot/render/names.h"
#include "qplot/support/memory.h"

enum {
    GAP = 2,
    NARROWEST_TEXT = 12,
    READABLE_NAME = 30,
};

/* A heading of one line counts as the second. */
static char *heading_line(const struct qplot_layout *layout, bool second)
{
    const char *heading = layout->column.heading ? layout->column.heading : "";
    const char *newline = strchr(heading, '\n');

    if (second)
        return qplot_format("%s", newline ? newline + 1 : heading);
    return qplot_format("%.*s", newline ? (int)(newline - heading) : 0, heading);
}

static void widen(struct qplot_layout *layout, const char *text)
{
    size_t width = qplot_text_width(text);

    if (width > layout->width)
        layout->width = width;
}

/* The width of the columns that are shown, if none of text is wider than `most`. */
static size_t total_width(const struct qplot_table *table, size_t most)
{
    size_t total = 0;

    for (size_t i = 0; i < table->column_count; i++) {
        const struct qplot_layout *layout = &table->layouts[i];
        if (qplot_is_shown(layout))
            total += (layout->is_text && layout->width > most ? most : layout->width) + GAP;
    }
    return total - GAP;
}

static void drop_spare_columns(struct qplot_table *table)
{
    for (size_t i = table->column_count; i-- > 0 && total_width(table, READABLE_NAME) > table->screen;)
        if (table->layouts[i].spare)
            table->layouts[i].column.heading = NULL;
}

char **qplot_shorten_column(const struct qplot_table *table, size_t column, size_t width)
{
    size_t count = table->cell_count / table->column_count;
    const char **texts = qplot_allocate(count, sizeof *texts);

    for (size_t row = 0; row < count; row++)
        texts[row] = table->cells[row * table->column_count + column].text;
    char **names = qplot_shorten_names(texts, count, width);
    free(texts);
    return names;
}

static void shorten_column(struct qplot_table *table, size_t column, size_t width)
{
    char **names = qplot_shorten_column(table, column, width);

    for (size_t row = 0; row < table->cell_count / table->column_count; row++) {
        struct qplot_cell *cell = &table->cells[row * table->column_count + column];
        free(cell->text);
        cell->text = names[row];
    }
    table->layouts[column].width = width;
    free(names);
}

static void narrow_texts(struct qplot_table *table)
{
    size_t most = table->screen;

    while (most > NARROWEST_TEXT && total_width(table, most) > table->screen)
        most--;
    for (size_t i = 0; i < table->column_count; i++)
        if (qplot_is_shown(&table->layouts[i]) && table->layouts[i].is_text && table->layouts[i].width > most)
            shorten_column(table, i, most);
}

static void print_row(const struct qplot_table *table, const struct qplot_cell *cells)
{
    size_t blanks = 0; /* held back, so that no line ends with them */

    for (size_t i = 0; i < table->column_count; i++) {
        const struct qplot_layout *layout = &table->layouts[i];
        if (!qplot_is_shown(layout))
            continue;
        char *text = qplot_printable(qplot_cell_text(&cells[i]), layout->width);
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

/* Choose the columns from `first` on that fit beside the rows' names, and return the one after them. */
static size_t choose_part(struct qplot_table *table, size_t first)
{
    size_t total = 0, next = table->column_count, taken = 0;
    bool named = false; /* the columns up to the first of text name the rows, and are in every part */

    for (size_t i = 0; i < table->column_count; i++) {
        struct qplot_layout *layout = &table->layouts[i];
        layout->deferred = named && (i < first || i > next);
        if (!qplot_is_shown(layout))
            continue;
        size_t least = named ? NARROWEST_TEXT : table->screen / 4;
        total += (layout->is_text && layout->width > least ? least : layout->width) + GAP;
        if (named && taken++ > 0 && total > table->screen + GAP) {
            layout->deferred = true;
            next = i;
        }
        named |= layout->is_text;
    }
    return next;
}

static void print_part(struct qplot_table *table, const struct qplot_cell *headings)
{
    size_t columns = table->column_count;
    bool two_lines = false;

    narrow_texts(table);
    for (size_t i = 0; i < columns; i++)
        two_lines |= qplot_is_shown(&table->layouts[i]) && *headings[i].text;
    qplot_emphasise(table->out, QPLOT_BOLD);
    if (two_lines)
        print_row(table, headings);
    print_row(table, headings + columns);
    qplot_emphasise(table->out, QPLOT_PLAIN);
    for (size_t i = 0; i + columns <= table->cell_count; i += columns)
        print_row(table, table->cells + i);
}

void qplot_print_aligned(struct qplot_table *table)
{
    size_t columns = table->column_count;
    struct qplot_cell *headings = qplot_allocate(2 * columns, sizeof *headings);

    for (size_t i = 0; i < columns; i++) {
        headings[i].text = heading_line(&table->layouts[i], false);
        headings[columns + i].text = heading_line(&table->layouts[i], true);
        widen(&table->layouts[i], headings[i].text);
        widen(&table->layouts[i], headings[columns + i].text);
        for (size_t cell = i; cell < table->cell_count; cell += columns)
            widen(&table->layouts[i], qplot_cell_text(&table->cells[cell]));
    }
    table->screen = qplot_screen_columns(table->out);
    drop_spare_columns(table);
    for (size_t first = 0; first < columns;) {
        fputs(first ? "\n" : "", table->out);
        first = choose_part(table, first);
        print_part(table, headings);
    }
    for (size_t i = 0; i < 2 * columns; i++)
        free(headings[i].text);
    free(headings);
}
