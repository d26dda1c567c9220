#include "qplot/present/roofline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

enum {
    ALL_LEVELS = (1 << QPROF_LEVEL_COUNT) - 1,
    FIRST_POINTS = 5, /* those whose own peaks may be drawn */
    SHELF_LINES = 6,
    SHELF_LINE = QPLOT_TERMINAL_LINE + 1, /* this and the next in pixels */
    SHELF_LEFT = 76,
};

static const double gutter_share = 0.09; /* of the x axis, for levels with no traffic */

/* Where a region is shown: on the axes, or else in one of the lists under them. */
enum shelf {
    NO_FLOPS,
    NO_RATE,
    NOT_COUNTED,
    ON_AXES,
};

struct placed {
    enum shelf shelf;
    double x[QPROF_LEVEL_COUNT], y; /* x is NAN for a level that is not shown */
    bool upper_bound;
};

struct scene {
    const struct qplot_roofline *roofline;
    unsigned levels;
    struct placed *placed;
    size_t count[ON_AXES + 1];
    size_t upper_bounds;
    bool rows_only;                     /* nothing has a rate or a roof, so heights only keep regions apart */
    const struct qplot_codelet *widest; /* the one with the most threads */
    struct qplot_shown_roofs roofs;
    struct qplot_chart chart;
    struct qplot_plot plot;
};

static struct placed place(const struct qplot_codelet *codelet, unsigned levels)
{
    struct placed placed = {.y = isnan(codelet->gflops) ? codelet->roof_gflops : codelet->gflops};
    bool has_intensity = false;

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        double intensity = codelet->level[level].intensity;
        placed.x[level] = levels & 1U << level && intensity > 0 ? intensity : NAN;
        has_intensity |= !isnan(placed.x[level]);
    }
    placed.shelf = codelet->flopless                    ? NO_FLOPS
                   : !has_intensity                     ? NOT_COUNTED
                   : placed.y > 0 && isfinite(placed.y) ? ON_AXES
                                                        : NO_RATE;
    placed.upper_bound = placed.shelf == ON_AXES && isnan(codelet->gflops);
    return placed;
}

static double widest_roof(const struct qplot_codelet *codelet)
{
    double sum = 0;

    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
        sum += fmax(codelet->roofs.value[ceiling], 0);
    return sum;
}

static void choose_roofs(struct scene *scene, unsigned precisions)
{
    scene->roofs = qplot_shown_roofs(&scene->widest->roofs, scene->levels, precisions);
    for (size_t i = 0; i < scene->roofline->point_count && i < FIRST_POINTS; i++) {
        const struct qplot_roofline_point *point = &scene->roofline->points[i];
        if (scene->placed[i].shelf == ON_AXES && !point->faint &&
            widest_roof(point->codelet) == widest_roof(scene->widest))
            qplot_show_used_peak(&scene->roofs, point->codelet);
    }
}

static void place_points(struct scene *scene)
{
    const struct qplot_roofline *roofline = scene->roofline;
    unsigned precisions = 0;

    for (size_t i = 0; i < roofline->point_count; i++) {
        const struct qplot_codelet *codelet = roofline->points[i].codelet;
        struct placed *placed = &scene->placed[i];
        *placed = place(codelet, scene->levels);
        scene->count[placed->shelf]++;
        scene->upper_bounds += placed->upper_bound;
        if (placed->shelf == ON_AXES)
            precisions |= (codelet->single_share < 0.99) | (codelet->single_share > 0.01) << 1;
    }
    for (size_t i = 0; i < roofline->point_count; i++) {
        const struct qplot_codelet *codelet = roofline->points[i].codelet;
        bool counts = scene->placed[i].shelf == ON_AXES || scene->count[ON_AXES] == 0;
        if (counts && (!scene->widest || widest_roof(codelet) > widest_roof(scene->widest)))
            scene->widest = codelet;
    }
    scene->rows_only = scene->count[ON_AXES] == 0 && scene->count[NO_RATE] > 0;
    for (size_t i = 0; scene->rows_only && i < roofline->point_count; i++) {
        if (scene->placed[i].shelf == NO_RATE) {
            scene->placed[i].shelf = ON_AXES;
            scene->placed[i].y = exp2(6.0 * (double)scene->count[NO_RATE]-- / (double)roofline->point_count);
            scene->count[ON_AXES]++;
        }
    }
    if (scene->widest)
        choose_roofs(scene, precisions);
}

static void fit_axes(struct scene *scene)
{
    struct qplot_chart *chart = &scene->chart;
    bool needs_gutter = false;

    chart->x =
        (struct qplot_axis){"Arithmetic intensity (flop/byte)", .logarithmic = true, .low = NAN, .high = NAN};
    chart->y = (struct qplot_axis){"GFLOP/s", .logarithmic = true, .low = NAN, .high = NAN};
    if (scene->upper_bounds > 0 && scene->upper_bounds == scene->count[ON_AXES])
        chart->y.label = "GFLOP/s (upper bound)";
    for (const struct placed *placed = scene->placed; placed < scene->placed + scene->roofline->point_count;
         placed++) {
        for (int level = 0; placed->shelf == ON_AXES && level < QPROF_LEVEL_COUNT; level++) {
            qplot_axis_hold(&chart->x, placed->x[level]);
            qplot_axis_hold(&chart->y, placed->y);
            needs_gutter |= isinf(placed->x[level]);
        }
    }
    qplot_fit_roofs(chart, &scene->roofs);
    qplot_axis_pad(&chart->x, 0.12, 0.08);
    qplot_axis_pad(&chart->y, 0.12, 0.1);
    if (needs_gutter) {
        chart->x.end = chart->x.high;
        chart->x.high *= pow(chart->x.high / chart->x.low, gutter_share / (1 - gutter_share));
    }
    if (scene->rows_only)
        chart->y.label = "No rates or roofs: heights mean nothing";
}

/* Each level has its own place across the gutter. */
static double x_of(const struct scene *scene, const struct placed *placed, int level)
{
    const struct qplot_axis *axis = &scene->chart.x;
    double across = scene->levels == 1U << level ? 0.5 : (level - (level == QPROF_RAM) * 0.5 + 0.7) / 5;

    return isinf(placed->x[level]) ? axis->end * pow(axis->high / axis->end, across) : placed->x[level];
}

struct span {
    double left, right; /* NAN with no marks */
};

static struct span span_of(const struct scene *scene, const struct placed *placed, bool with_gutter)
{
    struct span span = {NAN, NAN};

    for (int level = 0; placed->shelf == ON_AXES && level < QPROF_LEVEL_COUNT; level++) {
        if (with_gutter || !isinf(placed->x[level])) {
            span.left = fmin(span.left, x_of(scene, placed, level));
            span.right = fmax(span.right, x_of(scene, placed, level));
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
static void plot_links(struct scene *scene)
{
    struct qplot_chart *chart = &scene->chart;
    FILE *script = chart->drawing->script;
    bool any = false;

    for (const struct placed *placed = scene->placed; placed < scene->placed + scene->roofline->point_count;
         placed++) {
        struct span span = span_of(scene, placed, true);
        if (!(span.left < span.right))
            continue;
        fprintf(script, "%s%.5g %.5g\n%.5g %.5g\n", any ? "\n" : "$links << END\n", span.left, placed->y,
                span.right, placed->y);
        qplot_chart_reserve_line(chart, qplot_chart_spot(chart, span.left, placed->y),
                                 qplot_chart_spot(chart, span.right, placed->y));
        any = true;
    }
    if (any) {
        fputs("END\n", script);
        qplot_plot_add(&scene->plot,
                       "$links with lines linetype 1 linewidth 0.8 linecolor rgb \"#b4b4b4\" notitle");
    }
}

static void plot_marks(struct scene *scene)
{
    const struct qplot_roofline *roofline = scene->roofline;
    struct qplot_mark *marks = qplot_allocate(roofline->point_count * QPROF_LEVEL_COUNT, sizeof *marks);
    size_t count = 0;

    for (size_t i = roofline->point_count; i-- > 0;) { /* so that the most important are on top */
        const struct qplot_codelet *codelet = roofline->points[i].codelet;
        const struct placed *placed = &scene->placed[i];
        for (int level = 0; placed->shelf == ON_AXES && level < QPROF_LEVEL_COUNT; level++) {
            if (isnan(placed->x[level]))
                continue;
            marks[count++] =
                (struct qplot_mark){x_of(scene, placed, level), placed->y, codelet->row->region,
                                    roofline->points[i].faint ? QPLOT_BOUND_UNKNOWN : level,
                                    .hollow = codelet->level[level].estimated ||
                                              codelet->row->flops_source == QPROF_SOURCE_ESTIMATED};
            char *hover = qplot_hover_text(codelet, level);
            qplot_chart_hover(&scene->chart, x_of(scene, placed, level), placed->y, hover);
            free(hover);
        }
    }
    qplot_plot_marks(&scene->plot, marks, count);
    free(marks);
}

static void draw_arrow(struct scene *scene, const struct placed *from, const struct placed *to)
{
    int level = QPROF_LEVEL_COUNT - 1;

    while (level >= 0 && (isnan(from->x[level]) || isnan(to->x[level])))
        level--;
    if (level >= 0 && from->shelf == ON_AXES && to->shelf == ON_AXES)
        qplot_chart_arrow(&scene->chart, qplot_chart_spot(&scene->chart, x_of(scene, from, level), from->y),
                          qplot_chart_spot(&scene->chart, x_of(scene, to, level), to->y));
}

static char *label_of(const struct scene *scene, size_t index)
{
    const struct qplot_roofline_point *point = &scene->roofline->points[index];
    const struct placed *placed = &scene->placed[index];
    char *name = point->label ? qplot_printable(point->label, QPLOT_LABEL_COLUMNS + 8)
                              : qplot_short_name(point->codelet);
    bool fewer = placed->shelf == ON_AXES && widest_roof(point->codelet) < widest_roof(scene->widest);
    bool bound = placed->upper_bound && scene->upper_bounds < scene->count[ON_AXES];

    if (!*name || !(fewer || bound))
        return name;
    char *remark = fewer ? qplot_describe_threads(point->codelet) : NULL;
    char *label = qplot_format("%s (%s%s%s)", name, remark ? remark : "", fewer && bound ? ", " : "",
                               bound ? "at most" : "");
    free(remark);
    free(name);
    return label;
}

static void label_points(struct scene *scene)
{
    size_t most = scene->chart.crowded ? QPLOT_CROWD_LABELS : QPLOT_CROWD, tried = 0;

    for (size_t i = 0; i < scene->roofline->point_count; i++) {
        const struct placed *placed = &scene->placed[i];
        char *label = label_of(scene, i);
        if (placed->shelf == ON_AXES && *label) {
            /* The gutter's marks stand in one column, where a label could be any region's. */
            struct span span = span_of(scene, placed, false);
            span = isnan(span.left) ? span_of(scene, placed, true) : span;
            struct qplot_pixel ends[] = {qplot_chart_spot(&scene->chart, span.right, placed->y),
                                         qplot_chart_spot(&scene->chart, span.left, placed->y)};
            scene->chart.unlabelled +=
                tried++ >= most || !qplot_chart_label_any(&scene->chart, ends, QPROF_COUNT_OF(ends), label);
        }
        free(label);
    }
}

static void draw_on_shelf(struct scene *scene, const struct qplot_codelet *codelet, struct qplot_pixel spot,
                          const char *label)
{
    enum qplot_bound level = codelet->bound < QPLOT_BOUND_COMPUTE ? codelet->bound : codelet->traffic_level;
    char *hover = qplot_hover_text(codelet, (enum qprof_level)level);

    qplot_chart_text(&scene->chart, (struct qplot_pixel){spot.x + 10, spot.y}, label, "font \",11\"");
    qplot_plot_loose_mark(&scene->plot, spot, level);
    qplot_chart_hover_at(&scene->chart, spot, hover);
    free(hover);
}

/* A few lines under the axes, from `top` down, with as many names as fit. Returns their height; with `top`
 * unknown, it only measures. */
static double list_shelf(struct scene *scene, enum shelf shelf, double top)
{
    static const char *const headings[] = {"No flops:", "No rate:", "Not counted:"};
    struct qplot_chart *chart = &scene->chart;
    double indent = SHELF_LEFT + qplot_chart_text_width(chart, headings[shelf]) + 16, x = indent;
    size_t left = scene->count[shelf];
    int line = 0;

    if (left == 0)
        return 0;
    for (size_t i = 0; left > 0; i++) {
        if (scene->placed[i].shelf != shelf)
            continue;
        char *label = label_of(scene, i);
        double width = qplot_chart_text_width(chart, label);
        bool last_line = line + 1 == SHELF_LINES;
        bool fits = x + width + (last_line && left > 1 ? 120 : 20) < chart->drawing->width;
        if (!fits && !last_line) {
            line++;
            x = indent;
        }
        bool shown = fits || !last_line;
        if (shown && !isnan(top))
            draw_on_shelf(scene, scene->roofline->points[i].codelet,
                          (struct qplot_pixel){x, top - line * SHELF_LINE}, label);
        free(label);
        if (!shown)
            break;
        x += width + 28;
        left--;
    }
    if (!isnan(top)) {
        char *rest = qplot_format("and %zu more", left);
        qplot_chart_text(chart, (struct qplot_pixel){SHELF_LEFT, top}, headings[shelf],
                         "font \",11\" textcolor rgb \"#555555\"");
        if (left > 0)
            qplot_chart_text(chart, (struct qplot_pixel){x, top - line * SHELF_LINE}, rest, "font \",11\"");
        free(rest);
    }
    return (line + 1) * SHELF_LINE;
}

static void draw_scene(struct scene *scene)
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
    if (!chart->crowded && !qplot_chart_in_terminal(chart))
        plot_links(scene);
    plot_marks(scene);
    for (size_t i = 0; i < roofline->arrow_count; i++)
        draw_arrow(scene, &scene->placed[roofline->arrows[i].from], &scene->placed[roofline->arrows[i].to]);
    qplot_label_roofs(chart, &scene->roofs);
    label_points(scene);
    for (enum shelf shelf = 0; shelf < ON_AXES; shelf++)
        y -= list_shelf(scene, shelf, y);
    qplot_plot_end(&scene->plot);
}

struct qplot_drawing *qplot_draw_roofline(struct qplot_gallery *gallery,
                                          const struct qplot_roofline *roofline)
{
    struct scene scene = {.roofline = roofline, .levels = roofline->levels ? roofline->levels : ALL_LEVELS};
    struct qplot_drawing *drawing = NULL;

    scene.placed = qplot_allocate(roofline->point_count, sizeof *scene.placed);
    place_points(&scene);
    if (scene.widest && scene.count[ON_AXES] + scene.count[NO_FLOPS] > 0) {
        char *threads = qplot_describe_threads(scene.widest);
        char *caption =
            widest_roof(scene.widest) > 0
                ? qplot_format("%s Roofs for %s%s.", roofline->caption, threads,
                               scene.widest->roofs.scaled ? ", scaled from other counts" : "")
                : qplot_format("%s No roofs are known: give them with --machine.", roofline->caption);
        scene.chart.caption = caption;
        scene.chart.crowded = scene.count[ON_AXES] > QPLOT_CROWD;
        fit_axes(&scene);
        drawing = scene.chart.drawing = qplot_gallery_add(gallery, roofline->name, roofline->title,
                                                          QPLOT_CHART_WIDTH, QPLOT_CHART_HEIGHT);
        for (enum shelf shelf = 0; shelf < ON_AXES; shelf++)
            scene.chart.footer_height += list_shelf(&scene, shelf, NAN);
        drawing->height += (int)scene.chart.footer_height;
        qplot_chart_begin(&scene.chart, drawing);
        draw_scene(&scene);
        free(caption);
        free(threads);
    }
    free(scene.placed);
    return drawing;
}
