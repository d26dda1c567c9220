/* The rows that matter in a large report: numbered discs on the roofline, and a key under it. */
#include <math.h>
#include <string.h>

#include "qplot/present/context.h"
#include "qplot/present/scene.h"
#include "qplot/render/names.h"
#include "qplot/render/text.h"

enum {
    BY_RANK = 10,
    MOST_LEADERS = 14, /* the others are there for their time */
    KEY_NAME_COLUMNS = 52,
    KEY_LINE_COLUMNS = 125,
};

static const double long_share = 0.05;
static const double least_radius = 8, greatest_radius = 19; /* in pixels */
#define GREY " textcolor rgb \"#555555\""

static const struct qplot_codelet *codelet_at(const struct qplot_scene *scene, size_t index)
{
    return scene->roofline->points[index].codelet;
}

void qplot_choose_leaders(struct qplot_scene *scene)
{
    bool timed = false;

    for (size_t i = 0; i < scene->roofline->point_count; i++)
        timed |= codelet_at(scene, i)->share > 0;
    for (size_t i = 0, count = 0; i < scene->roofline->point_count && count < MOST_LEADERS; i++) {
        const struct qplot_codelet *codelet = codelet_at(scene, i);
        if (!codelet->has_loops && (!timed || codelet->own_seconds > 0) &&
            (count < BY_RANK || codelet->share >= long_share))
            scene->placed[i].leading = ++count;
    }
}

int qplot_main_level(const struct qplot_codelet *codelet, const struct qplot_placed *placed)
{
    int level = codelet->bound < QPLOT_BOUND_COMPUTE ? codelet->bound : codelet->traffic_level;

    if (level < QPROF_LEVEL_COUNT && isfinite(placed->x[level]))
        return level;
    for (level = 0; level + 1 < QPROF_LEVEL_COUNT && isnan(placed->x[level]);)
        level++;
    return level;
}

struct disc {
    double radius; /* first, for by_falling_radius() */
    size_t index;
    int level;
    struct qplot_pixel spot;
};

/* Its area is in proportion to its time, as far as its number still fits. */
static size_t list_discs(const struct qplot_scene *scene, struct disc discs[MOST_LEADERS])
{
    size_t count = 0;
    double longest = 0;

    for (size_t i = 0; i < scene->roofline->point_count; i++) {
        const struct qplot_placed *placed = &scene->placed[i];
        if (!placed->leading || placed->shelf != QPLOT_ON_AXES)
            continue;
        int level = qplot_main_level(codelet_at(scene, i), placed);
        longest = fmax(longest, codelet_at(scene, i)->own_seconds);
        discs[count++] = (struct disc){0, i, level,
                                       qplot_chart_spot(&scene->chart, qplot_scene_x(scene, placed, level),
                                                        qplot_scene_y(scene, placed))};
    }
    for (struct disc *disc = discs; disc < discs + count; disc++)
        disc->radius =
            fmax(least_radius, greatest_radius * sqrt(codelet_at(scene, disc->index)->own_seconds / longest));
    return count;
}

static int by_falling_radius(const void *left, const void *right)
{
    const struct disc *one = left, *other = right;

    QPLOT_ORDER_BY(other->radius, one->radius);
    QPLOT_ORDER_BY(other->index, one->index);
    return 0;
}

/* A number that would lie on a better one gets a leader line instead. */
static bool is_covered(const struct disc *discs, size_t which)
{
    for (size_t i = 0; i < which; i++)
        if (fabs(discs[i].spot.x - discs[which].spot.x) < 14 &&
            fabs(discs[i].spot.y - discs[which].spot.y) < 12)
            return true;
    return false;
}

static void write_rank(struct qplot_chart *chart, struct qplot_pixel spot,
                       const struct qplot_codelet *codelet)
{
    qplot_chart_text(chart, spot, qplot_quantity((double)codelet->rank, QPLOT_COUNT).text,
                     "center font \",11\"");
}

void qplot_plot_leaders(struct qplot_scene *scene)
{
    struct disc discs[MOST_LEADERS];
    size_t count = list_discs(scene, discs);

    for (size_t i = 0; i < count; i++)
        if (!is_covered(discs, i))
            write_rank(&scene->chart, discs[i].spot, codelet_at(scene, discs[i].index));
    qplot_sort(discs, count, sizeof *discs, by_falling_radius);
    for (const struct disc *disc = discs; disc < discs + count; disc++) {
        const struct qplot_codelet *codelet = codelet_at(scene, disc->index);
        qplot_plot_disc(&scene->plot, disc->spot, disc->radius, disc->level,
                        codelet->level[disc->level].estimated);
        qplot_hover_codelet(&scene->chart, disc->spot, codelet, disc->level)->radius = disc->radius;
    }
}

void qplot_label_leaders(struct qplot_scene *scene)
{
    struct disc discs[MOST_LEADERS];
    size_t count = list_discs(scene, discs);

    for (size_t i = 0; i < count; i++) {
        struct qplot_quantity rank =
            qplot_quantity((double)codelet_at(scene, discs[i].index)->rank, QPLOT_COUNT);
        if (is_covered(discs, i))
            qplot_chart_label_any(&scene->chart, &discs[i].spot, 1, rank.text);
    }
}

static void write_key_row(struct qplot_scene *scene, size_t index, const char *name, double y)
{
    const struct qplot_codelet *codelet = codelet_at(scene, index);
    const struct qplot_placed *placed = &scene->placed[index];
    struct qplot_chart *chart = &scene->chart;
    bool drawn = placed->shelf == QPLOT_ON_AXES;
    int level = drawn ? qplot_main_level(codelet, placed) : QPROF_LEVEL_COUNT;
    char *verdict = qplot_describe_verdict(codelet), *threads = qplot_describe_threads(codelet);
    const char *remark = codelet->flopless                         ? "no flops"
                         : !drawn                                  ? "not drawn"
                         : qplot_has_fewer_threads(scene, codelet) ? threads
                                                                   : "";
    char *text = qplot_format("%s%s%s", verdict, *verdict && *remark ? "; " : "", remark);
    char *cut = qplot_printable(text, qplot_chart_in_terminal(chart) ? qplot_picture_columns() * 3 / 7 : 0);

    qplot_plot_disc(&scene->plot, (struct qplot_pixel){26, y}, least_radius,
                    drawn ? level : QPLOT_BOUND_UNKNOWN, false);
    write_rank(chart, (struct qplot_pixel){26, y}, codelet);
    qplot_hover_codelet(chart, (struct qplot_pixel){26, y}, codelet, level);
    qplot_chart_text(chart, (struct qplot_pixel){44, y}, name, "font \",12\"");
    if (codelet->share > 0)
        qplot_chart_text(chart, (struct qplot_pixel){480, y}, QPLOT_SHARE(codelet->share),
                         "right font \",12\"");
    qplot_chart_text(chart, (struct qplot_pixel){500, y}, cut, "font \",12\"");
    free(cut);
    free(text);
    free(threads);
    free(verdict);
}

/* Takes `text`, and returns the height of its line. */
static double write_context(struct qplot_chart *chart, const char *lead, char *text, double y)
{
    char *line = qplot_format("%s %s", lead, text);
    double height = *text ? qplot_chart_line_height(chart) + 1 : 0;

    if (*text && !isnan(y))
        qplot_chart_text(chart, (struct qplot_pixel){44, y}, line, "font \",11\"" GREY);
    free(line);
    free(text);
    return height;
}

double qplot_list_leaders(struct qplot_scene *scene, double top)
{
    struct qplot_chart *chart = &scene->chart;
    bool terminal = qplot_chart_in_terminal(chart);
    size_t leaders[MOST_LEADERS], count = 0,
                                  columns = terminal ? qplot_picture_columns() - 20 : KEY_LINE_COLUMNS;
    const char *whole[MOST_LEADERS];
    double height = QPLOT_LIST_LINE;

    for (size_t i = 0; i < scene->roofline->point_count; i++) {
        if (scene->placed[i].leading) {
            whole[count] = codelet_at(scene, i)->row->region;
            leaders[count++] = i;
        }
    }
    if (count == 0)
        return 0;
    char **names =
        qplot_shorten_names(whole, count, terminal ? qplot_picture_columns() * 2 / 5 : KEY_NAME_COLUMNS);
    struct qplot_call_tree tree = qplot_call_tree_of(codelet_at(scene, 0)->report, NULL);
    if (!isnan(top)) {
        qplot_chart_text(chart, (struct qplot_pixel){18, top},
                         terminal ? "By rank" : "By rank; a disc's area is its time", "font \",11\"" GREY);
        qplot_chart_text(chart, (struct qplot_pixel){480, top}, "of run", "right font \",11\"" GREY);
        qplot_chart_text(chart, (struct qplot_pixel){500, top}, "cause", "font \",11\"" GREY);
    }
    for (size_t i = 0; i < count; i++) {
        const struct qplot_codelet *codelet = codelet_at(scene, leaders[i]);
        if (!isnan(top))
            write_key_row(scene, leaders[i], names[i], top - height);
        height += QPLOT_LIST_LINE;
        if (i < QPLOT_ADVISED_ROWS) {
            height += write_context(chart, "Arrays:", qplot_describe_arrays(codelet, columns), top - height);
            height += write_context(chart, "Called from:", qplot_describe_callers(&tree, codelet, columns),
                                    top - height);
            height += terminal ? 0 : 4;
        }
    }
    free(tree.paths);
    qplot_free_names(names, count);
    return height + 6;
}
