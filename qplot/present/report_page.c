/* The page of one report: its views on the left, and a card for each row on the right. */
#include <stdlib.h>

#include "qplot/present/breakdown.h"
#include "qplot/present/describe.h"
#include "qplot/present/outputs.h"
#include "qplot/present/page_parts.h"
#include "qplot/render/page.h"

enum {
    MOST_ROWS = 2000, /* a browser takes seconds over more */
    MOST_ROWS_WITH_ARRAYS = 400,
};

static struct qplot_selection first_of(const struct qplot_selection *selection, size_t most)
{
    struct qplot_selection first = *selection;

    first.count = first.count < most ? first.count : most;
    return first;
}

static void write_summary(FILE *out, const struct qplot_selection *rows, char **names,
                          const struct qplot_call_tree *tree)
{
    qplot_html_lines(out, "p class=lead", qplot_describe_program_gain(rows->analysis));
    if (rows->count <= QPLOT_ADVISED_ROWS)
        return;
    fputs("<div class=best>\n", out);
    for (size_t i = 0, shown = 0; i < rows->count && shown < QPLOT_ADVISED_ROWS; i++) {
        if (!rows->codelets[i]->has_loops) {
            qplot_html_summary(out, tree, rows->codelets[i], names[i]);
            shown++;
        }
    }
    fputs("</div>\n", out);
}

static void write_other_pictures(FILE *out, const struct qplot_gallery *gallery)
{
    for (size_t i = 1; i < gallery->drawing_count; i++) {
        if (!gallery->drawings[i]->minor)
            qplot_html_drawing(out, gallery->drawings[i]);
    }
    for (size_t i = 1; i < gallery->drawing_count; i++) {
        if (gallery->drawings[i]->minor) {
            fputs("<details>", out);
            qplot_html_element(out, "summary", gallery->drawings[i]->title);
            qplot_html_drawing(out, gallery->drawings[i]);
            fputs("</details>\n", out);
        }
    }
}

static void write_navigation(FILE *out, bool pictures, bool paths, bool arrays)
{
    fprintf(out, "<nav><a href=#regions>Regions</a>%s%s%s<a href=#advice>What to try</a>\n",
            paths ? "<a href=#paths>Call paths</a>" : "", arrays ? "<a href=#arrays>Arrays</a>" : "",
            pictures ? "<a href=#pictures>More pictures</a>" : "");
    fputs("<output id=matches></output><input id=filter type=search aria-label=Filter "
          "placeholder=\"Filter by name, cause, array or caller ( / )\"></nav>\n",
          out);
}

static void write_views(FILE *out, const struct qplot_gallery *gallery, const struct qplot_selection *rows,
                        const struct qplot_call_tree *tree)
{
    struct qplot_selection with_arrays = first_of(rows, MOST_ROWS_WITH_ARRAYS);

    fputs("<section id=regions aria-label=Regions>", out);
    qplot_print_view(out, rows, QPLOT_VIEW_PAGE, true);
    fputs("<p class=hint>Choose a row, a mark or a card to see the other two; j and k step through them. A "
          "heading "
          "sorts. ~ marks an estimate, and ? a tentative bound.</p></section>\n",
          out);
    qplot_html_drawing(out, gallery->drawing_count ? gallery->drawings[0] : NULL);
    qplot_print_view(out, rows, QPLOT_VIEW_RANKS, true);
    qplot_print_sources(out, rows, true);
    qplot_print_events(out, rows, true);
    if (tree->count) {
        fputs("<h2 id=paths>Call paths</h2>\n", out);
        qplot_html_lines(out, "p class=dim", qplot_describe_time(rows->analysis->report));
        qplot_html_call_tree(out, tree, rows->analysis);
    }
    if (qplot_has_arrays(&with_arrays)) {
        fputs("<h2 id=arrays>Arrays</h2>\n", out);
        qplot_html_arrays(out, &with_arrays, true);
    }
    if (gallery->drawing_count > 1)
        fputs("<h2 id=pictures>More pictures</h2>\n", out);
    write_other_pictures(out, gallery);
    qplot_html_lines(out, "p class=dim", qplot_describe_program_bounds(rows->analysis));
}

int qplot_write_page(const struct qplot_gallery *gallery, const struct qplot_selection *selection,
                     struct qprof_error *error)
{
    const struct qplot_analysis *analysis = selection->analysis;
    struct qplot_selection rows = first_of(selection, MOST_ROWS),
                           with_arrays = first_of(selection, MOST_ROWS_WITH_ARRAYS);
    struct qplot_call_tree tree = qplot_call_tree_of(analysis->report, NULL);
    char **names = qplot_short_names(rows.codelets, rows.count, QPLOT_PAGE_TEXT_COLUMNS);
    struct qplot_page page;

    qplot_page_begin(&page, selection->path);
    FILE *out = page.out;
    qplot_html_lines(out, "p class=dim", qplot_describe_run(analysis, true));
    qplot_html_lines(out, "p class=dim", qplot_caption(analysis));
    qplot_html_lines(out, "p class=note", qplot_describe_caveats(analysis, selection->path));
    if (rows.count < selection->count)
        fprintf(out, "<p class=note>These are the first %zu of %zu. qplot --format csv gives them all.</p>\n",
                rows.count, selection->count);
    write_summary(out, &rows, names, &tree);
    write_navigation(out, gallery->drawing_count > 1, tree.count > 0, qplot_has_arrays(&with_arrays));
    fputs("<div class=panes><div>\n", out);
    write_views(out, gallery, &rows, &tree);
    fputs("</div><aside id=advice aria-label=\"What to try\">\n", out);
    for (size_t i = 0; i < rows.count; i++)
        qplot_html_card(out, &tree, rows.codelets[i], names[i], i < QPLOT_ADVISED_ROWS);
    fputs("</aside></div>\n", out);
    qplot_free_names(names, rows.count);
    free(tree.paths);
    return qplot_page_end(&page, gallery, error);
}
