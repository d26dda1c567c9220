/* The data blocks of a script, and the `plot` command that draws them. */
#pragma once

#include "qplot/render/chart.h"

/* The `plot` command is collected while data blocks and labels are written, and follows them. */
struct qplot_plot {
    struct qplot_chart *chart;
    struct qprof_buffer command;
    size_t element_count;
    unsigned disc_styles; /* a bit for each that needs an entry in the key */
};

/* A point that stands for a region. */
struct qplot_mark {
    double x, y;
    const char *name;
    unsigned style; /* an enum qprof_level; after those come arithmetic, and grey */
    bool hollow;
    bool minor; /* small, and labels may cover it */
};

void qplot_plot_begin(struct qplot_plot *plot, struct qplot_chart *chart);

/* Add one element of the `plot` command. */
void qplot_plot_add(struct qplot_plot *plot, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Draw marks, with an entry in the key for each style, and keep labels off them. */
void qplot_plot_marks(struct qplot_plot *plot, const struct qplot_mark *marks, size_t count);

/* After those, draw one more mark anywhere in the picture. */
void qplot_plot_loose_mark(struct qplot_plot *plot, struct qplot_pixel spot, unsigned style);

/* A tinted disc anywhere in the picture, over the marks and under any text. Its radius is in pixels. */
void qplot_plot_disc(struct qplot_plot *plot, struct qplot_pixel spot, double radius, unsigned style,
                     bool hollow);

/* Write the command, and end the chart. */
void qplot_plot_end(struct qplot_plot *plot);
