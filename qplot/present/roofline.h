/* The roofline: GFLOP/s against flops per byte, on logarithmic axes. */
#pragma once

#include "qplot/analysis/analysis.h"
#include "qplot/present/describe.h"
#include "qplot/render/series.h"

struct qplot_roofline_point {
    const struct qplot_codelet *codelet;
    const char *label; /* NULL for the region's name, "" for none */
    bool faint;        /* drawn in grey, as context */
};

struct qplot_arrow {
    size_t from, to; /* indices of points */
    unsigned levels; /* as in the next; it is drawn at the farthest of them that both points have */
};

struct qplot_roofline {
    const char *name; /* of its files; see qplot_gallery_add() */
    const char *title;
    const char *caption; /* from qplot_caption() */
    unsigned levels;     /* bit 1 << level for each level to show; 0 for all */

    /* All of one machine, the most important first. The roofs drawn are those of the codelet with the most
     * threads. If none has a rate, each is a line that reaches up to its roof. */
    const struct qplot_roofline_point *points;
    size_t point_count;
    const struct qplot_arrow *arrows;
    size_t arrow_count;

    bool ranked;   /* the rows that matter are numbered discs with a key, and the rest are faint */
    bool close_up; /* the axes frame the points, and not the roofs */
    bool narrow;   /* for a phone */
};

/* Returns NULL, and adds nothing, if no point has figures to draw. */
struct qplot_drawing *qplot_draw_roofline(struct qplot_gallery *gallery,
                                          const struct qplot_roofline *roofline);

enum {
    QPLOT_MOST_USED_PEAKS = 3,
    QPLOT_LINK_ROOF = QPROF_CEILING_COUNT + QPLOT_MOST_USED_PEAKS,
};

/* The ceilings to show, in the order of enum qprof_ceiling, then the peaks of the instructions in use, and
 * last a GPU's link to its host. */
struct qplot_shown_roofs {
    double value[QPLOT_LINK_ROOF + 1]; /* NAN for those that are not shown */
    struct {
        char name[32];
        const struct qplot_codelet *user; /* NULL where there is none */
    } used[QPLOT_MOST_USED_PEAKS];
};

/* With no peaks in use yet. `precisions` has bit 0 for double and bit 1 for single. */
struct qplot_shown_roofs qplot_shown_roofs(const struct qprof_roofs *roofs, unsigned levels,
                                           unsigned precisions);

/* Show the peak of a codelet's instructions, if that is known, new, and below the full peak, and has room. */
void qplot_show_used_peak(struct qplot_shown_roofs *shown, const struct qplot_codelet *codelet);

/* Widen the axes to show each roof and where it meets the peak. */
void qplot_fit_roofs(struct qplot_chart *chart, const struct qplot_shown_roofs *shown);

void qplot_plot_roofs(struct qplot_plot *plot, const struct qplot_shown_roofs *shown);

/* Call this once the points have their room. */
void qplot_label_roofs(struct qplot_chart *chart, const struct qplot_shown_roofs *shown);
