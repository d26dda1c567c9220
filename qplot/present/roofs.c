/* The roofs of a roofline, as lines on its chart. */
#include "qplot/present/roofline.h"

#include <math.h>
#include <stdlib.h>

#include "qplot/present/used_peak.h"
#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"

#define DISTINCT 1.25 /* peaks that are closer are one line */

enum {
    USER_COLUMNS = 28,
    FIRST_USED = QPROF_CEILING_COUNT,
    LINE_COUNT = QPLOT_LINK_ROOF + 1,
};

struct segment {
    double x[2], y[2];
};

static bool is_bandwidth(int ceiling)
{
    return ceiling < QPROF_PEAK_DP || ceiling == QPLOT_LINK_ROOF;
}

static bool is_used_peak(int ceiling)
{
    return ceiling >= FIRST_USED && ceiling < QPLOT_LINK_ROOF;
}

static const struct qplot_style *style_of(int bandwidth)
{
    return qplot_style(bandwidth == QPLOT_LINK_ROOF ? QPLOT_BOUND_LINK : bandwidth);
}

static bool is_full_peak(int ceiling)
{
    return ceiling == QPROF_PEAK_DP || ceiling == QPROF_PEAK_SP;
}

struct qplot_shown_roofs qplot_shown_roofs(const struct qprof_roofs *roofs, unsigned levels,
                                           unsigned precisions)
{
    struct qplot_shown_roofs shown = {0};
    bool single = precisions & 2 && roofs->value[QPROF_PEAK_SP] > 0;
    int peak = single && !(precisions & 1) ? QPROF_PEAK_SP : QPROF_PEAK_DP;

    for (int ceiling = 0; ceiling < LINE_COUNT; ceiling++)
        shown.value[ceiling] = NAN;
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        shown.value[QPROF_BANDWIDTH + level] =
            levels & 1U << level ? roofs->value[QPROF_BANDWIDTH + level] : NAN;
    if (single)
        shown.value[QPROF_PEAK_SP] = roofs->value[QPROF_PEAK_SP];
    shown.value[peak] = roofs->value[peak];

    /* Without FMA units the next ceiling down is the same line. */
    double above = roofs->value[peak];
    for (int lower = peak + 1; lower <= peak + QPROF_PEAK_DP_SCALAR - QPROF_PEAK_DP; lower++) {
        if (roofs->value[lower] < above / DISTINCT)
            above = shown.value[lower] = roofs->value[lower];
    }
    return shown;
}

static bool are_one_line(double one, double other)
{
    return one < other * DISTINCT && other < one * DISTINCT;
}

void qplot_show_used_peak(struct qplot_shown_roofs *shown, const struct qplot_codelet *codelet)
{
    struct qplot_used_peak peak = qplot_used_peak(codelet);
    int slot = 0;

    for (; slot < QPLOT_MOST_USED_PEAKS && shown->used[slot].user; slot++)
        if (are_one_line(peak.gflops, shown->value[FIRST_USED + slot]))
            return;
    if (slot == QPLOT_MOST_USED_PEAKS || !(peak.gflops < codelet->peak / DISTINCT))
        return;
    for (int ceiling = QPROF_PEAK_DP; ceiling < FIRST_USED; ceiling++) {
        if (!are_one_line(peak.gflops, shown->value[ceiling]))
            continue;
        if (is_full_peak(ceiling))
            return;
        shown->value[ceiling] = NAN;
    }
    shown->value[FIRST_USED + slot] = peak.gflops;
    shown->used[slot].user = codelet;
    snprintf(shown->used[slot].name, sizeof shown->used[slot].name, "%s%s%s",
             codelet->single_share < 0.01   ? "DP "
             : codelet->single_share > 0.99 ? "SP "
                                            : "",
             peak.width, peak.fused ? " FMA" : "");
}

static const char *name_of(const struct qplot_shown_roofs *shown, int ceiling)
{
    if (ceiling == QPLOT_LINK_ROOF)
        return "host link";
    return ceiling < FIRST_USED ? qprof_ceiling_name(ceiling) : shown->used[ceiling - FIRST_USED].name;
}

static const char *key_of(int ceiling)
{
    static const char *const more_keys[LINE_COUNT - FIRST_USED] = {"used_1", "used_2", "used_3", "link"};

    return ceiling < FIRST_USED ? qprof_ceiling_key(ceiling) : more_keys[ceiling - FIRST_USED];
}

static const char *unit_of(int ceiling)
{
    return qprof_ceiling_unit(is_bandwidth(ceiling) ? QPROF_BANDWIDTH : QPROF_PEAK_DP);
}

static double greatest(const struct qplot_shown_roofs *roofs, int from, int to)
{
    double most = NAN;

    for (int ceiling = from; ceiling < to; ceiling++)
        most = fmax(most, roofs->value[ceiling]);
    return most;
}

static double top_peak(const struct qplot_shown_roofs *roofs)
{
    return greatest(roofs, QPROF_PEAK_DP, QPROF_CEILING_COUNT);
}

void qplot_fit_roofs(struct qplot_chart *chart, const struct qplot_shown_roofs *shown)
{
    double peak = top_peak(shown);

    for (int ceiling = 0; ceiling < LINE_COUNT; ceiling++) {
        double value = shown->value[ceiling];
        if (is_bandwidth(ceiling)) {
            qplot_axis_hold(&chart->x, peak / value / 3);
            qplot_axis_hold(&chart->x, peak / value * 4); /* room for the peak's label */
        } else {
            qplot_axis_hold(&chart->y, value);
        }
    }
    for (int level = 0; isnan(peak) && level < QPROF_LEVEL_COUNT; level++)
        qplot_axis_hold(&chart->y, 2 * chart->x.low * shown->value[QPROF_BANDWIDTH + level]);
}

/* The part of a roof that the axes hold. Returns false if there is none. */
static bool visible_part(const struct qplot_chart *chart, const struct qplot_shown_roofs *shown, int ceiling,
                         struct segment *part)
{
    double value = shown->value[ceiling], right = qplot_axis_end(&chart->x);

    if (is_bandwidth(ceiling)) {
        part->x[0] = fmax(chart->x.low, chart->y.low / value);
        part->x[1] = fmin(right, fmin(top_peak(shown), chart->y.high) / value);
    } else {
        part->x[0] = fmax(chart->x.low, value / greatest(shown, QPROF_BANDWIDTH, QPROF_PEAK_DP));
        part->x[1] = chart->x.high;
    }
    for (int end = 0; end < 2; end++)
        part->y[end] = is_bandwidth(ceiling) ? value * part->x[end] : value;
    return value > 0 && (is_bandwidth(ceiling) || (value > chart->y.low && value < chart->y.high)) &&
           part->x[0] < part->x[1];
}

static const char *colour_of(int ceiling)
{
    return is_bandwidth(ceiling)                            ? style_of(ceiling)->colour
           : is_full_peak(ceiling) || ceiling >= FIRST_USED ? "#222222"
                                                            : "#707070";
}

void qplot_plot_roofs(struct qplot_plot *plot, const struct qplot_shown_roofs *shown)
{
    struct qplot_chart *chart = plot->chart;
    FILE *script = chart->drawing->script;

    for (int ceiling = 0; ceiling < LINE_COUNT; ceiling++) {
        const char *key = key_of(ceiling);
        bool solid = is_bandwidth(ceiling) || is_full_peak(ceiling);
        struct segment part;
        if (!visible_part(chart, shown, ceiling, &part))
            continue;
        fprintf(script, "# %s: %.5g %s\n$roof_%s << END\n%.5g %.5g\n%.5g %.5g\nEND\n",
                name_of(shown, ceiling), shown->value[ceiling], unit_of(ceiling), key, part.x[0], part.y[0],
                part.x[1], part.y[1]);
        qplot_plot_add(plot, "$roof_%s with lines linetype %d linewidth %s linecolor rgb \"%s\" notitle", key,
                       qplot_chart_light_line(chart),
                       solid                   ? "2"
                       : ceiling >= FIRST_USED ? "2 dashtype 2"
                                               : "1 dashtype 2",
                       colour_of(ceiling));
        qplot_chart_reserve_line(chart, qplot_chart_spot(chart, part.x[0], part.y[0]),
                                 qplot_chart_spot(chart, part.x[1], part.y[1]));
    }
}

void qplot_label_roofs(struct qplot_chart *chart, const struct qplot_shown_roofs *shown)
{
    for (int ceiling = 0; ceiling < LINE_COUNT; ceiling++) {
        struct segment part;
        if (!visible_part(chart, shown, ceiling, &part))
            continue;
        char *user =
            !is_used_peak(ceiling) || chart->crowded || chart->drawing->width < QPLOT_CHART_WIDTH
                ? NULL
                : qplot_shorten_name(shown->used[ceiling - FIRST_USED].user->row->region, USER_COLUMNS);
        char *text =
            qplot_format("%s %s %s%s%s", name_of(shown, ceiling), QPLOT_FIGURE(shown->value[ceiling]),
                         unit_of(ceiling), user ? ", as in " : "", user ? user : "");
        double right = fmin(part.x[1], qplot_axis_end(&chart->x));
        qplot_chart_label_line(chart, qplot_chart_spot(chart, right, part.y[1]),
                               qplot_chart_spot(chart, part.x[0], part.y[0]), text,
                               is_bandwidth(ceiling) ? style_of(ceiling)->ink : colour_of(ceiling));
        free(text);
        free(user);
    }
}
