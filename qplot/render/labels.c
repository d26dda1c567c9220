/* Placing labels. chart->taken has a byte for each pixel, which says what is drawn there. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "qplot/render/chart.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

#define LABEL_FONT "font \",11\""

enum use {
    FREE,
    LINE, /* a leader may cross it */
    POINT,
    TEXT,
};

enum {
    POINT_RADIUS = 6
};

/* A rectangle around a segment. */
struct strip {
    struct qplot_pixel from, to;
    double half_width;
};

/* An upper estimate for an 11-pixel sans-serif face, of which DejaVu Sans is the widest in common use. */
double qplot_chart_text_width(const struct qplot_chart *chart, const char *text)
{
    double width = 0;
    size_t ascii = 0;

    if (qplot_chart_in_terminal(chart))
        return (qplot_text_width(text) + 1.0) * chart->drawing->width / (qplot_picture_columns() - 1.0);
    for (const char *at = text; *at; at++) {
        if (*at & 0x80)
            continue;
        ascii++;
        width += strchr("iljI.,:;'| ", *at)   ? 3.6
                 : strchr("ftr()[]-/\\", *at) ? 4.6
                 : strchr("mwMW%@", *at)      ? 10.8
                 : *at >= 'A' && *at <= 'Z'   ? 8
                                              : 6.9;
    }
    return width + 7.5 * (qplot_text_width(text) - ascii);
}

static double distance(struct qplot_pixel a, struct qplot_pixel b)
{
    return hypot(b.x - a.x, b.y - a.y);
}

static struct qplot_pixel along(struct qplot_pixel start, struct qplot_pixel direction, double ahead,
                                double left)
{
    return (struct qplot_pixel){start.x + ahead * direction.x - left * direction.y,
                                start.y + ahead * direction.y + left * direction.x};
}

static struct qplot_pixel direction_of(struct qplot_pixel from, struct qplot_pixel to)
{
    double length = distance(from, to);

    return length > 0 ? (struct qplot_pixel){(to.x - from.x) / length, (to.y - from.y) / length}
                      : (struct qplot_pixel){1, 0};
}

/* NULL outside the plotting area. */
static unsigned char *pixel(const struct qplot_chart *chart, struct qplot_pixel spot)
{
    if (!(spot.x >= chart->low.x && spot.x < chart->high.x && spot.y >= chart->low.y &&
          spot.y < chart->high.y))
        return NULL;
    return chart->taken + (size_t)spot.y * chart->drawing->width + (size_t)spot.x;
}

static void take(struct qplot_chart *chart, struct strip strip, enum use use)
{
    struct qplot_pixel direction = direction_of(strip.from, strip.to);
    double length = fmin(distance(strip.from, strip.to), 2 * chart->drawing->width);

    for (int ahead = 0; ahead <= length; ahead++) {
        for (int left = -strip.half_width; left <= strip.half_width; left++) {
            unsigned char *at = pixel(chart, along(strip.from, direction, ahead, left));
            if (at && *at < use)
                *at = use;
        }
    }
}

/* Whether the strip is inside the plotting area, over nothing more solid than `allowed`. */
static bool is_clear(const struct qplot_chart *chart, struct strip strip, enum use allowed)
{
    struct qplot_pixel direction = direction_of(strip.from, strip.to);
    double length = distance(strip.from, strip.to);

    for (int ahead = 0; ahead <= length; ahead += 2) {
        for (int left = -strip.half_width; left <= strip.half_width; left += 2) {
            const unsigned char *at = pixel(chart, along(strip.from, direction, ahead, left));
            if (!at || *at > allowed)
                return false;
        }
    }
    return true;
}

void qplot_chart_reserve_disc(struct qplot_chart *chart, struct qplot_pixel spot, double radius)
{
    take(chart, (struct strip){{spot.x - radius, spot.y}, {spot.x + radius, spot.y}, radius}, POINT);
}

void qplot_chart_reserve_point(struct qplot_chart *chart, struct qplot_pixel spot)
{
    qplot_chart_reserve_disc(chart, spot, POINT_RADIUS);
}

void qplot_chart_reserve_line(struct qplot_chart *chart, struct qplot_pixel from, struct qplot_pixel to)
{
    take(chart, (struct strip){from, to, 1}, LINE);
}

static double half_height(const struct qplot_chart *chart)
{
    return floor(qplot_chart_line_height(chart) / 2) - (!qplot_chart_in_terminal(chart));
}

static void take_text(struct qplot_chart *chart, struct strip room)
{
    struct qplot_pixel direction = direction_of(room.from, room.to);

    take(chart,
         (struct strip){along(room.from, direction, -4, 0), along(room.to, direction, 4, 0),
                        room.half_width + 1},
         TEXT);
}

static void write_leader(struct qplot_chart *chart, struct strip leader)
{
    FILE *script = chart->drawing->script;

    take(chart, leader, LINE);
    if (qplot_chart_in_terminal(chart))
        return;
    fputs("set arrow from ", script);
    qplot_chart_write_place(chart, leader.from);
    fputs(" to ", script);
    qplot_chart_write_place(chart, leader.to);
    fputs(" nohead linewidth 0.6 linecolor rgb \"#555555\" front\n", script);
}

void qplot_chart_arrow(struct qplot_chart *chart, struct qplot_pixel from, struct qplot_pixel to)
{
    struct qplot_pixel direction = direction_of(from, to);
    FILE *script = chart->drawing->script;

    if (distance(from, to) < 3 * POINT_RADIUS)
        return;
    qplot_chart_reserve_line(chart, from, to);
    fputs("set arrow from ", script);
    qplot_chart_write_place(chart, along(from, direction, POINT_RADIUS, 0));
    fputs(" to ", script);
    qplot_chart_write_place(chart, along(to, direction, -POINT_RADIUS - 1, 0));
    fputs(" head filled size screen 0.009,22 fixed linewidth 1.3 linecolor rgb \"#333333\" front\n", script);
}

struct qplot_label {
    struct qplot_pixel point, anchor;
    int side; /* the text runs right (1) or left (-1) of the anchor, or is centred (0) */
};

struct request {
    const char *text;
    double width;
    enum use under_text, under_leader; /* the most solid things that they may cover */
};

static struct strip room_for(const struct qplot_chart *chart, const struct qplot_label *label, double width)
{
    double left = label->anchor.x + (label->side - 1) * width / 2;

    return (struct strip){{left, label->anchor.y}, {left + width, label->anchor.y}, half_height(chart)};
}

static void write_label(struct qplot_chart *chart, struct qplot_label label, const struct request *request)
{
    static const char *const options[] = {"right " LABEL_FONT, "center " LABEL_FONT, "left " LABEL_FONT};

    take_text(chart, room_for(chart, &label, request->width));
    qplot_chart_text(chart, label.anchor, request->text, options[label.side + 1]);
    chart->labels = qplot_grow(chart->labels, chart->label_count, sizeof label);
    chart->labels[chart->label_count++] = label;
}

/* Points that coincide get their labels in one column. */
static bool try_stacking(struct qplot_chart *chart, struct qplot_pixel point, const struct request *request)
{
    size_t count = chart->label_count;

    for (size_t i = 0; i < 2 * count; i++) { /* below any of them first, then above */
        struct qplot_label label = chart->labels[i < count ? i : i - count];
        label.anchor.y += (2 * half_height(chart) + 2.5) * (i < count ? -1 : 1);
        if (distance(label.point, point) <= POINT_RADIUS / 2.0 &&
            is_clear(chart, room_for(chart, &label, request->width), request->under_text)) {
            write_label(chart, label, request);
            return true;
        }
    }
    return false;
}

/* Try the label `reach` pixels from its point, towards `degrees`. */
static bool try_label(struct qplot_chart *chart, struct qplot_pixel point, const struct request *request,
                      double reach, double degrees)
{
    struct qplot_pixel direction = {cos(degrees * M_PI / 180), sin(degrees * M_PI / 180)};
    struct qplot_pixel tip = along(point, direction, reach, 0);
    int side = direction.x > 0.1 ? 1 : direction.x < -0.1 ? -1 : 0;
    struct qplot_label label = {point, {tip.x + 2 * side, tip.y + half_height(chart) * direction.y}, side};
    struct strip leader = {along(point, direction, 2 * POINT_RADIUS, 0), tip, 0};
    bool led = reach > 2 * POINT_RADIUS;

    if (!is_clear(chart, room_for(chart, &label, request->width), request->under_text) ||
        (led && !is_clear(chart, leader, request->under_leader)))
        return false;
    leader.from = along(point, direction, chart->crowded ? 2 : POINT_RADIUS, 0);
    leader.half_width = 1;
    if (led)
        write_leader(chart, leader);
    write_label(chart, label, request);
    return true;
}

static bool try_around(struct qplot_chart *chart, const struct qplot_pixel *spots, size_t count,
                       const struct request *request, double farthest)
{
    static const double reaches[] = {9, 22, 34, 48, 66, 88, 115, 150, 200, 260, 330, 410};
    static const double angles[] = {0,   180, -90,  90,  -45, 45, -135, 135,
                                    -20, 20,  -160, 160, -68, 68, -112, 112};

    for (size_t i = 0; i < count; i++) {
        if (try_stacking(chart, spots[i], request))
            return true;
    }
    /* In a crowd only a leader shows which point is meant. */
    for (size_t reach = chart->crowded; reach < QPROF_COUNT_OF(reaches) && reaches[reach] <= farthest;
         reach++) {
        for (size_t i = 0; i < count * QPROF_COUNT_OF(angles); i++) {
            if (try_label(chart, spots[i % count], request, reaches[reach], angles[i / count]))
                return true;
        }
    }
    return false;
}

bool qplot_chart_label_any(struct qplot_chart *chart, const struct qplot_pixel *spots, size_t count,
                           const char *text)
{
    char *label = qplot_printable(text, 2 * QPLOT_LABEL_COLUMNS);
    double width = qplot_chart_text_width(chart, label);
    struct request tidy = {label, width, FREE, chart->crowded ? POINT : LINE},
                   last_resort = {label, width, LINE, POINT};
    bool placed;

    if (qplot_chart_in_terminal(chart)) /* which has no leaders */
        placed = !chart->crowded && (try_around(chart, spots, count, &tidy, 10) ||
                                     try_around(chart, spots, count, &last_resort, 25));
    else
        placed = try_around(chart, spots, count, &tidy, chart->crowded ? 150 : 90) ||
                 try_around(chart, spots, count, &last_resort, chart->crowded ? 200 : INFINITY);
    free(label);
    return placed;
}

bool qplot_chart_label(struct qplot_chart *chart, double x, double y, const char *text)
{
    struct qplot_pixel spot = qplot_chart_spot(chart, x, y);

    return qplot_chart_label_any(chart, &spot, 1, text);
}

static void write_line_label(struct qplot_chart *chart, struct strip room, const char *text,
                             const char *colour)
{
    struct qplot_pixel direction = direction_of(room.from, room.to);
    char options[128];

    snprintf(options, sizeof options, "center rotate by %.1f " LABEL_FONT " textcolor rgb \"%s\"",
             atan(direction.y / direction.x) * 180 / M_PI + 0.0, colour);
    take_text(chart, room);
    qplot_chart_text(chart, along(room.from, direction, distance(room.from, room.to) / 2, 0), text, options);
}

/* In a terminal the label lies level, across its line. */
static bool label_across(struct qplot_chart *chart, struct qplot_pixel from, struct qplot_pixel to,
                         const char *text)
{
    double half = qplot_chart_text_width(chart, text) / 2;

    for (int ahead = 2 * QPLOT_TERMINAL_LINE; ahead < distance(from, to); ahead += 6) {
        struct qplot_pixel middle = along(from, direction_of(from, to), ahead, 0);
        struct strip room = {{middle.x - half, middle.y}, {middle.x + half, middle.y}, half_height(chart)};
        if (is_clear(chart, room, LINE)) {
            write_line_label(chart, room, text, "black");
            return true;
        }
    }
    return false;
}

/* A label that stands `gap` pixels off its line, beyond its neighbours, is tied to it by a leader. */
static bool label_along(struct qplot_chart *chart, struct qplot_pixel from, struct qplot_pixel to,
                        const char *text, const char *colour, int gap)
{
    struct qplot_pixel direction = direction_of(from, to);
    double width = qplot_chart_text_width(chart, text), length = distance(from, to);

    for (int side = 1; side >= -1; side -= 2) {
        double up = direction.x < 0 ? -side : side, offset = up * (half_height(chart) + 3.5 + gap);
        for (int start = 8; start + width <= length; start += 6) {
            struct strip room = {along(from, direction, start, offset),
                                 along(from, direction, start + width, offset), half_height(chart)};
            struct strip leader = {along(from, direction, start + width / 2, 0),
                                   along(from, direction, start + width / 2, up * (gap + 4)), 0};
            if (!is_clear(chart, room, FREE) || (gap > 0 && !is_clear(chart, leader, LINE)))
                continue;
            if (gap > 0)
                write_leader(chart, leader);
            write_line_label(chart, room, text, colour);
            return true;
        }
    }
    return false;
}

bool qplot_chart_label_line(struct qplot_chart *chart, struct qplot_pixel from, struct qplot_pixel to,
                            const char *text, const char *colour)
{
    enum {
        SPOTS = 8,
        WIDEST_GAP = 40,
    };
    struct qplot_pixel spots[SPOTS];

    if (qplot_chart_in_terminal(chart))
        return label_across(chart, from, to, text);
    for (int gap = 0; gap <= WIDEST_GAP; gap += 4) {
        if (label_along(chart, from, to, text, colour, gap))
            return true;
    }
    for (size_t i = 0; i < QPROF_COUNT_OF(spots); i++)
        spots[i] = along(from, direction_of(from, to), distance(from, to) * (i + 1.0) / (SPOTS + 1), 0);
    return qplot_chart_label_any(chart, spots, QPROF_COUNT_OF(spots), text);
}
