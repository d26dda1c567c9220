#include "qplot/present/scene.h"

#include <math.h>

enum {
    FIRST_POINTS = 5, /* those whose own peaks may be drawn */
};

static const double gutter_share = 0.09; /* of the x axis, for levels with no traffic */

/* What a ranked picture's axes hold at most: intensities, and a ratio of rates. */
static const double least_intensity = 1e-3, greatest_intensity = 100, rate_span = 3e3;

static struct qplot_placed place(const struct qplot_scene *scene, const struct qplot_codelet *codelet)
{
    struct qplot_placed placed = {.y = scene->upper_bounds ? codelet->roof_gflops : codelet->gflops};
    bool with_link = !scene->roofline->levels && codelet->link.bytes > 0;

    placed.link_x = with_link && codelet->link.intensity > 0 ? codelet->link.intensity : NAN;
    bool has_intensity = !isnan(placed.link_x);
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        double intensity = codelet->level[level].intensity;
        placed.x[level] = scene->levels & 1U << level && intensity > 0 ? intensity : NAN;
        has_intensity |= !isnan(placed.x[level]);
    }
    placed.shelf = codelet->flopless                    ? QPLOT_NO_FLOPS
                   : !has_intensity                     ? QPLOT_NOT_COUNTED
                   : placed.y > 0 && isfinite(placed.y) ? QPLOT_ON_AXES
                                                        : QPLOT_NO_RATE;
    return placed;
}

static double widest_roof(const struct qplot_codelet *codelet)
{
    double sum = 0;

    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
        sum += fmax(codelet->roofs.value[ceiling], 0);
    return sum;
}

bool qplot_has_fewer_threads(const struct qplot_scene *scene, const struct qplot_codelet *codelet)
{
    return widest_roof(codelet) < widest_roof(scene->widest);
}

static void choose_roofs(struct qplot_scene *scene, unsigned precisions)
{
    scene->has_roofs = widest_roof(scene->widest) > 0;
    scene->roofs = qplot_shown_roofs(&scene->widest->roofs, scene->levels, precisions);
    if (!scene->roofline->levels && scene->widest->report->device)
        scene->roofs.value[QPLOT_LINK_ROOF] = scene->widest->link_bandwidth;
    for (size_t i = 0; i < scene->roofline->point_count && i < FIRST_POINTS; i++) {
        const struct qplot_roofline_point *point = &scene->roofline->points[i];
        if (scene->placed[i].shelf == QPLOT_ON_AXES && !point->faint &&
            widest_roof(point->codelet) == widest_roof(scene->widest))
            qplot_show_used_peak(&scene->roofs, point->codelet);
    }
}

void qplot_scene_place(struct qplot_scene *scene)
{
    const struct qplot_roofline *roofline = scene->roofline;
    unsigned precisions = 0;

    scene->upper_bounds = true;
    for (size_t i = 0; i < roofline->point_count; i++)
        scene->upper_bounds &= isnan(roofline->points[i].codelet->gflops);
    for (size_t i = 0; i < roofline->point_count; i++) {
        const struct qplot_codelet *codelet = roofline->points[i].codelet;
        struct qplot_placed *placed = &scene->placed[i];
        *placed = place(scene, codelet);
        scene->count[placed->shelf]++;
        if (placed->shelf == QPLOT_ON_AXES)
            precisions |= (codelet->single_share < 0.99) | (codelet->single_share > 0.01) << 1;
    }
    for (size_t i = 0; i < roofline->point_count; i++) {
        const struct qplot_codelet *codelet = roofline->points[i].codelet;
        bool counts = scene->placed[i].shelf == QPLOT_ON_AXES || scene->count[QPLOT_ON_AXES] == 0;
        if (counts && (!scene->widest || widest_roof(codelet) > widest_roof(scene->widest)))
            scene->widest = codelet;
    }
    scene->rows_only = scene->count[QPLOT_ON_AXES] == 0 && scene->count[QPLOT_NO_RATE] > 0;
    for (size_t i = 0; scene->rows_only && i < roofline->point_count; i++) {
        if (scene->placed[i].shelf == QPLOT_NO_RATE) {
            scene->placed[i].shelf = QPLOT_ON_AXES;
            scene->placed[i].y =
                exp2(6.0 * (double)scene->count[QPLOT_NO_RATE]-- / (double)roofline->point_count);
            scene->count[QPLOT_ON_AXES]++;
        }
    }
    scene->upper_bounds &= !scene->rows_only && scene->count[QPLOT_ON_AXES] > 0;
    if (roofline->ranked)
        qplot_choose_leaders(scene);
    if (scene->widest)
        choose_roofs(scene, precisions);
}

bool qplot_scene_has_mark(const struct qplot_scene *scene, size_t index, int level)
{
    const struct qplot_placed *placed = &scene->placed[index];

    return placed->shelf == QPLOT_ON_AXES && !isnan(placed->x[level]) &&
           (!scene->roofline->ranked || (placed->leading && placed->leading <= QPLOT_ADVISED_ROWS) ||
            level == qplot_main_level(scene->roofline->points[index].codelet, placed));
}

/* Returns whether one of them has no traffic. */
static bool hold_points(struct qplot_scene *scene)
{
    const struct qplot_roofline *roofline = scene->roofline;
    bool needs_gutter = false;

    for (size_t i = 0; i < roofline->point_count; i++) {
        const struct qplot_placed *placed = &scene->placed[i];
        int main = qplot_main_level(roofline->points[i].codelet, placed);
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
            double x = placed->x[level];
            if (!qplot_scene_has_mark(scene, i, level) ||
                (roofline->ranked && !(placed->leading && level == main)))
                continue;
            needs_gutter |= isinf(x);
            if (roofline->ranked && isfinite(x))
                x = fmin(fmax(x, least_intensity), greatest_intensity);
            qplot_axis_hold(&scene->chart.x, x);
            qplot_axis_hold(&scene->chart.y, placed->y);
        }
        if (placed->shelf == QPLOT_ON_AXES && !isnan(placed->link_x)) {
            qplot_axis_hold(&scene->chart.x, placed->link_x);
            qplot_axis_hold(&scene->chart.y, placed->y);
        }
        if (roofline->close_up)
            qplot_axis_hold(&scene->chart.y, roofline->points[i].codelet->roof_gflops);
    }
    return needs_gutter;
}

void qplot_scene_fit(struct qplot_scene *scene)
{
    struct qplot_chart *chart = &scene->chart;
    bool close_up = scene->roofline->close_up;

    chart->x = (struct qplot_axis){"Arithmetic intensity (flop/byte)", true, NAN, NAN,
                                   .least_span = close_up ? 2.5 : 0};
    chart->y = chart->x;
    chart->y.label = scene->rows_only      ? "No rates or roofs: heights mean nothing"
                     : scene->upper_bounds ? "GFLOP/s (upper bound)"
                                           : "GFLOP/s";
    bool needs_gutter = hold_points(scene);
    if (!close_up)
        qplot_fit_roofs(chart, &scene->roofs);
    if (scene->roofline->ranked)
        chart->y.low = fmax(chart->y.low, chart->y.high / rate_span);
    qplot_axis_pad(&chart->x, close_up ? 0.2 : 0.12, close_up ? 0.2 : 0.08);
    qplot_axis_pad(&chart->y, close_up ? 0.25 : 0.12, close_up ? 0.25 : 0.1);
    if (needs_gutter) {
        chart->x.end = chart->x.high;
        chart->x.high *= pow(chart->x.high / chart->x.low, gutter_share / (1 - gutter_share));
    }
}

static double within(const struct qplot_axis *axis, double value)
{
    double edge = pow(axis->high / axis->low, 0.005);

    return fmin(fmax(value, axis->low * edge), qplot_axis_end(axis) / edge);
}

double qplot_scene_x(const struct qplot_scene *scene, const struct qplot_placed *placed, int level)
{
    const struct qplot_axis *axis = &scene->chart.x;
    double across = scene->levels == 1U << level ? 0.5 : (level - (level == QPROF_RAM) * 0.5 + 0.7) / 5;

    return isinf(placed->x[level]) && axis->end > 0 ? axis->end * pow(axis->high / axis->end, across)
                                                    : within(axis, placed->x[level]);
}

double qplot_scene_link_x(const struct qplot_scene *scene, const struct qplot_placed *placed)
{
    return placed->shelf == QPLOT_ON_AXES && !isnan(placed->link_x) ? within(&scene->chart.x, placed->link_x)
                                                                    : NAN;
}

double qplot_scene_y(const struct qplot_scene *scene, const struct qplot_placed *placed)
{
    return within(&scene->chart.y, placed->y);
}
