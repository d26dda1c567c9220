/* The frame that all pictures share: title, axes, caption, colours, and labels that do not collide.
 *
 * Call qplot_chart_begin(), reserve the room of points and lines, place labels, then write the script's
 * `plot` command and call qplot_chart_end(). Margins are fixed, so positions are known before drawing. */
#pragma once

#include <stdbool.h>

#include "qplot/render/gallery.h"

enum {
    QPLOT_CHART_WIDTH = 900,
    QPLOT_CHART_HEIGHT = 620,
    QPLOT_NARROW_WIDTH = 360, /* for a phone */
    QPLOT_NARROW_HEIGHT = 480,
    QPLOT_LABEL_COLUMNS = 36, /* longer names are shortened */
    QPLOT_CROWD = 40,         /* more regions than this get small marks, and only the first few get labels */
    QPLOT_CROWD_LABELS = 6,
};

struct qplot_axis {
    const char *label;
    bool logarithmic;
    double low, high;
    double least_span; /* the ratio of its ends, if logarithmic; 0 for the usual */
    double end;        /* where the numbers stop, if before `high`; otherwise 0 */
};

/* In pixels from the picture's bottom left corner. */
struct qplot_pixel {
    double x, y;
};

struct qplot_chart {
    const char *caption; /* under the chart: the machine and the source of the figures; may be NULL */
    struct qplot_axis x, y;
    double left_margin;   /* in pixels; 0 for the usual */
    double right_margin;  /* likewise */
    double footer_height; /* room to leave between the x axis's label and the caption */
    bool crowded;         /* there are many points, so every label gets a leader, which may pass over them */

    size_t unlabelled; /* if not 0 at the end, a remark in the corner; then end before writing `plot` */

    /* Set by qplot_chart_begin(). */
    struct qplot_drawing *drawing;
    struct qplot_pixel low, high; /* the corners of the plotting area */
    double footer;                /* the height at which the footer starts */
    struct qplot_label *labels;
    size_t label_count;
    unsigned char *taken; /* which parts of the picture hold something */
};

/* Widen an axis to hold `value`, unless that is unknown or infinite. `low` and `high` may start as NAN. */
void qplot_axis_hold(struct qplot_axis *axis, double value);

/* Add those shares of its length at each end. An axis that holds one value or none is given a length. */
void qplot_axis_pad(struct qplot_axis *axis, double below, double above);

double qplot_axis_end(const struct qplot_axis *axis);

/* Write the title, caption, margins, axes and grid. The key is one row above the plotting area. */
void qplot_chart_begin(struct qplot_chart *chart, struct qplot_drawing *drawing);
void qplot_chart_end(struct qplot_chart *chart);

struct qplot_pixel qplot_chart_spot(const struct qplot_chart *chart, double x, double y);

/* Write a spot as a gnuplot position: in the axes' units inside the plotting area. */
void qplot_chart_write_place(const struct qplot_chart *chart, struct qplot_pixel spot);

/* Write text at a spot, whatever is there. `options` are those of gnuplot's `set label`. */
void qplot_chart_text(const struct qplot_chart *chart, struct qplot_pixel spot, const char *text,
                      const char *options);

bool qplot_chart_in_terminal(const struct qplot_chart *chart);

/* The gnuplot line type that is solid in a picture and dotted in a terminal, where marks must stand out. */
int qplot_chart_light_line(const struct qplot_chart *chart);

/* The room that a label takes, in pixels. */
double qplot_chart_text_width(const struct qplot_chart *chart, const char *text);
double qplot_chart_line_height(const struct qplot_chart *chart);

/* Keep labels off a point or a straight line. */
void qplot_chart_reserve_point(struct qplot_chart *chart, struct qplot_pixel spot);
void qplot_chart_reserve_disc(struct qplot_chart *chart, struct qplot_pixel spot, double radius);
void qplot_chart_reserve_line(struct qplot_chart *chart, struct qplot_pixel from, struct qplot_pixel to);

/* An arrow between two points that stops short of both. */
void qplot_chart_arrow(struct qplot_chart *chart, struct qplot_pixel from, struct qplot_pixel to);

/* Label a point in the nearest free room, with a leader line if that is not beside it. Returns false, and
 * writes nothing, if there is no room. */
bool qplot_chart_label(struct qplot_chart *chart, double x, double y, const char *text);

/* The same for whichever of several spots has the nearest room. */
bool qplot_chart_label_any(struct qplot_chart *chart, const struct qplot_pixel *spots, size_t count,
                           const char *text);

/* Label a line along its slope, in free room as near to `from` as possible. `colour` is "#rrggbb". */
bool qplot_chart_label_line(struct qplot_chart *chart, struct qplot_pixel from, struct qplot_pixel to,
                            const char *text, const char *colour);

/* Have the page show `text`, which may have several lines, when the pointer is at this point. */
void qplot_chart_hover(struct qplot_chart *chart, double x, double y, const char *text);

/* The result is valid until the next one is added. */
struct qplot_hover *qplot_chart_hover_at(struct qplot_chart *chart, struct qplot_pixel spot,
                                         const char *text);

/* Colour-blind safe colours ("#rrggbb") with gnuplot point types. Indices wrap around; an enum qprof_level
 * or enum qplot_bound gives that level's style in every picture. */
struct qplot_style {
    const char *colour;
    const char *ink; /* darker, for text */
    int filled, hollow;
    double scale; /* of the point size, so that all shapes look as large */
};
const struct qplot_style *qplot_style(unsigned index);
