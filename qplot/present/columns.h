/* The analysis as tables. */
#pragma once

#include "qplot/analysis/analysis.h"
#include "qplot/render/table.h"

enum qplot_view {
    QPLOT_VIEW_VERDICT = 1 << 0, /* time, rate, bound, cause and expected gain */
    QPLOT_VIEW_LEVELS = 1 << 1,  /* traffic and intensity at each level */
    QPLOT_VIEW_RANKS = 1 << 2,   /* times over MPI ranks */
    QPLOT_VIEW_PAGE = 1 << 3,
};

/* Some of an analysis's codelets, in the order in which to show them. */
struct qplot_selection {
    const struct qplot_analysis *analysis;
    const char *path; /* of the report */
    const struct qplot_codelet **codelets;
    size_t count;
};

/* Begin a table for people, after a blank line. */
struct qplot_table *qplot_begin_section(FILE *out, const struct qplot_column *columns, size_t count,
                                        bool html);

/* Each of these prints nothing if it would have no figures. */
void qplot_print_view(FILE *out, const struct qplot_selection *selection, enum qplot_view view, bool html);

/* Counted beside modelled beside declared figures, wherever a quantity has more than one. */
void qplot_print_sources(FILE *out, const struct qplot_selection *selection, bool html);

/* The columns that QPROF_EVENTS added. */
void qplot_print_events(FILE *out, const struct qplot_selection *selection, bool html);

/* A row for each of one codelet's levels. */
void qplot_print_levels(FILE *out, const struct qplot_codelet *codelet, bool html);

/* A table for each of its loops whose variants were tried. */
void qplot_print_variants(FILE *out, const struct qplot_codelet *codelet, bool html);

/* Every column, as one CSV or JSON table. With several selections, a column names each row's report. */
void qplot_print_for_programs(FILE *out, const struct qplot_selection *selections, size_t count,
                              enum qplot_format format);
