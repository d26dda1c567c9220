/* The cumulative speed-up of the whole program, as regions are improved in the order of their rank. */
#include <math.h>
#include <stdlib.h>

#include "qplot/present/describe.h"
#include "qplot/present/outputs.h"
#include "qplot/render/series.h"
#include "qplot/support/memory.h"

enum {
    RANKED =
        QPLOT_WHAT_IF_COUNT, /* the curve of the expected gains, or with none, of each region's best bound */
    MOST_STEPS = 300,
    NAMED_STEPS = 8,
    ENTRIES_IN_A_ROW = 3,
};

struct steps {
    const struct qplot_analysis *analysis;
    const struct qplot_codelet *codelets[MOST_STEPS];
    char **names;
    size_t count;
    double speedup[RANKED + 1][MOST_STEPS + 1];
};

static bool is_predicted(const struct steps *steps)
{
    return steps->analysis->program_expected_gain > 1;
}

static double saved_on(const struct steps *steps, int curve, const struct qplot_codelet *codelet)
{
    if (curve != RANKED)
        return qplot_time_saved(codelet, codelet->gain[curve]);
    return is_predicted(steps) ? qplot_saved_for_program(codelet) : codelet->saved_seconds;
}

static void accumulate(struct steps *steps, int curve)
{
    double saved = 0;

    steps->speedup[curve][0] = 1;
    for (size_t i = 0; i < steps->count; i++) {
        saved += fmax(saved_on(steps, curve, steps->codelets[i]), 0);
        steps->speedup[curve][i + 1] = fmin(fabs(qplot_program_gain(steps->analysis, saved)), 1e9);
    }
}

static bool is_ranked(const struct steps *steps, int curve)
{
    for (size_t i = 1; i <= steps->count; i++) {
        if (fabs(steps->speedup[curve][i] - steps->speedup[RANKED][i]) >
            0.01 * (steps->speedup[RANKED][i] - 1))
            return false;
    }
    return true;
}

/* A curve is left out if it is flat, or would be hidden under the ranked one. */
static bool is_shown(const struct steps *steps, int curve)
{
    return curve == RANKED || (curve != QPLOT_IF_ADVISED && !is_ranked(steps, curve) &&
                               steps->speedup[curve][steps->count] > 1.005);
}

static const char *title_of(const struct steps *steps, int curve)
{
    if (curve == RANKED && is_predicted(steps))
        return "expected";
    for (int same = QPLOT_IF_AT_ROOF; curve == RANKED && same <= QPLOT_IF_ADVISED; same++)
        curve = is_ranked(steps, same) ? same : curve;
    return curve == RANKED ? "as ranked" : qplot_what_if_name(curve);
}

static void plot_curve(struct qplot_plot *plot, const struct steps *steps, int curve)
{
    static const unsigned styles[RANKED + 1] = {[RANKED] = 5,
                                                [QPLOT_IF_AT_ROOF] = 4,
                                                [QPLOT_IF_VECTORISED] = 1,
                                                [QPLOT_IF_IN_L1] = 0,
                                                [QPLOT_IF_ARITHMETIC_VECTORISED] = 2,
                                                [QPLOT_IF_CLEAN] = 3};
    struct qplot_chart *chart = plot->chart;
    const struct qplot_style *style = qplot_style(styles[curve]);
    const char *title = title_of(steps, curve);
    const double *speedup = steps->speedup[curve];

    fprintf(chart->drawing->script, "# regions improved, speed-up %s\n$curve%d << END\n0 1\n", title, curve);
    for (size_t i = 1; i <= steps->count; i++) {
        struct qplot_pixel spot = qplot_chart_spot(chart, (double)i, speedup[i]);
        char *hover = qplot_format(
            "%s\nAfter this step, the program's speed-up is %s %s, %s", steps->names[i - 1],
            curve == RANKED && is_predicted(steps) ? "about" : "at most", QPLOT_TIMES(speedup[i]), title);
        fprintf(chart->drawing->script, "%zu %.5g\n", i, speedup[i]);
        qplot_chart_reserve_line(chart, qplot_chart_spot(chart, (double)i - 1, speedup[i - 1]), spot);
        qplot_chart_reserve_point(chart, spot);
        qplot_chart_hover_at(chart, spot, hover)->row = steps->codelets[i - 1]->rank;
        free(hover);
    }
    fputs("END\n", chart->drawing->script);
    qplot_plot_add(plot,
                   "$curve%d with linespoints linewidth %g pointtype %d pointsize %g*dot pointinterval %zu "
                   "linecolor rgb \"%s\" title \"%s%s\"",
                   curve, curve == RANKED ? 2.5 : 1.5, style->filled, 0.8 * style->scale,
                   1 + steps->count / 30, style->colour,
                   curve == RANKED && is_predicted(steps) ? "" : "at most, ", title);
}

/* More than a row of entries go in the upper left corner, which the curves leave free. */
static void place_key(struct qplot_chart *chart, const struct steps *steps)
{
    const double width = 290, line = 19; /* in pixels */
    int entries = 0;

    for (int curve = 0; curve <= RANKED; curve++)
        entries += is_shown(steps, curve);
    if (entries <= ENTRIES_IN_A_ROW)
        return;
    fputs("set key at graph 0.01,0.99 left top vertical opaque\n", chart->drawing->script);
    for (int row = 0; row < 2 * entries; row++) {
        double y = chart->high.y - line * (row + 1) / 2;
        qplot_chart_reserve_line(chart, (struct qplot_pixel){chart->low.x, y},
                                 (struct qplot_pixel){chart->low.x + width, y});
    }
}

static void draw(struct qplot_chart *chart, const struct steps *steps)
{
    size_t leading = steps->analysis->regions_for_most_gain;
    struct qplot_plot plot;

    if (steps->count <= 20)
        fputs("set xtics 1\n", chart->drawing->script);
    place_key(chart, steps);
    qplot_plot_begin(&plot, chart);
    for (int curve = 0; curve <= RANKED; curve++) {
        if (is_shown(steps, curve))
            plot_curve(&plot, steps, curve);
    }
    if (steps->count > 1 && leading > 0 && leading <= steps->count &&
        steps->codelets[leading - 1]->rank == leading) {
        struct qplot_pixel foot = qplot_chart_spot(chart, (double)leading, chart->y.low),
                           top = {foot.x, chart->high.y};
        fprintf(
            chart->drawing->script,
            "set arrow from %zu, graph 0 to %zu, graph 1 nohead dashtype 2 linecolor rgb \"#707070\" back\n",
            leading, leading);
        qplot_chart_reserve_line(chart, foot, top);
        qplot_chart_label_line(chart, top, foot, "80% of the gain", "#555555");
    }
    for (size_t i = 1; i <= steps->count && i <= (chart->crowded ? NAMED_STEPS / 2 : 2 * NAMED_STEPS); i++)
        qplot_chart_label(chart, (double)i, steps->speedup[RANKED][i], steps->names[i - 1]);
    qplot_plot_end(&plot);
}

void qplot_draw_speedup(struct qplot_gallery *gallery, const struct qplot_selection *selection,
                        const char *caption)
{
    struct steps steps = {.analysis = selection->analysis};
    struct qplot_chart chart = {
        .caption = caption,
        .x.label = "Regions improved, in order of rank",
        .y = {"Speed-up of the whole program", .low = 1, .high = 1.1},
    };

    /* Far beyond the regions that give most of the gain, the curves are flat. */
    size_t wanted =
        (size_t)fmin(MOST_STEPS, fmax(20, 5.0 * (double)selection->analysis->regions_for_most_gain));

    for (size_t i = 0; i < selection->count && steps.count < wanted; i++) {
        if (!isnan(selection->codelets[i]->saved_seconds) || !isnan(selection->codelets[i]->expected_seconds))
            steps.codelets[steps.count++] = selection->codelets[i];
    }
    if (steps.count == 0)
        return;
    for (int curve = RANKED; curve >= 0; curve--) {
        accumulate(&steps, curve);
        if (is_shown(&steps, curve))
            qplot_axis_hold(&chart.y, steps.speedup[curve][steps.count]);
    }
    chart.x.high = (double)steps.count;
    chart.y.logarithmic = chart.y.high > 8;
    chart.crowded = steps.count > NAMED_STEPS;
    qplot_axis_pad(&chart.x, 0, 0.1);
    qplot_axis_pad(&chart.y, 0, 0.08);
    qplot_chart_begin(&chart,
                      qplot_gallery_add(gallery, "speedup", "Cumulative speed-up", QPLOT_CHART_WIDTH, 520));
    steps.names = qplot_short_names(steps.codelets, steps.count, QPLOT_LABEL_COLUMNS);
    draw(&chart, &steps);
    qplot_free_names(steps.names, steps.count);
}
