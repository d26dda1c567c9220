/* The QPlot chart: each region's traffic at its limiting level against its flop rate. */
#include <math.h>
#include <stdlib.h>

#include "qplot/render/describe.h"
#include "qplot/render/plots.h"
#include "qplot/render/series.h"
#include "qplot/support/memory.h"

enum {
    RAY_POWERS = 40 /* rays are powers of two, up to this one either way */
};

/* A region with no time is shown at the rates that its roof allows. */
static bool mark_of(const struct qplot_codelet *codelet, bool upper_bounds, struct qplot_mark *mark,
                    enum qprof_level *level)
{
    enum qplot_bound colour = codelet->bound == QPLOT_BOUND_UNKNOWN ? codelet->traffic_level : codelet->bound;
    enum qplot_bound shown = colour == QPLOT_BOUND_COMPUTE ? codelet->traffic_level : colour;
    double seconds = upper_bounds ? codelet->roof_seconds : codelet->seconds;
    bool moves_nothing = shown == QPLOT_BOUND_UNKNOWN;

    *level = moves_nothing ? QPROF_LEVEL_COUNT : (enum qprof_level)shown;
    *mark = (struct qplot_mark){codelet->flops / seconds / 1e9,
                                moves_nothing ? 0 : codelet->level[shown].bytes / seconds / 1e9,
                                codelet->row->region, colour,
                                codelet->tentative || (!moves_nothing && codelet->level[shown].estimated)};
    return colour != QPLOT_BOUND_UNKNOWN && isfinite(mark->x) && isfinite(mark->y);
}

/* Where a ray leaves the chart. */
static struct qplot_spot ray_end(const struct qplot_chart *chart, double bytes_per_flop)
{
    double x = fmin(chart->x.high, chart->y.high / bytes_per_flop);

    return qplot_chart_spot(chart, x, x * bytes_per_flop);
}

static bool is_distinct(const struct qplot_chart *chart, double bytes_per_flop)
{
    double slope = bytes_per_flop * chart->x.high / chart->y.high;

    return slope > 1.0 / 12 && slope < 9;
}

static void plot_rays(struct qplot_plot *plot)
{
    for (int power = -RAY_POWERS; power <= RAY_POWERS; power++) {
        if (!is_distinct(plot->chart, exp2(power)))
            continue;
        qplot_plot_add(plot,
                       "%.10g * x with lines linetype %d linewidth 0.8 linecolor rgb \"#bbbbbb\" notitle",
                       exp2(power), qplot_chart_light_line(plot->chart));
        qplot_chart_reserve_line(plot->chart, plot->chart->low, ray_end(plot->chart, exp2(power)));
    }
}

static void label_rays(struct qplot_chart *chart)
{
    for (int power = -RAY_POWERS; power <= RAY_POWERS; power++) {
        if (!is_distinct(chart, exp2(power)))
            continue;
        char *text = qplot_format("%s%.0f B/flop", power < 0 ? "1/" : "", exp2(abs(power)));
        qplot_chart_label_line(chart, ray_end(chart, exp2(power)), chart->low, text, "#666666");
        free(text);
    }
}

static void draw(struct qplot_chart *chart, const struct qplot_mark *marks,
                 const struct qplot_codelet **codelets, size_t count)
{
    struct qplot_plot plot;

    fputs("set samples 2\nset clip two\nunset grid\n", chart->drawing->script);
    qplot_plot_begin(&plot, chart);
    plot_rays(&plot);
    qplot_plot_marks(&plot, marks, count);
    label_rays(chart);
    for (size_t i = 0; i < count && i < (chart->crowded ? QPLOT_CROWD_LABELS : QPLOT_CROWD); i++) {
        char *name = qplot_short_name(codelets[i]);
        qplot_chart_label(chart, marks[i].x, marks[i].y, name);
        free(name);
    }
    qplot_plot_end(&plot);
}

void qplot_draw_qplot(struct qplot_gallery *gallery, const struct qplot_selection *selection,
                      const char *caption)
{
    bool upper_bounds = !selection->analysis->has_rates, has_roofs = selection->analysis->has_roofs;
    struct qplot_mark *marks = qplot_allocate(selection->count, sizeof *marks);
    const struct qplot_codelet **codelets = qplot_allocate(selection->count, sizeof(struct qplot_codelet *));
    enum qprof_level *levels = qplot_allocate(selection->count, sizeof *levels);
    struct qplot_chart chart = {
        .caption = caption,
        .x.label = upper_bounds ? "GFLOP/s (upper bound)" : "GFLOP/s",
        .y.label = !has_roofs     ? "GB/s at the level with most traffic"
                   : upper_bounds ? "GB/s at the bounding level (upper bound)"
                                  : "GB/s at the bounding level",
    };
    size_t count = 0;

    for (size_t i = 0; i < selection->count; i++) {
        if (mark_of(selection->codelets[i], upper_bounds, &marks[count], &levels[count])) {
            qplot_axis_hold(&chart.x, marks[count].x);
            qplot_axis_hold(&chart.y, marks[count].y);
            codelets[count++] = selection->codelets[i];
        }
    }
    if (count > 0) {
        qplot_axis_pad(&chart.x, 0, 0.22);
        qplot_axis_pad(&chart.y, 0, 0.22);
        chart.crowded = count > QPLOT_CROWD;
        qplot_chart_begin(&chart,
                          qplot_gallery_add(gallery, "qplot",
                                            has_roofs ? "QPlot, coloured by bound"
                                                      : "QPlot, coloured by the level with most traffic",
                                            QPLOT_CHART_WIDTH, QPLOT_CHART_HEIGHT));
        for (size_t i = count; i-- > 0;) {
            char *hover = qplot_hover_text(codelets[i], levels[i]);
            qplot_chart_hover(&chart, marks[i].x, marks[i].y, hover);
            free(hover);
        }
        draw(&chart, marks, codelets, count);
    }
    free(levels);
    free(codelets);
    free(marks);
}
