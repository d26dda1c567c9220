/* A folder of gnuplot scripts and the pictures that they draw. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "base/message.h"
#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"

enum {
    QPLOT_TERMINAL_LINE = 17 /* the pixels of a picture's height that one line of a terminal stands for */
};

/* A place where the page shows values on hover, in pixels from the picture's bottom left corner. */
struct qplot_hover {
    double x, y;
    char *text;
    double radius;
    size_t row; /* the number by which the page links it to a row and a card; or 0 */
};

struct qplot_drawing {
    FILE *script; /* append gnuplot commands; the terminal and the output file are already set */
    char *name;   /* of its files, without the extension */
    char *title;
    int width, height; /* in pixels */
    enum qplot_picture format;
    bool minor; /* set it to keep the picture off the terminal */
    struct qplot_hover *hovers;
    size_t hover_count;
    char *svg; /* after qplot_gallery_render(); NULL if it could not be drawn */

    struct qprof_buffer commands; /* what `script` writes to */
};

struct qplot_gallery {
    char *directory;
    enum qplot_picture format;
    struct qplot_drawing **drawings;
    size_t drawing_count;
    int lock; /* of the folder, or -1 */
};

/* Touches no file yet. */
struct qplot_gallery *qplot_gallery_new(const char *directory, enum qplot_picture format);
void qplot_gallery_free(struct qplot_gallery *gallery);

/* Start NAME.gp, which draws NAME.svg. `name` is made of letters, digits, '-' and '_'. The gallery owns
 * the drawing. Text is never "enhanced": _ ^ { } stand for themselves. Multiply point sizes by
 * the script's variable `dot`, which evens them out over the formats. */
struct qplot_drawing *qplot_gallery_add(struct qplot_gallery *gallery, const char *name, const char *title,
                                        int width, int height);

/* Create the folder, write the scripts and draw them: always as SVG, for the page, and in the gallery's
 * format. Terminal pictures go to `terminal`. A script that the user has edited is neither replaced nor
 * run, and its picture is left alone: the fresh one becomes NAME.new.gp, with a message. A missing or
 * failing gnuplot costs a warning. Returns 0, or a negative errno if the scripts cannot be written.
 * Other commands wait for the folder until the gallery is freed, so what it holds is from one of them. */
int qplot_gallery_render(struct qplot_gallery *gallery, FILE *terminal, struct qprof_error *error);

/* Remove from a rendered gallery's folder the unedited scripts, with their pictures, that it no longer has.
 */
void qplot_gallery_remove_stale(const struct qplot_gallery *gallery);

/* Write any text as a quoted gnuplot string, for a command or a data block, in which nothing is run or
 * expanded. It is cut to `columns` characters (0: no limit). */
void qplot_script_text(FILE *script, const char *text, size_t columns);

enum qplot_script_state {
    QPLOT_SCRIPT_ABSENT,
    QPLOT_SCRIPT_UNTOUCHED, /* as qplot wrote it */
    QPLOT_SCRIPT_EDITED,    /* or unreadable, or never qplot's */
};

enum qplot_script_state qplot_script_state(const char *path);

/* The whole script that draws STEM.FORMAT, with its checksum. The caller frees it. */
char *qplot_script_compose(const struct qplot_drawing *drawing, const char *stem);

/* The columns that a terminal picture takes. */
size_t qplot_picture_columns(void);

/* "svg", "png", "pdf" or "terminal": the values of a script's variable `format`. */
const char *qplot_picture_name(enum qplot_picture format);
