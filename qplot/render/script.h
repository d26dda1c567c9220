/* Saving gnuplot scripts without losing a user's edits. */
#ifndef QPLOT_RENDER_SCRIPT_H
#define QPLOT_RENDER_SCRIPT_H

#include "qplot/render/gallery.h"

enum qplot_script_state {
    QPLOT_SCRIPT_ABSENT,
    QPLOT_SCRIPT_UNTOUCHED, /* as qplot wrote it */
    QPLOT_SCRIPT_EDITED,    /* or unreadable, or never qplot's */
};

enum qplot_script_state qplot_script_state(const char *path);

/* The whole script that draws STEM.FORMAT, with its checksum. The caller frees it. */
char *qplot_script_compose(const struct qplot_drawing *drawing, const char *stem);

/* "svg", "png", "pdf" or "terminal": the values of a script's variable `format`. */
const char *qplot_picture_name(enum qplot_picture format);

#endif
