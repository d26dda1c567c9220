/* The tables whose rows are not regions. */
#include <math.h>

#include "base/array.h"
#include "qplot/present/columns.h"

struct qplot_table *qplot_begin_section(FILE *out, const struct qplot_column *columns, size_t count,
                                        bool html)
{
    fputc('\n', out);
    return html ? qplot_table_begin_html(out, columns, count)
                : qplot_table_begin(out, QPLOT_FORMAT_TABLE, columns, count);
}

/* `quantity` is a level, or QPROF_LEVEL_COUNT for flops. Returns whether there is more than one figure. */
static bool rival_figures(const struct qprof_row *row, int quantity, double figures[3])
{
    bool flops = quantity == QPROF_LEVEL_COUNT;
    enum qprof_source source = flops ? row->flops_source : row->bytes_source[quantity];
    double reported = row->figure[flops ? QPROF_FLOPS : QPROF_L1_BYTES + quantity];

    figures[0] = source == QPROF_SOURCE_COUNTERS
                     ? reported
                     : row->figure[flops ? QPROF_COUNTED_FLOPS : QPROF_COUNTED_L1_BYTES + quantity];
    figures[1] = source == QPROF_SOURCE_TRACE
                     ? reported
                     : row->figure[flops ? QPROF_MODELLED_FLOPS : QPROF_MODELLED_L1_BYTES + quantity];
    figures[2] = flops                   ? row->figure[QPROF_DECLARED_FLOPS]
                 : quantity == QPROF_RAM ? row->figure[QPROF_DECLARED_RAM_BYTES]
                                         : NAN;
    return !isnan(figures[0]) + !isnan(figures[1]) + !isnan(figures[2]) > 1;
}

static void add_rivals(struct qplot_table *table, const struct qprof_row *row, int quantity,
                       const double figures[3])
{
    static const char *const names[] = {"L1 bytes", "L2 bytes", "L3 bytes", "L4 bytes", "RAM bytes", "flops"};

    qplot_table_text(table, row->region);
    qplot_table_text(table, names[quantity]);
    for (int i = 0; i < 3; i++) {
        bool bytes = quantity < QPROF_LEVEL_COUNT;
        qplot_table_worded(table, qplot_quantity(figures[i], bytes ? QPLOT_BYTES : QPLOT_NUMBER).text,
                           figures[i]);
    }
    qplot_table_number(table, figures[0] / figures[1]);
    qplot_table_number(table,
                       figures[2] > 0 ? (isnan(figures[0]) ? figures[1] : figures[0]) / figures[2] : NAN);
}

void qplot_print_sources(FILE *out, const struct qplot_selection *selection, bool html)
{
    static const struct qplot_column columns[] = {
        {.heading = "region"},
        {.heading = "quantity"},
        {.heading = "counted", .optional = true},
        {.heading = "traced or\nmodelled", .optional = true},
        {.heading = "declared", .optional = true},
        {.heading = "counted /\nmodelled", .unit = QPLOT_FACTOR, .optional = true},
        {.heading = "measured /\ndeclared", .unit = QPLOT_FACTOR, .optional = true},
    };
    struct qplot_table *table = NULL;

    for (size_t i = 0; i < selection->count; i++) {
        for (int quantity = 0; quantity <= QPROF_LEVEL_COUNT; quantity++) {
            double figures[3];
            if (!rival_figures(selection->codelets[i]->row, quantity, figures))
                continue;
            table = table ? table : qplot_begin_section(out, columns, QPROF_COUNT_OF(columns), html);
            add_rivals(table, selection->codelets[i]->row, quantity, figures);
        }
    }
    if (table)
        qplot_table_end(table);
}

void qplot_print_events(FILE *out, const struct qplot_selection *selection, bool html)
{
    static const struct qplot_column columns[] = {
        {.heading = "region"}, {.heading = "event"}, {.heading = "count", .unit = QPLOT_COUNT}};
    const struct qprof_report *report = selection->analysis->report;
    struct qplot_table *table = NULL;

    for (size_t i = 0; i < selection->count; i++) {
        const struct qprof_row *row = selection->codelets[i]->row;
        for (size_t event = 0; event < report->event_count; event++) {
            if (isnan(row->events[event]))
                continue;
            table = table ? table : qplot_begin_section(out, columns, QPROF_COUNT_OF(columns), html);
            qplot_table_text(table, row->region);
            qplot_table_text(table, report->event_names[event]);
            qplot_table_number(table, row->events[event]);
        }
    }
    if (table)
        qplot_table_end(table);
}

void qplot_print_levels(FILE *out, const struct qplot_codelet *codelet, bool html)
{
    static const struct qplot_column columns[] = {
        {.heading = "level"},
        {.heading = "bytes", .unit = QPLOT_BYTES},
        {.heading = "B/cycle", .optional = true},
        {.heading = "GB/s", .optional = true},
        {.heading = "ceiling", .optional = true},
        {.heading = "saturation", .unit = QPLOT_PERCENT, .optional = true},
        {.heading = "flop/B", .optional = true},
        {.heading = "B/flop", .optional = true},
        {.heading = "source", .optional = true},
    };
    struct qplot_table *table = NULL;

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        const struct qplot_traffic *traffic = &codelet->level[level];
        const char *source = qprof_source_name(codelet->row->bytes_source[level]);
        const double cells[] = {qplot_shown_amount(codelet, traffic->bytes),
                                traffic->bytes_per_cycle,
                                traffic->rate,
                                codelet->roofs.value[QPROF_BANDWIDTH + level],
                                traffic->saturation,
                                traffic->intensity,
                                1 / traffic->intensity};
        if (isnan(traffic->bytes))
            continue;
        table = table ? table : qplot_begin_section(out, columns, QPROF_COUNT_OF(columns), html);
        qplot_table_text(table, qprof_level_name(level));
        for (size_t i = 0; i < QPROF_COUNT_OF(cells); i++)
            qplot_table_number(table, cells[i]);
        qplot_table_text(table, *source ? source : NULL);
    }
    if (table)
        qplot_table_end(table);
}
