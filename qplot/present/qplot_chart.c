/* The QPlot chart: each region's traffic at its limiting level against its flop rate. */
#include <math.h>
#include <stdlib.h>

#include "qplot/present/describe.h"
#include "qplot/present/outputs.h"
#include "qplot/render/series.h"
#include "qplot/support/memory.h"

enum {
    RAY_POWERS = 40 /* either way */
};

static const double least_share = 0.001; /* of the run; in a crowd, less would only stretch the axes */

/* The powers of ten by which bytes per flop differ across logarithmic axes. */
static double decades(const struct qplot_chart *chart)
{
    return log10(chart->x.high / chart->x.low * chart->y.high / chart->y.low);
}

/* Rays are powers of two, or of ten where those would grow too long to read. */
static int ray_base(const struct qplot_chart *chart)
{
    return chart->x.logarithmic && decades(chart) > 4 ? 10 : 2;
}

static double ray(const struct qplot_chart *chart, int power)
{
    return pow(ray_base(chart), power);
}

/* A region with no time is shown at the rates that its roof allows. */
static bool mark_of(const struct qplot_codelet *codelet, bool upper_bounds, struct qplot_mark *mark,
                    enum qprof_level *level)
{
    enum qplot_bound colour = codelet->bound == QPLOT_BOUND_UNKNOWN ? codelet->traffic_level : codelet->bound;
    enum qplot_bound shown = colour == QPLOT_BOUND_COMPUTE ? codelet->traffic_level : colour;
    double seconds = upper_bounds ? codelet->roof_seconds : codelet->seconds;
    bool moves_nothing = shown == QPLOT_BOUND_UNKNOWN;

    *level = shown < QPLOT_BOUND_COMPUTE ? (enum qprof_level)shown : QPROF_LEVEL_COUNT;
    const struct qplot_traffic *traffic =
        *level < QPROF_LEVEL_COUNT ? &codelet->level[*level] : &codelet->link;
    *mark = (struct qplot_mark){(codelet->flopless ? 0 : codelet->flops) / seconds / 1e9,
                                moves_nothing ? 0 : traffic->bytes / seconds / 1e9,
                                codelet->row->region,
                                colour,
                                codelet->tentative || (!moves_nothing && traffic->estimated),
                                false};
    return colour != QPLOT_BOUND_UNKNOWN && isfinite(mark->x) && isfinite(mark->y);
}

/* The part of a ray that the axes hold, from its far end. */
static void ray_ends(const struct qplot_chart *chart, double bytes_per_flop, double x[2],
                     struct qplot_pixel spots[2])
{
    x[0] = fmin(chart->x.high, chart->y.high / bytes_per_flop);
    x[1] = fmax(chart->x.low, chart->y.low / bytes_per_flop);
    for (int end = 0; end < 2; end++)
        spots[end] = qplot_chart_spot(chart, x[end], x[end] * bytes_per_flop);
}

/* On linear axes rays crowd together near each axis; on logarithmic ones they are parallel. */
static bool has_ray(const struct qplot_chart *chart, int power)
{
    double slope = ray(chart, power) * chart->x.high / chart->y.high, x[2];
    struct qplot_pixel ends[2];

    if (!chart->x.logarithmic)
        return slope > 1.0 / 12 && slope < 9;
    ray_ends(chart, ray(chart, power), x, ends);
    int step = 1 + (int)(decades(chart) / log10(ray_base(chart)) / 10);
    return power % step == 0 && ends[0].x - ends[1].x > 90;
}

static void plot_rays(struct qplot_plot *plot)
{
    FILE *script = plot->chart->drawing->script;
    struct qplot_pixel ends[2];
    double x[2];

    fputs("$rays << END\n", script);
    for (int power = -RAY_POWERS; power <= RAY_POWERS; power++) {
        if (!has_ray(plot->chart, power))
            continue;
        double slope = ray(plot->chart, power);
        ray_ends(plot->chart, slope, x, ends);
        fprintf(script, "%.5g %.5g\n%.5g %.5g\n\n", x[0], x[0] * slope, x[1], x[1] * slope);
        qplot_chart_reserve_line(plot->chart, ends[1], ends[0]);
    }
    fprintf(script, "%.5g %.5g\nEND\n", plot->chart->x.low,
            plot->chart->y.low); /* so that the block is never empty */
    qplot_plot_add(plot, "$rays with lines linetype %d linewidth 0.8 linecolor rgb \"#bbbbbb\" notitle",
                   qplot_chart_light_line(plot->chart));
}

static void label_rays(struct qplot_chart *chart)
{
    struct qplot_pixel ends[2];
    double x[2];

    for (int power = -RAY_POWERS; power <= RAY_POWERS; power++) {
        if (!has_ray(chart, power))
            continue;
        char *text = power < 0 && ray_base(chart) == 2 ? qplot_format("1/%g B/flop", ray(chart, -power))
                                                       : qplot_format("%g B/flop", ray(chart, power));
        ray_ends(chart, ray(chart, power), x, ends);
        qplot_chart_label_line(chart, ends[0], ends[1], text, "#666666");
        free(text);
    }
}

/* Linear axes make rays of the lines, but a few great values would press all others into the corner. */
static void fit_axes(struct qplot_chart *chart, struct qplot_mark *marks, size_t count)
{
    size_t cornered = 0;

    for (size_t i = 0; i < count; i++) {
        qplot_axis_hold(&chart->x, marks[i].x);
        qplot_axis_hold(&chart->y, marks[i].y);
    }
    for (size_t i = 0; i < count; i++)
        cornered += marks[i].x < chart->x.high / 12 && marks[i].y < chart->y.high / 6;
    bool logarithmic = cornered > 1 && 2 * cornered >= count;
    if (logarithmic) {
        chart->x = (struct qplot_axis){chart->x.label, true, .low = NAN, .high = NAN};
        chart->y = (struct qplot_axis){chart->y.label, true, .low = NAN, .high = NAN};
    }
    for (size_t i = 0; i < count; i++) {
        qplot_axis_hold(&chart->x, marks[i].x);
        qplot_axis_hold(&chart->y, marks[i].y);
    }
    qplot_axis_pad(&chart->x, logarithmic ? 0.2 : 0, 0.22);
    qplot_axis_pad(&chart->y, logarithmic ? 0.2 : 0, 0.22);
    for (size_t i = 0; logarithmic && i < count; i++) { /* zero goes on the margin */
        marks[i].x = fmax(marks[i].x, chart->x.low * 1.001);
        marks[i].y = fmax(marks[i].y, chart->y.low * 1.001);
    }
}

static void draw(struct qplot_chart *chart, const struct qplot_mark *marks,
                 const struct qplot_codelet **codelets, size_t count)
{
    struct qplot_plot plot;
    char **names = qplot_short_names(codelets, count, QPLOT_LABEL_COLUMNS);

    fputs("unset grid\n", chart->drawing->script);
    qplot_plot_begin(&plot, chart);
    plot_rays(&plot);
    qplot_plot_marks(&plot, marks, count);
    label_rays(chart);
    chart->unlabelled = count;
    for (size_t i = 0; i < count && i < (chart->crowded ? QPLOT_CROWD_LABELS : QPLOT_CROWD); i++) {
        char *label = qplot_format("%s%s", names[i], codelets[i]->flopless ? " (no flops)" : "");
        chart->unlabelled -= qplot_chart_label(chart, marks[i].x, marks[i].y, label);
        free(label);
    }
    qplot_free_names(names, count);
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
        const struct qplot_codelet *codelet = selection->codelets[i];
        bool negligible =
            selection->count > QPLOT_CROWD / 2 && i >= QPLOT_CROWD / 2 && codelet->share < least_share;
        if (!negligible && mark_of(selection->codelets[i], upper_bounds, &marks[count], &levels[count]))
            codelets[count++] = selection->codelets[i];
    }
    if (count > 0) {
        fit_axes(&chart, marks, count);
        chart.crowded = count > QPLOT_CROWD / 2;
        qplot_chart_begin(&chart,
                          qplot_gallery_add(gallery, "qplot",
                                            has_roofs ? "QPlot, coloured by bound"
                                                      : "QPlot, coloured by the level with most traffic",
                                            QPLOT_CHART_WIDTH, QPLOT_CHART_HEIGHT));
        for (size_t i = count; i-- > 0;)
            qplot_hover_codelet(&chart, qplot_chart_spot(&chart, marks[i].x, marks[i].y), codelets[i],
                                levels[i]);
        draw(&chart, marks, codelets, count);
    }
    free(levels);
    free(codelets);
    free(marks);
}
