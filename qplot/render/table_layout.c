#include "qplot/render/table_layout.h"

#include <stdlib.h>
#include <string.h>

#include "qplot/render/text.h"
#include "qplot/support/memory.h"

enum {
    GAP = 2,
    NARROWEST_TEXT = 12,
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
        layout->width = width < QPLOT_COLUMNS ? width : QPLOT_COLUMNS;
}

/* Narrow the widest text column by one, if the table is too wide and that is possible. */
static bool narrow(struct qplot_table *table)
{
    struct qplot_layout *widest = NULL;
    size_t total = 0;

    for (struct qplot_layout *layout = table->layouts; layout < table->layouts + table->column_count;
         layout++) {
        if (!qplot_is_shown(layout))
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
        size_t least = layout->is_text && layout->width > NARROWEST_TEXT ? NARROWEST_TEXT : layout->width;
        total += least + GAP;
        if (named && taken++ > 0 && total > QPLOT_COLUMNS + GAP) {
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

    while (narrow(table))
        continue;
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
    for (size_t first = 0; first < columns;) {
        fputs(first ? "\n" : "", table->out);
        first = choose_part(table, first);
        print_part(table, headings);
    }
    for (size_t i = 0; i < 2 * columns; i++)
        free(headings[i].text);
    free(headings);
}
