#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "qplot/present/scene.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

enum {
    ALL_LEVELS = (1 << QPROF_LEVEL_COUNT) - 1
};

static struct qplot_pixel spot_of(const struct qplot_scene *scene, const struct qplot_placed *placed,
                                  int level)
{
    return qplot_chart_spot(&scene->chart, qplot_scene_x(scene, placed, level), qplot_scene_y(scene, placed));
}

struct span {
    double left, right; /* NAN with no marks */
};

static struct span span_of(const struct qplot_scene *scene, const struct qplot_placed *placed,
                           bool with_gutter)
{
    struct span span = {qplot_scene_link_x(scene, placed), qplot_scene_link_x(scene, placed)};

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        if (qplot_scene_has_mark(scene, placed - scene->placed, level) &&
            (with_gutter || !isinf(placed->x[level]))) {
            span.left = fmin(span.left, qplot_scene_x(scene, placed, level));
            span.right = fmax(span.right, qplot_scene_x(scene, placed, level));
        }
    }
    return span;
}

static void draw_gutter(struct qplot_chart *chart)
{
    struct qplot_pixel corner = qplot_chart_spot(chart, chart->x.end, chart->y.high);

    fprintf(chart->drawing->script,
            "if (format ne \"terminal\") {\n"
            "    set object rectangle from %.5g, graph 0 to graph 1, graph 1 back fillcolor rgb \"#f0f0f0\" "
            "fillstyle solid noborder\n}\n",
            chart->x.end);
    qplot_chart_text(chart, (struct qplot_pixel){(corner.x + chart->high.x) / 2, corner.y + 10}, "no traffic",
                     "center font \",11\"");
}

/* A thin line joins each region's marks. */
static void plot_links(struct qplot_scene *scene)
{
    struct qplot_chart *chart = &scene->chart;
    FILE *script = chart->drawing->script;
    bool any = false;

    for (const struct qplot_placed *placed = scene->placed;
         placed < scene->placed + scene->roofline->point_count; placed++) {
        struct span span = span_of(scene, placed, true);
        double y = qplot_scene_y(scene, placed);
        if (!(span.left < span.right))
            continue;
        fprintf(script, "%s%.5g %.5g\n%.5g %.5g\n", any ? "\n" : "$links << END\n", span.left, y, span.right,
                y);
        qplot_chart_reserve_line(chart, qplot_chart_spot(chart, span.left, y),
                                 qplot_chart_spot(chart, span.right, y));
        any = true;
    }
    if (any) {
        fputs("END\n", script);
        qplot_plot_add(&scene->plot,
                       "$links with lines linetype 1 linewidth 0.8 linecolor rgb \"#b4b4b4\" notitle");
    }
}

/* With no time, a region may be anywhere under its roof. */
static void draw_stem(struct qplot_scene *scene, const struct qplot_codelet *codelet,
                      const struct qplot_placed *placed, bool minor)
{
    struct qplot_chart *chart = &scene->chart;
    struct qplot_pixel top = spot_of(scene, placed, qplot_main_level(codelet, placed)),
                       foot = {top.x, chart->low.y + 1};

    fputs("set arrow from ", chart->drawing->script);
    qplot_chart_write_place(chart, top);
    fputs(" to ", chart->drawing->script);
    qplot_chart_write_place(chart, foot);
    fprintf(chart->drawing->script, " nohead dashtype 3 linewidth 1.2 linecolor rgb \"%s\" back\n",
            minor ? "#d0d0d0" : "#707070");
    if (!minor)
        qplot_chart_reserve_line(chart, top, foot);
}

static void plot_marks(struct qplot_scene *scene)
{
    const struct qplot_roofline *roofline = scene->roofline;
    struct qplot_mark *marks = qplot_allocate(roofline->point_count * (QPROF_LEVEL_COUNT + 1), sizeof *marks);
    bool terminal = qplot_chart_in_terminal(&scene->chart); /* where a level's digit would pass for a rank */
    size_t count = 0;

    for (size_t i = roofline->point_count; i-- > 0;) { /* so that the most important are on top */
        const struct qplot_codelet *codelet = roofline->points[i].codelet;
        const struct qplot_placed *placed = &scene->placed[i];
        bool minor = roofline->ranked && !placed->leading;
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
            if (!qplot_scene_has_mark(scene, i, level) ||
                (placed->leading && (terminal || level == qplot_main_level(codelet, placed))))
                continue;
            marks[count++] = (struct qplot_mark){
                qplot_scene_x(scene, placed, level),
                qplot_scene_y(scene, placed),
                codelet->row->region,
                roofline->points[i].faint || minor ? QPLOT_BOUND_UNKNOWN : level,
                codelet->level[level].estimated || codelet->row->flops_source == QPROF_SOURCE_ESTIMATED,
                minor};
            qplot_hover_codelet(&scene->chart, spot_of(scene, placed, level), codelet, level);
        }
        double x = qplot_scene_link_x(scene, placed), y = qplot_scene_y(scene, placed);
        if (!isnan(x)) {
            marks[count++] = (struct qplot_mark){x, y, codelet->row->region, QPLOT_BOUND_LINK, false, minor};
            qplot_hover_codelet(&scene->chart, qplot_chart_spot(&scene->chart, x, y), codelet,
                                QPROF_LEVEL_COUNT);
        }
        if (scene->upper_bounds && placed->shelf == QPLOT_ON_AXES && !terminal)
            draw_stem(scene, codelet, placed, minor);
    }
    qplot_plot_leaders(scene);
    qplot_plot_marks(&scene->plot, marks, count);
    free(marks);
}

static void draw_arrow(struct qplot_scene *scene, const struct qplot_arrow *arrow)
{
    const struct qplot_placed *from = &scene->placed[arrow->from], *to = &scene->placed[arrow->to];

    for (int level = QPROF_LEVEL_COUNT - 1; level >= 0; level--) {
        if (qplot_scene_has_mark(scene, arrow->from, level) &&
            qplot_scene_has_mark(scene, arrow->to, level) &&
            (!arrow->levels || arrow->levels & 1U << level)) {
            qplot_chart_arrow(&scene->chart, spot_of(scene, from, level), spot_of(scene, to, level));
            return;
        }
    }
}

static char *label_of(const struct qplot_scene *scene, size_t index)
{
    const struct qplot_codelet *codelet = scene->roofline->points[index].codelet;
    char *threads = qplot_describe_threads(codelet), *name = scene->placed[index].name;
    char *label = qplot_has_fewer_threads(scene, codelet) ? qplot_format("%s (%s)", name, threads)
                                                          : qplot_format("%s", name);

    free(threads);
    return label;
}

static void label_points(struct qplot_scene *scene)
{
    size_t most = scene->chart.crowded ? QPLOT_CROWD_LABELS : QPLOT_CROWD, tried = 0;

    for (size_t i = 0; i < scene->roofline->point_count; i++) {
        const struct qplot_placed *placed = &scene->placed[i];
        if (placed->shelf != QPLOT_ON_AXES || !*placed->name)
            continue;
        /* The gutter's marks stand in one column, where a label could be any region's. */
        struct span span = span_of(scene, placed, false);
        span = isnan(span.left) ? span_of(scene, placed, true) : span;
        struct qplot_pixel ends[] = {qplot_chart_spot(&scene->chart, span.right, placed->y),
                                     qplot_chart_spot(&scene->chart, span.left, placed->y)};
        char *label = label_of(scene, i);
        scene->chart.unlabelled +=
            tried++ >= most || !qplot_chart_label_any(&scene->chart, ends, QPROF_COUNT_OF(ends), label);
        free(label);
    }
}

static void draw_scene(struct qplot_scene *scene)
{
    const struct qplot_roofline *roofline = scene->roofline;
    struct qplot_chart *chart = &scene->chart;
    double y = chart->footer + chart->footer_height - 6;

    if (scene->rows_only)
        fputs("unset ytics\n", chart->drawing->script);
    if (chart->x.end > 0)
        draw_gutter(chart);
    qplot_plot_begin(&scene->plot, chart);
    qplot_plot_roofs(&scene->plot, &scene->roofs);
    if ((roofline->ranked || !chart->crowded) && !qplot_chart_in_terminal(chart))
        plot_links(scene);
    plot_marks(scene);
    for (size_t i = 0; i < roofline->arrow_count; i++)
        draw_arrow(scene, &roofline->arrows[i]);
    qplot_label_roofs(chart, &scene->roofs);
    if (roofline->ranked)
        qplot_label_leaders(scene);
    else
        label_points(scene);
    qplot_list_shelves(scene, y - qplot_list_leaders(scene, y));
    qplot_plot_end(&scene->plot);
}

static char *caption_of(const struct qplot_scene *scene)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);
    char *threads = qplot_describe_threads(scene->widest);

    fputs(scene->roofline->caption, out);
    if (scene->has_roofs && scene->widest->row->on_device)
        fputs(scene->widest->row->figure[QPROF_RANKS] > 1 ? " Roofs for a GPU for each rank."
                                                          : " Roofs for one GPU.",
              out);
    else if (scene->has_roofs)
        fprintf(out, " Roofs for %s%s.", threads,
                scene->widest->roofs.scaled ? ", scaled from other counts" : "");
    else
        fputs(" No roofs are known: give them with --machine.", out);
    if (scene->upper_bounds)
        fputs(" No rate is known: each runs somewhere on its dotted line.", out);
    if (scene->roofline->ranked)
        fputs(" Other rows are grey. Marks on the edge lie beyond it.", out);
    free(threads);
    return qplot_string_end(&text);
}

static struct qplot_drawing *draw(struct qplot_gallery *gallery, struct qplot_scene *scene)
{
    const struct qplot_roofline *roofline = scene->roofline;
    struct qplot_chart *chart = &scene->chart;
    char *caption = caption_of(scene);

    chart->caption = caption;
    chart->crowded = roofline->ranked || scene->count[QPLOT_ON_AXES] > QPLOT_CROWD;
    chart->left_margin = roofline->narrow ? 62 : 0;
    chart->right_margin = roofline->narrow ? 10 : 0;
    qplot_scene_fit(scene);
    chart->drawing = qplot_gallery_add(gallery, roofline->name, roofline->title,
                                       roofline->narrow ? QPLOT_NARROW_WIDTH : QPLOT_CHART_WIDTH,
                                       roofline->narrow   ? QPLOT_NARROW_HEIGHT
                                       : roofline->ranked ? QPLOT_CHART_HEIGHT - 60
                                                          : QPLOT_CHART_HEIGHT);
    chart->footer_height = qplot_list_leaders(scene, NAN) + qplot_list_shelves(scene, NAN);
    chart->drawing->height += (int)chart->footer_height;
    qplot_chart_begin(chart, chart->drawing);
    draw_scene(scene);
    free(caption);
    return chart->drawing;
}

struct qplot_drawing *qplot_draw_roofline(struct qplot_gallery *gallery,
                                          const struct qplot_roofline *roofline)
{
    struct qplot_scene scene = {.roofline = roofline,
                                .levels = roofline->levels ? roofline->levels : ALL_LEVELS};
    size_t count = roofline->point_count;
    const char **labels = qplot_allocate(count, sizeof *labels);

    for (size_t i = 0; i < count; i++)
        labels[i] =
            roofline->points[i].label ? roofline->points[i].label : roofline->points[i].codelet->row->region;
    char **names = qplot_shorten_names(labels, count, QPLOT_LABEL_COLUMNS);
    scene.placed = qplot_allocate(count, sizeof *scene.placed);
    qplot_scene_place(&scene);
    for (size_t i = 0; i < count; i++)
        scene.placed[i].name = names[i];
    struct qplot_drawing *drawing =
        scene.widest && scene.count[QPLOT_ON_AXES] + scene.count[QPLOT_NO_FLOPS] > 0 ? draw(gallery, &scene)
                                                                                     : NULL;
    qplot_free_names(names, count);
    free(labels);
    free(scene.placed);
    return drawing;
}
