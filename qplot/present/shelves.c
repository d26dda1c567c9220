/* The lists under a roofline, of the regions that have no place on its axes. */
#include <math.h>

#include "qplot/present/scene.h"

enum {
    MOST_LINES = 6,
};

static void draw_on_shelf(struct qplot_scene *scene, size_t index, struct qplot_pixel spot)
{
    const struct qplot_codelet *codelet = scene->roofline->points[index].codelet;
    enum qplot_bound level = codelet->bound < QPLOT_BOUND_COMPUTE ? codelet->bound : codelet->traffic_level;

    qplot_chart_text(&scene->chart, (struct qplot_pixel){spot.x + 10, spot.y}, scene->placed[index].name,
                     "font \",11\"");
    qplot_plot_loose_mark(&scene->plot, spot, level);
    qplot_hover_codelet(&scene->chart, spot, codelet, (enum qprof_level)level);
}

/* A few lines, with as many names as fit. */
static double list_shelf(struct qplot_scene *scene, enum qplot_shelf shelf, double top)
{
    static const char *const headings[] = {"No flops:", "No rate:", "Not counted:"};
    struct qplot_chart *chart = &scene->chart;
    double margin = scene->roofline->ranked ? 18 : 76; /* in line with the key, or with the axes */
    double indent = margin + qplot_chart_text_width(chart, headings[shelf]) + 16, x = indent;
    size_t left = scene->count[shelf];
    int line = 0;

    if (left == 0)
        return 0;
    for (size_t i = 0; left > 0; i++) {
        if (scene->placed[i].shelf != shelf)
            continue;
        double width = qplot_chart_text_width(chart, scene->placed[i].name);
        bool last_line = line + 1 == (scene->roofline->ranked ? 1 : MOST_LINES);
        if (x + width + (last_line && left > 1 ? 120 : 20) >= chart->drawing->width) {
            if (last_line)
                break;
            line++;
            x = indent;
        }
        if (!isnan(top))
            draw_on_shelf(scene, i, (struct qplot_pixel){x, top - line * QPLOT_LIST_LINE});
        x += width + 28;
        left--;
    }
    if (!isnan(top)) {
        char *rest = qplot_format("and %zu more", left);
        qplot_chart_text(chart, (struct qplot_pixel){margin, top}, headings[shelf],
                         "font \",11\" textcolor rgb \"#555555\"");
        if (left > 0)
            qplot_chart_text(chart, (struct qplot_pixel){x, top - line * QPLOT_LIST_LINE}, rest,
                             "font \",11\"");
        free(rest);
    }
    return (line + 1) * QPLOT_LIST_LINE;
}

double qplot_list_shelves(struct qplot_scene *scene, double top)
{
    double height = 0;

    for (enum qplot_shelf shelf = 0; shelf < QPLOT_ON_AXES; shelf++)
        height += list_shelf(scene, shelf, top - height);
    return height;
}
