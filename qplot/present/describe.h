/* Wording that the terminal, the pictures and the page share. The caller frees each result. */
#pragma once

#include "qplot/analysis/analysis.h"
#include "qplot/render/chart.h"
#include "qplot/render/names.h"

enum {
    QPLOT_ADVISED_ROWS = 3 /* the most rewarding, which every view puts first */
};

/* Their names, shortened as a set; see names.h. */
char **qplot_short_names(const struct qplot_codelet *const *codelets, size_t count, size_t columns);

/* Have the page show its figures at a spot of a chart, and link the two. `level` may be QPROF_LEVEL_COUNT,
 * for none in particular. */
struct qplot_hover *qplot_hover_codelet(struct qplot_chart *chart, struct qplot_pixel spot,
                                        const struct qplot_codelet *codelet, enum qprof_level level);

/* "scalar, expect 4.1x", "bandwidth, nothing worth changing", or "". */
char *qplot_describe_verdict(const struct qplot_codelet *codelet);

/* "1 thread", "16 threads", "all cores". */
char *qplot_describe_threads(const struct qplot_codelet *codelet);

/* The machine, the origin of its roofs and the sources of the figures, in a line. */
char *qplot_caption(const struct qplot_analysis *analysis);

/* The command, its length, and its date or else its age, in a phrase. */
char *qplot_describe_run(const struct qplot_analysis *analysis, bool dated);

/* These give whole sentences, with one subject a line, or "". */

char *qplot_describe_caveats(const struct qplot_analysis *analysis, const char *path);
char *qplot_describe_roofs(const struct qplot_analysis *analysis); /* their thread counts, and scaling */
char *qplot_describe_program_gain(const struct qplot_analysis *analysis); /* as expected */
char *qplot_describe_program_bounds(const struct qplot_analysis *analysis);
char *qplot_describe_model(const struct qplot_codelet *codelet); /* the parts of its time */
char *qplot_describe_gains(const struct qplot_codelet *codelet);
char *qplot_describe_spread(const struct qplot_codelet *codelet); /* over calls and threads */
