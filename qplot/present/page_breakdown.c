/* The page's tree of call paths, and its tables of arrays. */
#include <math.h>

#include "base/array.h"
#include "cache/pattern/counts.h"
#include "qplot/import/arrays.h"
#include "qplot/present/context.h"
#include "qplot/present/page_parts.h"
#include "qplot/render/names.h"
#include "qplot/render/page.h"
#include "qplot/support/memory.h"

enum {
    NAME_COLUMNS = 40,
    OPEN_DEPTH = 3,   /* of a tree with no times */
    MOST_ARRAYS = 12, /* of one row */
};

/* Of the run: a path with less is left out unless it leads to a row, and one with more starts unfolded. */
static const double least_share = 0.002, open_share = 0.1;

static void write_figure(FILE *out, double value, enum qplot_unit unit)
{
    fprintf(out, "<span>%s</span>", qplot_quantity(value, unit).text);
}

static void write_path(FILE *out, const struct qplot_path *path, const char *name, const char *tag,
                       const struct qplot_codelet *codelet, double total)
{
    size_t rank = codelet ? codelet->rank : 0;
    /* A path that is the whole row must show the row's own figure, however the two would round. */
    bool is_row = codelet && fabs(path->seconds / codelet->row->figure[QPROF_SECONDS] - 1) < 0.01;
    double share = is_row ? codelet->share : path->seconds / total;

    fprintf(out, "<%s class=path style=\"--depth:%u;--share:%.1f%%\"", tag, path->depth,
            100 * fmax(share, 0));
    if (rank)
        fprintf(out, " data-row=%zu", rank);
    fputs("><span title=\"", out);
    qplot_html_text(out, path->name);
    fputs("\">", out);
    qplot_html_element(out, path->is_loop ? "i" : "b", name);
    fputs(path->inlined ? " <small>inlined</small>" : "", out);
    if (rank)
        fprintf(out, " <a class=rank href=#card-%zu>%zu</a>", rank, rank);
    fputs("</span>", out);
    write_figure(out, path->seconds, QPLOT_SECONDS);
    write_figure(out, share, QPLOT_PERCENT);
    write_figure(out, path->flops, QPLOT_NUMBER);
    write_figure(out, path->bytes[QPROF_RAM], QPLOT_BYTES);
    fprintf(out, "</%s>\n", tag);
}

static const struct qplot_codelet *codelet_of(const struct qplot_analysis *analysis,
                                              const struct qplot_path *path)
{
    const struct qprof_row *row =
        qplot_starts_row(path) ? qprof_report_find_row(analysis->report, path->row) : NULL;

    return row ? &analysis->codelets[row - analysis->report->rows] : NULL;
}

void qplot_html_call_tree(FILE *out, const struct qplot_call_tree *tree,
                          const struct qplot_analysis *analysis)
{
    struct {
        bool shown, has_children;
    } *state = qplot_allocate(tree->count, sizeof *state);
    const char **whole = qplot_allocate(tree->count, sizeof *whole);
    double total = 0;
    unsigned open = 0;

    for (size_t i = 0; i < tree->count; i++)
        total += tree->paths[i].parent ? 0 : fmax(tree->paths[i].seconds, 0);
    bool timed = total > 0;
    total = fmax(total, analysis->report->run_seconds);
    for (size_t i = tree->count; i-- > 0;) {
        const struct qplot_path *path = &tree->paths[i];
        state[i].shown =
            state[i].has_children || codelet_of(analysis, path) || path->seconds > least_share * total;
        if (path->parent)
            state[path->parent - tree->paths].has_children |= state[i].shown;
        whole[i] = state[i].shown ? path->name : NULL;
    }
    char **names = qplot_shorten_names(whole, tree->count, NAME_COLUMNS);
    fputs("<div class=tree><div class=\"path heading\"><span>with all that it calls</span><span>time</span>"
          "<span>of run</span><span>flops</span><span>RAM bytes</span></div>\n",
          out);
    for (size_t i = 0; i < tree->count; i++) {
        const struct qplot_path *path = &tree->paths[i];
        if (!state[i].shown)
            continue;
        for (; open > path->depth; open--)
            fputs("</details>", out);
        if (state[i].has_children)
            fputs((timed ? path->seconds > open_share * total : path->depth < OPEN_DEPTH) ? "<details open>"
                                                                                          : "<details>",
                  out);
        open += state[i].has_children;
        write_path(out, path, names[i], state[i].has_children ? "summary" : "div", codelet_of(analysis, path),
                   total);
    }
    for (; open > 0; open--)
        fputs("</details>", out);
    fputs("</div>\n", out);
    qplot_free_names(names, tree->count);
    free(whole);
    free(state);
}

bool qplot_has_arrays(const struct qplot_selection *selection)
{
    size_t count = 0;

    for (size_t i = 0; i < selection->count && count == 0; i++)
        free(qplot_arrays_of(selection->codelets[i]->report, selection->codelets[i]->row->region, &count));
    return count > 0;
}

static void add_array(struct qplot_table *table, const struct qplot_array_use *array)
{
    char *label = qplot_array_label(array->name, array->variable);

    qplot_table_text(table, label);
    for (int level = QPROF_RAM; level >= 0; level--)
        qplot_table_number(table, array->bytes[level]);
    qplot_table_number(table, array->size);
    qplot_table_worded(table,
                       array->stride == 0                  ? "scattered"
                       : array->stride == QPROF_CONTIGUOUS ? "contiguous"
                                                           : QPLOT_SIZE(array->stride),
                       array->stride);
    qplot_table_number(table, array->line_use);
    free(label);
}

void qplot_html_arrays(FILE *out, const struct qplot_selection *selection, bool named)
{
    static const struct qplot_column columns[] = {
        {NULL, "#", QPLOT_COUNT, false},
        {NULL, "region", QPLOT_NUMBER, false},
        {NULL, "array", QPLOT_NUMBER, false},
        {NULL, "RAM\nbytes", QPLOT_BYTES, true},
        {NULL, "L4\nbytes", QPLOT_BYTES, true},
        {NULL, "L3\nbytes", QPLOT_BYTES, true},
        {NULL, "L2\nbytes", QPLOT_BYTES, true},
        {NULL, "L1\nbytes", QPLOT_BYTES, true},
        {NULL, "size", QPLOT_BYTES, true},
        {NULL, "stride", QPLOT_BYTES, true},
        {NULL, "of each\nline used", QPLOT_PERCENT, true},
    };
    size_t first = named ? 0 : 2, count;

    if (!qplot_has_arrays(selection))
        return;
    struct qplot_table *table = qplot_table_begin_html(out, columns + first, QPROF_COUNT_OF(columns) - first);
    for (size_t i = 0; i < selection->count; i++) {
        const struct qplot_codelet *codelet = selection->codelets[i];
        struct qplot_array_use *arrays = qplot_arrays_of(codelet->report, codelet->row->region, &count);
        for (size_t j = 0; j < count && j < MOST_ARRAYS; j++) {
            if (named) {
                qplot_table_number(table, (double)codelet->rank);
                qplot_table_text(table, codelet->row->region);
            }
            add_array(table, &arrays[j]);
        }
        free(arrays);
    }
    qplot_table_end(table);
}
