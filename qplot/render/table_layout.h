/* What a table holds, for the code that prints it. */
#pragma once

#include "qplot/render/table.h"

struct qplot_cell {
    char *text; /* as people see it; NULL if unknown */
    double value;
};

struct qplot_layout {
    struct qplot_column column;
    bool known, is_text, spare;
    bool deferred; /* not in the part being printed */
    size_t width;
};

struct qplot_table {
    FILE *out;
    enum qplot_format format;
    bool html;
    struct qplot_layout *layouts;
    size_t column_count, next; /* next: the column of the coming cell */
    struct qplot_cell *cells;  /* kept only for people */
    size_t cell_count;
    bool row_started;
    size_t screen; /* its width */
};

static inline bool qplot_is_shown(const struct qplot_layout *layout)
{
    return layout->column.heading && !layout->deferred && (layout->known || !layout->column.optional);
}

static inline const char *qplot_cell_text(const struct qplot_cell *cell)
{
    return cell->text ? cell->text : "-";
}

/* One column's texts, as qplot_shorten_names() gives them. */
char **qplot_shorten_column(const struct qplot_table *table, size_t column, size_t width);

/* Print the kept cells in aligned columns. */
void qplot_print_aligned(struct qplot_table *table);
