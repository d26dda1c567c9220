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
    NAME_COLUMNS = 16,
    LEAST_TIC_GAP = 28, /* in pixels, like the next */
    KEY_WIDTH = 290,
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

/* The quoted entry in the key, which the caller frees. */
static char *title_of(const struct qplot_scaling_region *region)
{
    const struct qplot_scaling_point *saturating = qplot_last_saturating(region);
    char *name = qplot_printable(region->name, NAME_COLUMNS);
    char *title = saturating ? qplot_format("%s (saturates %s)", name, qplot_saturated_ceiling(saturating))
                             : qplot_format("%s", name);
    struct qprof_buffer quoted;
    qplot_script_text(qplot_string_begin(&quoted), title, 0);
    free(title);
    free(name);
    return qplot_string_end(&quoted);
}

static void draw_region(struct qplot_plot *plot, const struct qplot_scaling_region *region, unsigned index,
                        bool efficiency)
{
    struct qplot_chart *chart = plot->chart;
    char *name = qplot_printable(region->name, QPLOT_COLUMNS), *title = title_of(region);
    fprintf(chart->drawing->script, "$region%u << END\n", index + 1);
    for (const struct qplot_scaling_point *point = region->first; point <= region->last; point++) {
        if (isnan(point->speedup))
            continue;
        char *hover = qplot_format("%s\n%.0f threads: %s\nspeed-up %s, efficiency %s", name, point->threads,
                                   QPLOT_DURATION(point->seconds), QPLOT_TIMES(point->speedup),
                                   QPLOT_SHARE(point->efficiency));
        fprintf(chart->drawing->script, "%.0f %.5g\n", point->threads, height_of(point, efficiency));
        qplot_chart_hover(chart, point->threads, height_of(point, efficiency), hover);
        free(hover);
    }
    fputs("END\n", chart->drawing->script);
    qplot_plot_add(
        plot,
        "$region%u with linespoints linewidth 2 pointtype %d pointsize dot linecolor rgb \"%s\" title %s",
        index + 1, qplot_style(index)->filled, qplot_style(index)->colour, title);
    free(title);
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
        .right_margin = KEY_WIDTH,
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
    qplot_axis_pad(&chart.x, 0.04, 0.04);
    qplot_axis_pad(&chart.y, 0, 0.08);
    qplot_chart_begin(&chart, drawing);
    qplot_plot_begin(&plot, &chart);
    write_thread_tics(&chart, scaling);
    fputs("set key at graph 1.02,1 left top vertical spacing 1.3 width 0\n", drawing->script);

    fprintf(drawing->script, "$ideal << END\n%.0f %g\n%.0f %g\nEND\n", fewest, efficiency ? 100.0 : 1, most,
            efficiency ? 100 : most / fewest);
    qplot_plot_add(&plot, "$ideal with lines dashtype 2 linecolor rgb \"#777777\" title \"ideal\"");
    for (unsigned i = 0; i < count; i++)
        if (!scaling->regions[i].first->disturbed)
            draw_region(&plot, &scaling->regions[i], i, efficiency);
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
