#include "qplot/render/page.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/installed.h"
#include "qplot/render/chart.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

#define OPENING                                                                                              \
    "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8><meta name=generator content=qplot>\n"

extern const struct qprof_embedded_file qplot_page_files[];

void qplot_html_text(FILE *out, const char *text)
{
    static const char special[] = "<>&\"'\n\t";
    static const char *const replacements[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&#39;", "\n", "\t"};

    while (*text) {
        size_t length = strcspn(text, special);
        char *part = qplot_checked(strndup(text, length)), *printable = qplot_printable(part, 0);
        fputs(printable, out);
        free(printable);
        free(part);
        text += length;
        if (*text)
            fputs(replacements[strchr(special, *text++) - special], out);
    }
}

void qplot_html_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    qplot_html_text(out, text);
    fprintf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void qplot_html_lines(FILE *out, const char *tag, char *lines)
{
    for (char *rest, *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        qplot_html_element(out, tag, line);
        fputc('\n', out);
    }
    free(lines);
}

void qplot_page_begin(struct qplot_page *page, const char *title)
{
    FILE *out = page->out = qplot_string_begin(&page->html);

    fputs(OPENING "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=Content-Security-Policy "
                  "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
          out);
    qplot_html_element(out, "title", title);
    fprintf(out, "\n<style>\n%s</style></head><body><main>\n",
            qprof_embedded_text(qplot_page_files, "page.css"));
    qplot_html_element(out, "h1", title);
    fputc('\n', out);
}

static bool is_foreign_file(const char *path)
{
    char start[sizeof OPENING] = "";
    FILE *file = fopen(path, "re");

    if (!file)
        return errno != ENOENT;
    bool foreign = fread(start, 1, strlen(OPENING), file) > 0 && strcmp(start, OPENING) != 0;
    fclose(file);
    return foreign;
}

int qplot_page_end(struct qplot_page *page, const struct qplot_gallery *gallery, struct qprof_error *error)
{
    char *path = qplot_format("%s/" QPLOT_PAGE_NAME, gallery->directory);

    fprintf(page->out,
            "</main><div id=tip hidden></div><div id=choices hidden></div>\n<script>(() => "
            "{\n%s%s})();</script></body></html>\n",
            qprof_embedded_text(qplot_page_files, "page.js"),
            qprof_embedded_text(qplot_page_files, "links.js"));
    char *html = qplot_string_end(&page->html);
    int result = is_foreign_file(path) ? -EEXIST : qprof_replace_file(path, html, page->html.size);
    if (result != 0)
        qprof_fail(error, result, "cannot write %s: %s; name another folder with --output", path,
                   result == -EEXIST ? "a file of that name is there that qplot did not write"
                                     : strerror(-result));
    free(html);
    free(path);
    return result;
}

/* If `at` starts an SVG id or a reference to one, the length up to the id itself; otherwise 0. */
static size_t id_lead(const char *at)
{
    static const char *const leads[] = {" id='", " id=\"", "href='#", "href=\"#", "url(#", NULL};

    for (const char *const *lead = leads; *lead; lead++) {
        if (*at == **lead && strncmp(at, *lead, strlen(*lead)) == 0)
            return strlen(*lead);
    }
    return 0;
}

/* gnuplot gives every picture the same ids, which must differ within a page. Its <title> elements would
 * show as tooltips that say "gnuplot_plot_1". */
static void write_svg(FILE *out, const char *at, const char *end, const char *name)
{
    bool in_tag = false;

    while (at < end) {
        size_t lead = in_tag ? id_lead(at) : 0;
        const char *title_end = *at == '<' && strncmp(at, "<title>", 7) == 0 ? strstr(at, "</title>") : NULL;
        if (title_end) {
            at = title_end + strlen("</title>");
        } else if (lead) {
            fwrite_unlocked(at, 1, lead, out);
            fputs_unlocked(name, out);
            at += lead;
        } else {
            in_tag = *at == '<' || (in_tag && *at != '>');
            putc_unlocked(*at++, out);
        }
    }
}

void qplot_html_drawing(FILE *out, const struct qplot_drawing *drawing)
{
    const char *start = drawing && drawing->svg ? strstr(drawing->svg, "<svg") : NULL;

    if (!start) {
        if (drawing)
            fprintf(out, "<p class=note>gnuplot did not draw %s.gp.</p>\n", drawing->name);
        return;
    }
    fprintf(out, "<figure id=\"%s\"%s aria-label=\"", drawing->name,
            drawing->width <= QPLOT_NARROW_WIDTH ? " class=narrow" : "");
    qplot_html_text(out, drawing->title);
    fputs("\">", out);
    write_svg(out, start, strstr(start, "</svg>"), drawing->name);
    for (const struct qplot_hover *hover = drawing->hovers; hover < drawing->hovers + drawing->hover_count;
         hover++) {
        fprintf(out, "<circle class=spot cx=\"%.0f\" cy=\"%.0f\" r=\"%.0f\"", hover->x,
                drawing->height - hover->y, hover->radius);
        if (hover->row)
            fprintf(out, " data-row=%zu", hover->row);
        fputc('>', out);
        qplot_html_element(out, "title", hover->text);
        fputs("</circle>\n", out);
    }
    fputs("</svg></figure>\n", out);
}
