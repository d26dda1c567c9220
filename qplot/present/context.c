#include "qplot/present/context.h"

#include <math.h>
#include <string.h>

#include "qplot/import/arrays.h"
#include "qplot/render/names.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"

enum {
    MOST_ARRAYS = 4,
    ARRAY_COLUMNS = 44,
    FUNCTION_COLUMNS = 36,
};

static const double least_share = 0.03;

static int by_falling_bytes(const void *left, const void *right, void *level)
{
    const struct qplot_array_use *one = left, *other = right;

    QPLOT_ORDER_BY(fmax(other->bytes[*(int *)level], 0), fmax(one->bytes[*(int *)level], 0));
    return strcmp(one->name, other->name);
}

static char *list_arrays(const struct qplot_array_use *arrays, char **names, size_t shown, size_t count,
                         int level, double total)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    for (size_t i = 0; i < shown; i++)
        fprintf(out, "%s%s %s", i ? ", " : "", names[i],
                QPLOT_SHARE(fmin(arrays[i].bytes[level] / total, 1)));
    if (shown)
        fprintf(out, " of its %s bytes", qprof_level_name(level));
    if (shown && count > shown)
        fprintf(out, "; %zu more", count - shown);
    return qplot_string_end(&text);
}

char *qplot_describe_arrays(const struct qplot_codelet *codelet, size_t columns)
{
    int level = codelet->bound < QPLOT_BOUND_COMPUTE ? codelet->bound : codelet->traffic_level;
    size_t count, shown = 0;
    struct qplot_array_use *arrays = qplot_arrays_of(codelet->report, codelet->row->region, &count);
    char *labels[MOST_ARRAYS];

    level = level < QPROF_LEVEL_COUNT ? level : QPROF_L1;
    double total = codelet->level[level].bytes;
    if (count)
        qsort_r(arrays, count, sizeof *arrays, by_falling_bytes, &level);
    while (count && !(arrays[count - 1].bytes[level] > (count > 1 ? least_share : 0) * total))
        count--;
    for (; shown < count && shown < MOST_ARRAYS; shown++)
        labels[shown] = qplot_array_label(arrays[shown].name, arrays[shown].variable);
    char **names = qplot_shorten_names((const char *const *)labels, shown, ARRAY_COLUMNS);
    char *text = list_arrays(arrays, names, shown, count, level, total);
    for (size_t fewer = shown; fewer-- > 1 && columns && qplot_text_width(text) > columns;) {
        free(text);
        text = list_arrays(arrays, names, fewer, count, level, total);
    }
    for (size_t i = 0; i < shown; i++)
        free(labels[i]);
    qplot_free_names(names, shown);
    free(arrays);
    return text;
}

static double weight_of(const struct qplot_path *path)
{
    return path->seconds > 0 ? path->seconds : 1e-18 * fmax(path->bytes[QPROF_L1], 0);
}

/* The functions that lead to that of `path`, innermost first. */
static size_t list_callers(const struct qplot_path *path, const char *callers[QPLOT_MOST_PATH_DEPTH])
{
    size_t count = 0;

    while (path && path->is_loop)
        path = path->parent;
    for (path = path ? path->parent : NULL; path && count < QPLOT_MOST_PATH_DEPTH; path = path->parent)
        if (!path->is_loop)
            callers[count++] = path->name;
    return count;
}

static char *join_callers(char **names, size_t shown, size_t count, size_t others)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    fputs(shown < count ? "... > " : "", out);
    for (size_t i = shown; i-- > 0;)
        fprintf(out, "%s%s", names[i], i ? " > " : "");
    if (count && others)
        fprintf(out, ", and %zu other path%s", others, others == 1 ? "" : "s");
    return qplot_string_end(&text);
}

char *qplot_describe_callers(const struct qplot_call_tree *tree, const struct qplot_codelet *codelet,
                             size_t columns)
{
    const struct qplot_path *chief = NULL;
    const char *callers[QPLOT_MOST_PATH_DEPTH] = {0};
    size_t paths = 0;

    for (const struct qplot_path *path = tree->paths; path < tree->paths + tree->count; path++) {
        if (strcmp(path->row, codelet->row->region) != 0 ||
            (path->parent && strcmp(path->parent->row, path->row) == 0))
            continue;
        chief = !chief || weight_of(path) > weight_of(chief) ? path : chief;
        paths++;
    }
    size_t count = list_callers(chief, callers);
    char **names = qplot_shorten_names(callers, count, FUNCTION_COLUMNS);
    char *text = join_callers(names, count, count, paths - 1);
    for (size_t shown = count; shown-- > 1 && columns && qplot_text_width(text) > columns;) {
        free(text);
        text = join_callers(names, shown, count, paths - 1);
    }
    qplot_free_names(names, count);
    return text;
}
