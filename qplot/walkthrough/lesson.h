/* The stencil lesson: its figures (lesson.c), its code (source.c), its reasons (explain.c), and all of those
 * put before the student (show.c). */
#pragma once

#include "base/installed.h"
#include "qplot/analysis/analysis.h"
#include "qplot/support/quantity.h"

enum {
    QPLOT_VERSIONS = 5
};

/* examples/stencil's stencil.c, and haswell.csv, the recorded trace. */
extern const struct qprof_embedded_file qplot_lesson_files[];

struct qplot_grid {
    long size, depth, tile, threads;
};

/* The five versions on one machine. */
struct qplot_stencil_run {
    struct qplot_grid grid;
    struct qprof_report report;
    struct qplot_ceilings ceilings;
    struct qplot_analysis analysis;
    const struct qplot_codelet *version[QPLOT_VERSIONS];
};

/* It points into itself, so it must stay where it is. */
struct qplot_lesson {
    struct qplot_stencil_run own, recorded;
    const struct qplot_stencil_run *counted; /* `own`, or `recorded` if that has no traffic but RAM's */
    bool shortened;                          /* for lack of memory */
    bool disturbed; /* other programs kept the machine busy, so the times explain nothing */
    char *report_path;
};

struct qplot_lesson_options {
    struct qplot_grid grid; /* a depth or threads of 0 is chosen to suit the machine */
    const char *machine;    /* whose caches to model; NULL for this one's */
    bool recorded;          /* trace nothing */
    const char *directory;
    enum qplot_format format;
    enum qplot_picture picture;
};

/* Run the stencil, write its report into the directory, and analyse it. Returns 0, a negative errno, or the
 * signal that interrupted it. Free the lesson in any case. */
int qplot_lesson_measure(const struct qplot_lesson_options *options, struct qplot_lesson *lesson,
                         struct qprof_error *error);

void qplot_lesson_free(struct qplot_lesson *lesson);

/* The greatest depth up to `wanted` at which the grids leave room to spare in `available` bytes; or 0. */
long qplot_depth_that_fits(long size, long wanted, double available);

/* The caller frees each of these texts. */

/* What a version changes in the source: lines that begin with '+', '-' or a space. They start with
 * the definitions of the macros that are new in it. */
char *qplot_lesson_change(int version);

/* These have one paragraph a line. */
char *qplot_lesson_opening(const struct qplot_lesson *lesson);
char *qplot_lesson_result(const struct qplot_lesson *lesson, int version);
char *qplot_lesson_reasons(const struct qplot_lesson *lesson, int version);

/* The level that those reasons are chiefly about: the farthest at which traffic falls, or else RAM. */
enum qprof_level qplot_lesson_level(const struct qplot_lesson *lesson, int version);

/* Print the lesson, and write its scripts, pictures and page. Returns 0 or a negative errno. */
int qplot_lesson_show(const struct qplot_lesson *lesson, const struct qplot_lesson_options *options,
                      struct qprof_error *error);
