/* Speed-up and efficiency against threads, with a line for each of the longest regions. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "qplot/render/series.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "qplot/sweep/scaling.h"

enum {
    DRAWN_REGIONS = 8,
    LEAST_TIC_GAP = 28, /* pixels */
};

static double height_of(const struct qplot_scaling_point *point, bool efficiency)
{
    return efficiency ? 100 * point->efficiency : point->speedup;
}

static void write_thread_tics(const struct qplot_chart *chart, const struct qplot_scaling *scaling)
{
    double last_x = -INFINITY;
    fputs("set xtics (", chart->drawing->script);
    for (size_t i = 0; i < scaling->sweep->count; i++) {
        double threads = scaling->regions[0].points[i].threads, x = qplot_chart_spot(chart, threads, 0).x;
        if (x - last_x < LEAST_TIC_GAP)
            continue;
        fprintf(chart->drawing->script, "%s%.0f", i ? ", " : "", threads);
        last_x = x;
    }
    fputs(")\n", chart->drawing->script);
}

static void draw_region(struct qplot_plot *plot, const struct qplot_scaling_region *region, unsigned index,
                        bool efficiency)
{
    struct qplot_chart *chart = plot->chart;
    struct qplot_spot before =
        qplot_chart_spot(chart, region->first->threads, height_of(region->first, efficiency));
    char *name = qplot_printable(region->name, QPLOT_LABEL_COLUMNS);
    fprintf(chart->drawing->script, "$region%u << END\n", index + 1);
    for (const struct qplot_scaling_point *point = region->first; point <= region->last; point++) {
        if (isnan(point->seconds))
            continue;
        double y = height_of(point, efficiency);
        struct qplot_spot spot = qplot_chart_spot(chart, point->threads, y);
        char *hover = qplot_format("%s\n%.0f threads: %s\nspeed-up %s, efficiency %s", name, point->threads,
                                   QPLOT_DURATION(point->seconds), QPLOT_TIMES(point->speedup),
                                   QPLOT_SHARE(point->efficiency));
        fprintf(chart->drawing->script, "%.0f %.5g\n", point->threads, y);
        qplot_chart_hover_at(chart, spot, hover);
        qplot_chart_reserve_point(chart, spot);
        qplot_chart_reserve_line(chart, before, spot);
        before = spot;
        free(hover);
    }
    fputs("END\n", chart->drawing->script);
    qplot_plot_add(
        plot,
        "$region%u with linespoints linewidth 2 pointtype %d pointsize dot linecolor rgb \"%s\" notitle",
        index + 1, qplot_style(index)->filled, qplot_style(index)->colour);
    free(name);
}

static void label_region(struct qplot_chart *chart, const struct qplot_scaling_region *region,
                         bool efficiency)
{
    const char *ceiling = qplot_saturated_ceiling(region->last);
    char *name = qplot_printable(region->name, QPLOT_LABEL_COLUMNS / 2);
    char *label = ceiling ? qplot_format("%s (saturates %s)", name, ceiling) : qplot_format("%s", name);
    qplot_chart_label(chart, region->last->threads, height_of(region->last, efficiency), label);
    free(label);
    free(name);
}

static void draw(const struct qplot_scaling *scaling, struct qplot_gallery *gallery, const char *caption,
                 bool efficiency)
{
    bool weak = scaling->sweep->options->weak;
    unsigned count = MIN(scaling->count, DRAWN_REGIONS);
    double fewest = scaling->regions[0].first->threads,
           most = scaling->regions[0].points[scaling->sweep->count - 1].threads;
    char *title =
        qplot_format("%s scaling: %s", weak ? "Weak" : "Strong", efficiency ? "efficiency" : "speed-up");
    struct qplot_drawing *drawing = qplot_gallery_add(gallery, efficiency ? "efficiency" : "speedup", title,
                                                      QPLOT_CHART_WIDTH, QPLOT_CHART_HEIGHT);
    struct qplot_chart chart = {
        .caption = caption,
        .x = {"threads", .low = scaling->regions[0].points[0].threads, .high = most},
        .y = {efficiency ? "efficiency, %"
              : weak     ? "speed-up in work per second"
                         : "speed-up",
              .low = 0, .high = efficiency ? 100 : most / fewest},
    };
    struct qplot_plot plot;
    for (unsigned i = 0; i < count; i++)
        for (size_t point = 0; point < scaling->sweep->count; point++)
            qplot_axis_hold(&chart.y, height_of(&scaling->regions[i].points[point], efficiency));
    qplot_axis_pad(&chart.x, 0.04, 0.3); /* room for the labels */
    qplot_axis_pad(&chart.y, 0, 0.08);
    qplot_chart_begin(&chart, drawing);
    qplot_plot_begin(&plot, &chart);
    write_thread_tics(&chart, scaling);

    fprintf(drawing->script, "$ideal << END\n%.0f %g\n%.0f %g\nEND\n", fewest, efficiency ? 100.0 : 1, most,
            efficiency ? 100 : most / fewest);
    qplot_plot_add(&plot, "$ideal with lines dashtype 2 linecolor rgb \"#777777\" title \"ideal\"");
    for (unsigned i = 0; i < count; i++)
        draw_region(&plot, &scaling->regions[i], i, efficiency);
    for (unsigned i = 0; i < count; i++)
        label_region(&chart, &scaling->regions[i], efficiency);
    qplot_plot_end(&plot);
    free(title);
}

void qplot_scaling_draw(const struct qplot_scaling *scaling, struct qplot_gallery *gallery,
                        const char *caption)
{
    if (scaling->count == 0)
        return;
    draw(scaling, gallery, caption, false);
    draw(scaling, gallery, caption, true);
}
