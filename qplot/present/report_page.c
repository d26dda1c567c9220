/* The page of one report. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "qplot/present/dependence.h"
#include "qplot/present/describe.h"
#include "qplot/present/outputs.h"
#include "qplot/render/page.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

/* A browser takes seconds over more. */
enum {
    MOST_ROWS = 2000,
    MOST_CARDS = 300,
};

/* Write each line as an element, and free them. */
static void write_lines(FILE *out, const char *tag, char *lines)
{
    for (char *rest, *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        qplot_html_element(out, tag, line);
        fputc('\n', out);
    }
    free(lines);
}

static void write_listing(FILE *out, const char *title, const struct qplot_loop_line *lines, size_t count)
{
    int place_width = 0, text_width = 0;

    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        place_width = (int)fmax(place_width, (double)strlen(lines[i].place));
        text_width =
            (int)fmax(text_width, *lines[i].annotation ? fmin((double)strlen(lines[i].text), 60) : 0);
    }
    fprintf(out, "<details><summary>%s</summary><pre><span class=dim> time    runs</span>\n", title);
    for (const struct qplot_loop_line *line = lines; line < lines + count; line++) {
        char *text =
            qplot_format("%5s %7s  %*s  %-*s  ", line->time_share > 0 ? QPLOT_SHARE(line->time_share) : "",
                         isnan(line->executions) ? "" : qplot_quantity(line->executions, QPLOT_COUNT).text,
                         place_width, line->place, text_width, line->text);
        qplot_html_element(out, line->time_share >= 0.1 ? "span class=hot" : "span", text);
        qplot_html_element(out, "span class=dim", line->annotation);
        fputc('\n', out);
        free(text);
    }
    fputs("</pre></details>\n", out);
}

static void write_loop(FILE *out, const struct qplot_loop_details *loop)
{
    fputs("<dl>", out);
    for (size_t i = 0; i < loop->fact_count; i++) {
        qplot_html_element(out, "dt", loop->facts[i].title);
        qplot_html_element(out, "dd", loop->facts[i].text);
    }
    fputs("</dl>\n", out);
    write_listing(out, "Source", loop->source, loop->source_count);
    write_listing(out, "Assembly", loop->assembly, loop->assembly_count);
}

static void write_card(FILE *out, const struct qplot_codelet *codelet)
{
    char *verdict = qplot_describe_verdict(codelet);
    char *name = qplot_printable(codelet->row->region, 0);

    fprintf(out, "<section class=card><h3>%zu. ", codelet->rank);
    qplot_html_text(out, name);
    free(name);
    fprintf(out, " <span class=dim>%s</span></h3>\n<ul>", verdict);
    free(verdict);
    write_lines(out, "li", qplot_advice(codelet));
    fputs("</ul>\n", out);
    write_lines(out, "p class=note", qplot_cautions(codelet));
    write_lines(out, "p class=dim", qplot_describe_model(codelet));
    write_lines(out, "p class=dim", qplot_describe_gains(codelet));
    write_lines(out, "p class=dim", qplot_describe_spread(codelet));
    write_lines(out, "p class=dim", qplot_describe_dependence(codelet));
    qplot_print_variants(out, codelet, true);
    if (codelet->traffic_level != QPLOT_BOUND_UNKNOWN) {
        fputs("<details><summary>Each level</summary>", out);
        qplot_print_levels(out, codelet, true);
        fputs("</details>\n", out);
    }
    if (codelet->loop)
        write_loop(out, codelet->loop);
    fputs("</section>\n", out);
}

static void write_pictures(FILE *out, const struct qplot_gallery *gallery)
{
    if (gallery->drawing_count > 0)
        fputs("<h2 id=pictures>Pictures</h2>\n<p class=dim>Point at a mark to see its values.</p>\n", out);
    for (size_t i = 0; i < gallery->drawing_count; i++) {
        if (!gallery->drawings[i]->minor)
            qplot_html_drawing(out, gallery->drawings[i]);
    }
    for (size_t i = 0; i < gallery->drawing_count; i++) {
        if (gallery->drawings[i]->minor) {
            fputs("<details>", out);
            qplot_html_element(out, "summary", gallery->drawings[i]->title);
            qplot_html_drawing(out, gallery->drawings[i]);
            fputs("</details>\n", out);
        }
    }
}

static struct qplot_selection first_of(FILE *out, const struct qplot_selection *selection, size_t most)
{
    struct qplot_selection first = *selection;

    if (first.count > most) {
        fprintf(out, "<p class=note>These are the first %zu of %zu. qplot --format csv gives them all.</p>\n",
                most, first.count);
        first.count = most;
    }
    return first;
}

int qplot_write_page(const struct qplot_gallery *gallery, const struct qplot_selection *selection,
                     struct qprof_error *error)
{
    const struct qplot_analysis *analysis = selection->analysis;
    struct qplot_page page;

    qplot_page_begin(&page, selection->path);
    FILE *out = page.out;
    fprintf(out, "<nav><a href=#regions>Regions</a>%s<a href=#advice>What to try</a></nav>\n",
            gallery->drawing_count ? "<a href=#pictures>Pictures</a>" : "");
    write_lines(out, "p", qplot_describe_run(analysis, true));
    write_lines(out, "p", qplot_caption(analysis));
    write_lines(out, "p class=note", qplot_describe_caveats(analysis, selection->path));
    write_lines(out, "p", qplot_describe_program_gain(analysis));
    write_lines(out, "p class=dim", qplot_describe_program_bounds(analysis));

    fputs("<h2 id=regions>Regions</h2>\n<p class=dim>Click a heading to sort. ~ marks an estimate, and ? a "
          "tentative bound.</p>\n",
          out);
    struct qplot_selection rows = first_of(out, selection, MOST_ROWS);
    qplot_print_view(out, &rows, QPLOT_VIEW_PAGE, true);
    qplot_print_view(out, &rows, QPLOT_VIEW_RANKS, true);
    qplot_print_sources(out, &rows, true);
    qplot_print_events(out, &rows, true);
    write_pictures(out, gallery);

    fputs("<h2 id=advice>What to try</h2>\n", out);
    struct qplot_selection cards = first_of(out, selection, MOST_CARDS);
    for (size_t i = 0; i < cards.count; i++)
        write_card(out, cards.codelets[i]);
    return qplot_page_end(&page, gallery, error);
}
