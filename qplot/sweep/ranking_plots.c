/* Time against one parameter, or a heat map over two. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "qplot/render/series.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "qplot/sweep/show.h"

enum {
    VALUE_COLUMNS = 14,
    COLOUR_BOX_MARGIN = 120,
};

/* Light for fast and dark for slow, so that the order survives in grey. */
static const char *const palette[] = {"#fff7bc", "#a1dab4", "#41b6c4", "#2c7fb8", "#253494"};

/* Two parameters, of which `y` may be absent. A cell holds the best variant that has its values. */
struct grid {
    const struct qplot_parameter *x, *y;
    size_t columns, rows;
    const struct qplot_variant **cells;
};

/* The parameter with the most values, the earliest among equals, but for `taken`. */
static size_t widest_parameter(const struct qplot_sweep_options *options, size_t taken)
{
    size_t widest = SIZE_MAX;
    for (size_t i = 0; i < options->parameter_count; i++)
        if (i != taken &&
            options->parameters[i].count > (widest == SIZE_MAX ? 1 : options->parameters[widest].count))
            widest = i;
    return widest;
}

static size_t index_of(const struct qplot_parameter *parameter, const char *value)
{
    size_t index = 0;
    while (strcmp(parameter->values[index], value) != 0)
        index++;
    return index;
}

static struct grid grid_of(const struct qplot_sweep *sweep, size_t x, size_t y)
{
    const struct qplot_parameter *parameters = sweep->options->parameters;
    struct grid grid = {&parameters[x], y == SIZE_MAX ? NULL : &parameters[y],
                        .columns = parameters[x].count};
    grid.rows = grid.y ? grid.y->count : 1;
    grid.cells = qplot_allocate(grid.columns * grid.rows, sizeof(struct qplot_variant *));
    for (size_t rank = sweep->count; rank-- > 0;) {
        const struct qplot_setting *settings = sweep->variants[rank]->settings;
        size_t row = grid.y ? index_of(grid.y, settings[y].value) : 0;
        grid.cells[row * grid.columns + index_of(grid.x, settings[x].value)] = sweep->variants[rank];
    }
    return grid;
}

/* Values are text, which gnuplot would take for formats if they were tic labels. */
static void write_values(const struct qplot_chart *chart, const struct qplot_parameter *parameter,
                         bool across)
{
    double room = qplot_chart_line_height(chart);
    double step =
        (across ? chart->high.x - chart->low.x : chart->high.y - chart->low.y) / (double)parameter->count;
    char **texts = qplot_allocate(parameter->count, sizeof *texts);
    for (size_t i = 0; i < parameter->count; i++) {
        texts[i] = qplot_printable(parameter->values[i], VALUE_COLUMNS);
        room = across ? fmax(room, qplot_chart_text_width(chart, texts[i]) + 8) : room;
    }
    fprintf(chart->drawing->script, "set %ctics (\"\" 0 1) scale 0\n", across ? 'x' : 'y');
    for (size_t i = 0; i < parameter->count; i++) {
        double along = ((double)i + 0.5) * step;
        struct qplot_pixel spot = across ? (struct qplot_pixel){chart->low.x + along, chart->low.y - 14}
                                         : (struct qplot_pixel){chart->low.x - 8, chart->low.y + along};
        if (i % (size_t)ceil(room / step) == 0)
            qplot_chart_text(chart, spot, texts[i], across ? "center" : "right");
        free(texts[i]);
    }
    free(texts);
}

static void add_hover(struct qplot_chart *chart, double x, double y, const struct qplot_variant *variant)
{
    char *text = qplot_format("%s\n%s", variant->label,
                              variant->status ? qplot_variant_status_name(variant->status)
                                              : QPLOT_DURATION(variant->seconds));
    qplot_chart_hover(chart, x, y, text);
    free(text);
}

static struct qplot_axis axis_of(const struct qplot_parameter *parameter)
{
    return (struct qplot_axis){parameter->name, .low = -0.5, .high = (double)parameter->count - 0.5};
}

static void draw_times(const struct qplot_sweep *sweep, const struct grid *grid,
                       struct qplot_gallery *gallery, const char *caption)
{
    struct qplot_drawing *drawing =
        qplot_gallery_add(gallery, "times", "Time of each variant", QPLOT_CHART_WIDTH, QPLOT_CHART_HEIGHT);
    struct qplot_chart chart = {
        .caption = caption, .x = axis_of(grid->x), .y = {"seconds", .low = 0, .high = 0}};
    struct qplot_plot plot;
    for (size_t rank = 0; rank < sweep->good; rank++)
        qplot_axis_hold(&chart.y, sweep->variants[rank]->median);
    qplot_axis_pad(&chart.y, 0, 0.08);
    qplot_chart_begin(&chart, drawing);
    qplot_plot_begin(&plot, &chart);
    write_values(&chart, grid->x, true);

    fputs("# position, best time, median time, whether it is the best variant\n$times << END\n",
          drawing->script);
    for (size_t i = 0; i < grid->columns; i++)
        if (grid->cells[i] && grid->cells[i]->status == QPLOT_VARIANT_OK)
            fprintf(drawing->script, "%zu %.6g %.6g %d\n", i, grid->cells[i]->seconds, grid->cells[i]->median,
                    grid->cells[i] == sweep->variants[0]);
    fputs("END\nset boxwidth 0.7\nset style fill solid noborder\n", drawing->script);
    for (size_t i = 0; i < grid->columns; i++) {
        const struct qplot_variant *variant = grid->cells[i];
        if (variant)
            add_hover(&chart, (double)i, variant->status ? 0 : variant->seconds, variant);
        if (variant && variant->status)
            qplot_chart_text(&chart, qplot_chart_spot(&chart, (double)i, chart.y.high / 50),
                             qplot_variant_status_name(variant->status), "left rotate");
    }
    qplot_plot_add(&plot, "$times using 1:2 with boxes linecolor rgb \"%s\" title \"best run\"",
                   qplot_style(0)->colour);
    qplot_plot_add(
        &plot, "$times using 1:($4 == 1 ? $2 : NaN) with boxes linecolor rgb \"%s\" title \"best variant\"",
        qplot_style(2)->colour);
    qplot_plot_add(&plot,
                   "$times using 1:3 with points pointtype 1 pointsize dot linecolor black title \"median\"");
    qplot_plot_end(&plot);
}

static void write_cell_text(struct qplot_chart *chart, const struct grid *grid, size_t cell, double best,
                            double worst)
{
    const struct qplot_variant *variant = grid->cells[cell];
    size_t row = cell / grid->columns;
    double x = (double)(cell % grid->columns), y = (double)row;
    struct qplot_quantity time = qplot_quantity(variant->seconds, QPLOT_SECONDS);
    const char *text = variant->status ? qplot_variant_status_name(variant->status) : time.text;
    bool dark = variant->seconds > best * pow(worst / best, 0.6);
    bool fits =
        qplot_chart_text_width(chart, text) < (chart->high.x - chart->low.x) / (double)grid->columns &&
        qplot_chart_line_height(chart) < (chart->high.y - chart->low.y) / (double)grid->rows;
    add_hover(chart, x, y, variant);
    if (fits || variant->status)
        qplot_chart_text(chart, qplot_chart_spot(chart, x, y), fits ? text : "x",
                         dark ? "center textcolor rgb \"white\"" : "center");
}

static void write_palette(FILE *script, double most)
{
    fputs("set palette defined (", script);
    for (size_t i = 0; i < QPROF_COUNT_OF(palette); i++)
        fprintf(script, "%s%zu \"%s\"", i ? ", " : "", i, palette[i]);
    fprintf(script, ")\nset logscale cb\nset cbrange [1:%.4g]\nset cbtics (1", most);
    for (int step = 1; step <= 4; step++)
        fprintf(script, ", \"%.3g\" %.4g", pow(most, step / 4.0), pow(most, step / 4.0));
    fputs(")\nset cblabel \"time over the best variant's\"\nunset grid\n", script);
}

static void draw_heat_map(const struct qplot_sweep *sweep, const struct grid *grid,
                          struct qplot_gallery *gallery, const char *caption)
{
    struct qplot_drawing *drawing = qplot_gallery_add(gallery, "heat-map", "Best time at each pair of values",
                                                      QPLOT_CHART_WIDTH, QPLOT_CHART_HEIGHT);
    struct qplot_chart chart = {
        .caption = caption, .x = axis_of(grid->x), .y = axis_of(grid->y), .right_margin = COLOUR_BOX_MARGIN};
    struct qplot_plot plot;
    size_t cell_count = grid->columns * grid->rows;
    double best = sweep->variants[0]->seconds, worst = 1.1 * best;
    for (size_t i = 0; i < cell_count; i++)
        worst = grid->cells[i] ? fmax(worst, grid->cells[i]->seconds) : worst;
    for (size_t i = 0; i < grid->rows; i++)
        chart.left_margin =
            fmax(chart.left_margin, 60 + 8 * fmin((double)strlen(grid->y->values[i]), VALUE_COLUMNS));
    qplot_chart_begin(&chart, drawing);
    qplot_plot_begin(&plot, &chart);
    write_values(&chart, grid->x, true);
    write_values(&chart, grid->y, false);
    fprintf(drawing->script, "set ylabel offset screen %.4f,0\n", (40 - chart.left_margin) / drawing->width);
    write_palette(drawing->script, worst / best);

    fputs("# column, row, time over the best variant's\n$cells << END\n", drawing->script);
    for (size_t i = 0; i < cell_count; i++)
        if (grid->cells[i] && grid->cells[i]->status == QPLOT_VARIANT_OK)
            fprintf(drawing->script, "%zu %zu %.6g\n", i % grid->columns, i / grid->columns,
                    grid->cells[i]->seconds / best);
    fputs("END\n", drawing->script);
    for (size_t i = 0; i < cell_count; i++)
        if (grid->cells[i])
            write_cell_text(&chart, grid, i, best, worst);
    if (!qplot_chart_in_terminal(&chart))
        qplot_plot_add(&plot, "$cells using 1:2:(0.5):(0.5):3 with boxxyerror fillstyle solid noborder "
                              "linecolor palette notitle");
    qplot_plot_add(
        &plot,
        "$cells using 1:($3 == 1 ? $2 : NaN):(0.48):(0.48) with boxxyerror fillstyle empty linewidth 3 "
        "linecolor rgb \"%s\" title \"best variant\"",
        qplot_style(4)->colour);
    qplot_plot_end(&plot);
}

void qplot_ranking_draw(const struct qplot_sweep *sweep, struct qplot_gallery *gallery, const char *caption)
{
    size_t x = widest_parameter(sweep->options, SIZE_MAX);
    if (x == SIZE_MAX || sweep->good == 0 || !(sweep->variants[0]->seconds > 0) ||
        sweep->variants[0]->disturbed)
        return;
    struct grid grid = grid_of(sweep, x, widest_parameter(sweep->options, x));
    (grid.y ? draw_heat_map : draw_times)(sweep, &grid, gallery, caption);
    free(grid.cells);
}
