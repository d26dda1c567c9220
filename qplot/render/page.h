/* Parts of a self-contained HTML page. Between begin and end, write markup to `out` with stdio, users'
 * text with qplot_html_text(), and tables with qplot_table_begin_html().
 *
 * The style sheet knows h2, h3, p, ul, details and pre, and the classes "note" (a caveat), "dim", "lead",
 * "card" (a framed section), and, for a <span> that is a line of a <pre>, "added", "removed" and "hot". */
#pragma once

#include <stdio.h>

#include "qplot/render/gallery.h"

#define QPLOT_PAGE_NAME "index.html"

enum {
    QPLOT_PAGE_TEXT_COLUMNS = 48 /* of a name in a table */
};

struct qplot_page {
    FILE *out;
    struct qprof_buffer html;
};

/* The page must stay where it is until qplot_page_end(). */
void qplot_page_begin(struct qplot_page *page, const char *title);

/* Write the page as QPLOT_PAGE_NAME in a rendered gallery's folder, and free it. A file of that name that
 * qplot did not write is left alone, and is an error. Returns 0 or a negative errno. */
int qplot_page_end(struct qplot_page *page, const struct qplot_gallery *gallery, struct qprof_error *error);

/* Write text, escaped for an element or a quoted attribute. Newlines and tabs are kept. */
void qplot_html_text(FILE *out, const char *text);

/* Write <TAG>text</TAG>. `tag` may carry attributes: "p class=note". */
void qplot_html_element(FILE *out, const char *tag, const char *text);

/* Write each line as such an element, and free them. */
void qplot_html_lines(FILE *out, const char *tag, char *lines);

/* Embed a rendered picture with its values on hover, or say that gnuplot did not draw it. NULL is nothing.
 * On a phone, a narrow picture takes the place of the one before it. */
void qplot_html_drawing(FILE *out, const struct qplot_drawing *drawing);
