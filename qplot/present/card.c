/* A row's card on the page. */
#include <math.h>
#include <string.h>

#include "qplot/present/context.h"
#include "qplot/present/dependence.h"
#include "qplot/present/describe.h"
#include "qplot/present/page_parts.h"
#include "qplot/render/page.h"
#include "qplot/render/text.h"

enum {
    SUMMARY_COLUMNS = 85,
    CARD_COLUMNS = 400,
};

/* The indentation that all its lines have. */
static size_t common_indent(const struct qplot_loop_line *lines, size_t count)
{
    size_t least = SIZE_MAX;

    for (const struct qplot_loop_line *line = lines; line < lines + count; line++) {
        size_t indent = strspn(line->text, " ");
        if (*line->place && line->text[indent] && line->text[indent] != '#' && indent < least)
            least = indent;
    }
    return least;
}

static void write_listing(FILE *out, const char *title, const struct qplot_loop_line *lines, size_t count,
                          bool open)
{
    int place_width = 0, text_width = 0, runs_width = 0;
    size_t indent = common_indent(lines, count);

    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        place_width = (int)fmax(place_width, (double)strlen(lines[i].place));
        text_width =
            (int)fmax(text_width, *lines[i].annotation ? fmin((double)strlen(lines[i].text), 60) : 0);
        runs_width = isnan(lines[i].executions) ? runs_width : 8;
    }
    fprintf(out,
            "<details%s><summary>%s <small>with each line's share of the time%s</small></summary><pre "
            "tabindex=0>",
            open ? " open" : "", title, runs_width ? ", and its runs in an iteration" : "");
    for (const struct qplot_loop_line *line = lines; line < lines + count; line++) {
        char *text = qplot_format(
            "%4s%*s  %*s  %-*s  ", line->time_share > 0 ? QPLOT_SHARE(line->time_share) : "", runs_width,
            isnan(line->executions) ? "" : qplot_quantity(line->executions, QPLOT_COUNT).text, place_width,
            line->place, text_width, line->text + (strspn(line->text, " ") < indent ? 0 : indent));
        qplot_html_element(out,
                           !*line->place             ? "span class=dim"
                           : line->time_share >= 0.1 ? "span class=hot"
                                                     : "span",
                           *line->place ? text : line->text);
        if (*line->annotation)
            qplot_html_element(out, "span class=dim", line->annotation);
        fputc('\n', out);
        free(text);
    }
    fputs("</pre></details>\n", out);
}

/* Takes `text`. */
static void write_term(FILE *out, const char *term, char *text)
{
    if (*text) {
        qplot_html_element(out, "dt", term);
        qplot_html_element(out, "dd", text);
    }
    free(text);
}

static void write_context(FILE *out, const struct qplot_call_tree *tree, const struct qplot_codelet *codelet,
                          size_t columns)
{
    fputs("<dl class=context>", out);
    write_term(out, "Arrays", qplot_describe_arrays(codelet, columns));
    write_term(out, "Called from", qplot_describe_callers(tree, codelet, columns));
    fputs("</dl>\n", out);
}

static void write_heading(FILE *out, const struct qplot_codelet *codelet, const char *name)
{
    char *verdict = qplot_describe_verdict(codelet);

    fprintf(out, "<h3><span class=rank>%zu</span> ", codelet->rank);
    qplot_html_element(out, "span class=name", name);
    fputs(" <span class=verdict>", out);
    if (codelet->share > 0)
        fprintf(out, "%s of the run%s", QPLOT_SHARE(codelet->share), *verdict ? " &middot; " : "");
    qplot_html_text(out, verdict);
    fputs("</span></h3>", out);
    free(verdict);
}

void qplot_html_summary(FILE *out, const struct qplot_call_tree *tree, const struct qplot_codelet *codelet,
                        const char *name)
{
    const struct qplot_diagnosis *diagnosis = &codelet->diagnosis;

    fprintf(out, "<a href=#card-%zu data-row=%zu>", codelet->rank, codelet->rank);
    write_heading(out, codelet, name);
    if (diagnosis->cured && codelet->expected_seconds > 0) {
        fputs("<p>Cure: <b>", out);
        for (const char *at = qplot_cure_name(diagnosis->cured->suggestion.cure); *at; at++)
            fputc(*at == '_' ? ' ' : *at, out);
        fprintf(out, "</b>, which would save %s.</p>", QPLOT_DURATION(codelet->expected_seconds));
    }
    write_context(out, tree, codelet, SUMMARY_COLUMNS);
    fputs("</a>\n", out);
}

static void write_variants(FILE *out, const struct qplot_codelet *codelet)
{
    struct qprof_buffer text;

    qplot_print_variants(qplot_string_begin(&text), codelet, true);
    char *html = qplot_string_end(&text);
    if (*html)
        fprintf(out, "<details%s><summary>Measured variants</summary>%s</details>\n",
                codelet->row->loop && strstr(html, "<table") ? " open" : "", html);
    free(html);
}

static void write_traffic(FILE *out, const struct qplot_codelet *codelet)
{
    if (codelet->traffic_level == QPLOT_BOUND_UNKNOWN)
        return;
    fputs("<details><summary>Traffic</summary>", out);
    qplot_print_levels(out, codelet, true);
    qplot_html_arrays(out, &(struct qplot_selection){.codelets = &codelet, .count = 1}, false);
    fputs("</details>\n", out);
}

static void write_model(FILE *out, const struct qplot_codelet *codelet)
{
    fputs("<details><summary>Model and bounds</summary>", out);
    qplot_html_lines(out, "p", qplot_describe_model(codelet));
    qplot_html_lines(out, "p", qplot_describe_gains(codelet));
    qplot_html_lines(out, "p", qplot_describe_spread(codelet));
    qplot_html_lines(out, "p", qplot_describe_dependence(codelet));
    fputs("<dl>", out);
    write_term(out, "Name", qplot_printable(codelet->row->region, 0));
    for (size_t i = 0; codelet->loop && i < codelet->loop->fact_count; i++)
        write_term(out, codelet->loop->facts[i].title, qplot_format("%s", codelet->loop->facts[i].text));
    fputs("</dl></details>\n", out);
}

void qplot_html_card(FILE *out, const struct qplot_call_tree *tree, const struct qplot_codelet *codelet,
                     const char *name, bool open)
{
    const struct qplot_loop_details *loop = codelet->loop;

    fprintf(out, "<section class=card id=card-%zu data-row=%zu><details%s><summary>", codelet->rank,
            codelet->rank, open ? " open" : "");
    write_heading(out, codelet, name);
    fputs("</summary>\n", out);
    write_context(out, tree, codelet, CARD_COLUMNS);
    fputs("<ul>", out);
    qplot_html_lines(out, "li", qplot_advice(codelet));
    fputs("</ul>\n", out);
    qplot_html_lines(out, "p class=note", qplot_cautions(codelet));
    if (loop)
        write_listing(out, "Source", loop->source, loop->source_count, true);
    write_variants(out, codelet);
    write_traffic(out, codelet);
    write_model(out, codelet);
    if (loop)
        write_listing(out, "Assembly", loop->assembly, loop->assembly_count, false);
    fputs("</details></section>\n", out);
}
