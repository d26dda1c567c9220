#include "qplot/render/series.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/array.h"

/* For each style of mark, its name in the key and what a terminal shows. Grey has no name. */
static const char *const names[] = {"L1", "L2", "L3", "L4", "RAM", "compute", NULL, "link"};
static const char letters[] = "1234RC+H";

enum {
    GREY = 6
};

void qplot_plot_begin(struct qplot_plot *plot, struct qplot_chart *chart)
{
    *plot = (struct qplot_plot){.chart = chart};
    qplot_string_begin(&plot->command);
}

void qplot_plot_add(struct qplot_plot *plot, const char *format, ...)
{
    va_list arguments;

    fputs(plot->element_count++ ? ", \\\n     " : "plot ", plot->command.out);
    va_start(arguments, format);
    vfprintf(plot->command.out, format, arguments);
    va_end(arguments);
}

/* Returns whether there was any mark of that kind. */
static bool write_marks(FILE *script, const char *block, const struct qplot_mark *marks, size_t count,
                        unsigned style, bool hollow)
{
    bool any = false;

    for (const struct qplot_mark *mark = marks; mark < marks + count; mark++) {
        if (mark->style != style || mark->hollow != hollow)
            continue;
        if (!any)
            fprintf(script, "%s << END\n", block);
        any = true;
        fprintf(script, "%.5g %.5g ", mark->x, mark->y);
        qplot_script_text(script, mark->name, 200);
        fputc('\n', script);
    }
    fputs(any ? "END\n" : "", script);
    return any;
}

void qplot_plot_marks(struct qplot_plot *plot, const struct qplot_mark *marks, size_t count)
{
    FILE *script = plot->chart->drawing->script;
    double size = plot->chart->crowded ? 0.7 : 1.15;
    bool any_hollow = false;

    fputs("\nmark(shape, letter) = format eq \"terminal\" ? letter : shape\n", script);
    for (unsigned turn = 0; turn < QPROF_COUNT_OF(names); turn++) {
        unsigned index = turn > GREY ? turn : turn ? turn - 1 : GREY; /* which goes underneath */
        const struct qplot_style *style = qplot_style(index);
        const char *name = names[index], *title = name ? name : "";
        for (int hollow = 0; hollow <= 1; hollow++) {
            char block[32];
            snprintf(block, sizeof block, "$%s%s", name ? name : "others", hollow ? "_estimated" : "");
            if (!write_marks(script, block, marks, count, index, hollow))
                continue;
            qplot_plot_add(plot,
                           "%s with points pointtype mark(%d, \"%c\") pointsize %g*dot linewidth %g "
                           "linecolor rgb \"%s\" title \"%s\"",
                           block, hollow ? style->hollow : style->filled, letters[index], size * style->scale,
                           hollow ? 1.5 : 0.5, style->colour, title);
            title = "";
            any_hollow |= hollow;
        }
        if (*title && plot->disc_styles & 1U << index && !qplot_chart_in_terminal(plot->chart))
            qplot_plot_add(
                plot, "keyentry with points pointtype %d pointsize %g*dot linecolor rgb \"%s\" title \"%s\"",
                style->filled, size * style->scale, style->colour, title);
    }
    if (any_hollow && !qplot_chart_in_terminal(plot->chart))
        qplot_plot_add(
            plot,
            "keyentry with points pointtype 6 pointsize dot linecolor rgb \"#555555\" title \"estimated\"");
    for (size_t i = 0; i < count; i++)
        if (!marks[i].minor)
            qplot_chart_reserve_point(plot->chart, qplot_chart_spot(plot->chart, marks[i].x, marks[i].y));
}

void qplot_plot_loose_mark(struct qplot_plot *plot, struct qplot_pixel spot, unsigned style)
{
    FILE *script = plot->chart->drawing->script;
    const char letter[] = {letters[style], '\0'};

    if (qplot_chart_in_terminal(plot->chart)) {
        qplot_chart_text(plot->chart, (struct qplot_pixel){spot.x - 8, spot.y}, letter, "left");
        return;
    }
    fputs("set label \"\" at ", script);
    qplot_chart_write_place(plot->chart, spot);
    fprintf(script, " point pointtype %d pointsize %g*dot linecolor rgb \"%s\"\n", qplot_style(style)->filled,
            qplot_style(style)->scale, qplot_style(style)->colour);
}

/* The colour mixed with white, so that black text can be read on it. */
static unsigned long tint_of(const char *colour)
{
    return ((strtoul(colour + 1, NULL, 16) & 0xfcfcfc) >> 2) + 0xc0c0c0;
}

void qplot_plot_disc(struct qplot_plot *plot, struct qplot_pixel spot, double radius, unsigned style,
                     bool hollow)
{
    struct qplot_chart *chart = plot->chart;
    FILE *script = chart->drawing->script;

    if (qplot_chart_in_terminal(chart))
        return;
    fputs("set object circle at ", script);
    qplot_chart_write_place(chart, spot);
    fprintf(script,
            " size screen %.4f front noclip linewidth 1.5 fillcolor rgb \"#%06lx\" fillstyle solid border "
            "rgb \"%s\"\n",
            radius / chart->drawing->width, hollow ? 0xffffff : tint_of(qplot_style(style)->colour),
            qplot_style(style)->colour);
    qplot_chart_reserve_disc(chart, spot, radius);
    plot->disc_styles |= (unsigned)(spot.y >= chart->low.y) << style;
}

void qplot_plot_end(struct qplot_plot *plot)
{
    if (plot->element_count == 0)
        qplot_plot_add(plot, "NaN notitle");
    char *command = qplot_string_end(&plot->command);
    qplot_chart_end(plot->chart);
    fprintf(plot->chart->drawing->script, "\n%s\n", command);
    free(command);
}
