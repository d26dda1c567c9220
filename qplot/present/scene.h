/* A roofline while it is being drawn; for roofline.c and the files that draw its parts. */
#pragma once

#include "qplot/present/roofline.h"

enum {
    QPLOT_LIST_LINE = QPLOT_TERMINAL_LINE + 1, /* in pixels, of the lists under the axes */
};

/* Where a region is shown: on the axes, or else in one of the lists under them. */
enum qplot_shelf {
    QPLOT_NO_FLOPS,
    QPLOT_NO_RATE,
    QPLOT_NOT_COUNTED,
    QPLOT_ON_AXES,
};

struct qplot_placed {
    enum qplot_shelf shelf;
    double x[QPROF_LEVEL_COUNT], y; /* x is NAN for a level that is not shown */
    double link_x;                  /* flops for each byte to or from a GPU, or NAN */
    char *name;                     /* short, for a label */
    size_t leading; /* in a ranked picture, its place from 1 among the rows that matter; or 0 */
};

struct qplot_scene {
    const struct qplot_roofline *roofline;
    unsigned levels;
    struct qplot_placed *placed; /* one for each point */
    size_t count[QPLOT_ON_AXES + 1];
    bool upper_bounds;                  /* nothing has a rate, so heights are the most that the roofs allow */
    bool rows_only;                     /* nor a roof, so heights only keep regions apart */
    const struct qplot_codelet *widest; /* the one with the most threads */
    bool has_roofs;
    struct qplot_shown_roofs roofs;
    struct qplot_chart chart;
    struct qplot_plot plot;
};

/* Fill in all that comes before `chart`, given the first three; and then the chart's axes. */
void qplot_scene_place(struct qplot_scene *scene);
void qplot_scene_fit(struct qplot_scene *scene);

/* Whether a point has a mark at that level. A ranked picture has them all only for the first few rows. */
bool qplot_scene_has_mark(const struct qplot_scene *scene, size_t index, int level);

/* Where a mark goes: a level with no traffic has its own place across the gutter, and what is off the axes is
 * at their edge. */
double qplot_scene_x(const struct qplot_scene *scene, const struct qplot_placed *placed, int level);
double qplot_scene_link_x(const struct qplot_scene *scene, const struct qplot_placed *placed);
double qplot_scene_y(const struct qplot_scene *scene, const struct qplot_placed *placed);

/* Whether its own roofs are lower than those drawn. */
bool qplot_has_fewer_threads(const struct qplot_scene *scene, const struct qplot_codelet *codelet);

/* These two write lists under the axes, from `top` down, and return their height. With `top` unknown they
 * only measure. */
double qplot_list_shelves(struct qplot_scene *scene, double top);
double qplot_list_leaders(struct qplot_scene *scene, double top);

void qplot_choose_leaders(struct qplot_scene *scene);

/* The one level at which a ranked picture shows the row. */
int qplot_main_level(const struct qplot_codelet *codelet, const struct qplot_placed *placed);

/* Their discs and their ranks; and then, once the roofs have their labels, the ranks that found no room. */
void qplot_plot_leaders(struct qplot_scene *scene);
void qplot_label_leaders(struct qplot_scene *scene);
