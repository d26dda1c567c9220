#include "qplot/present/context.h"

#include <math.h>
#include <string.h>

#include "qplot/import/arrays.h"
#include "qplot/render/names.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"

enum {
    MOST_ARRAYS = 5,
    ARRAY_COLUMNS = 44,
};

/* Of a row's traffic, for an array; and of the chief path's time, for another. */
static const double least_share = 0.03, notable_share = 0.1;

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

/* The stack has most of the L1 bytes of many a loop, and says nothing of its data. */
static int telling_level(const struct qplot_codelet *codelet)
{
    int level = codelet->bound < QPLOT_BOUND_COMPUTE ? codelet->bound : codelet->traffic_level;

    if (level > QPROF_L1 && level < QPROF_LEVEL_COUNT)
        return level;
    return codelet->level[QPROF_L2].bytes > least_share * codelet->level[QPROF_L1].bytes ? QPROF_L2
                                                                                         : QPROF_L1;
}

/* "density" for "mesh%field%density". */
static const char *last_member(const char *variable)
{
    for (const char *sign; (sign = strpbrk(variable, "%.>"));)
        variable = sign + 1;
    return variable;
}

/* Its variable, or else the line that allocated it. */
static char *briefest_label(const struct qplot_array_use *array)
{
    const char *callers = strstr(array->name, " < ");

    if (*array->variable)
        return qplot_format("%s", last_member(array->variable));
    return qplot_format("%.*s", callers ? (int)(callers - array->name) : (int)strlen(array->name),
                        array->name);
}

/* That, if it tells the array from the others. */
static char *brief_label(const struct qplot_array_use *array, const struct qplot_array_use *arrays,
                         size_t count)
{
    char *label = briefest_label(array);
    size_t alike = 0;

    for (size_t i = 0; i < count; i++) {
        char *other = briefest_label(&arrays[i]);
        alike += strcmp(other, label) == 0;
        free(other);
    }
    if (alike == 1)
        return label;
    free(label);
    return qplot_array_label(array->name, last_member(array->variable));
}

char *qplot_describe_arrays(const struct qplot_codelet *codelet, size_t columns)
{
    int level = telling_level(codelet);
    size_t count, shown = 0;
    struct qplot_array_use *arrays = qplot_arrays_of(codelet->report, codelet->row->region, &count);
    char *labels[MOST_ARRAYS];
    double total = codelet->level[level].bytes;
    if (count)
        qsort_r(arrays, count, sizeof *arrays, by_falling_bytes, &level);
    while (count && !(arrays[count - 1].bytes[level] > (count > 1 ? least_share : 0) * total))
        count--;
    for (; shown < count && shown < MOST_ARRAYS; shown++)
        labels[shown] = columns ? brief_label(&arrays[shown], arrays, count)
                                : qplot_array_label(arrays[shown].name, arrays[shown].variable);
    char **names =
        qplot_shorten_names((const char *const *)labels, shown, columns ? ARRAY_COLUMNS : SIZE_MAX);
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
static size_t list_callers(const struct qplot_path *path, char *callers[QPLOT_MOST_PATH_DEPTH])
{
    size_t count = 0;

    while (path && path->is_loop)
        path = path->parent;
    for (path = path ? path->parent : NULL; path && count < QPLOT_MOST_PATH_DEPTH; path = path->parent)
        if (!path->is_loop)
            callers[count++] = qplot_plain_name(path->name);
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

bool qplot_starts_row(const struct qplot_path *path)
{
    for (const struct qplot_path *outer = path->parent; outer; outer = outer->parent)
        if (strcmp(outer->row, path->row) == 0)
            return false;
    return *path->row;
}

/* Whether it starts a row whose name starts with `length` bytes of `name`. */
static bool leads_to(const struct qplot_path *path, const char *name, size_t length)
{
    return strncmp(path->row, name, length) == 0 && qplot_starts_row(path);
}

static const struct qplot_path *chief_path(const struct qplot_call_tree *tree, const char *name,
                                           size_t length)
{
    const struct qplot_path *chief = NULL;

    for (const struct qplot_path *path = tree->paths; path < tree->paths + tree->count; path++)
        if (leads_to(path, name, length) && (!chief || weight_of(path) > weight_of(chief)))
            chief = path;
    return chief;
}

char *qplot_describe_callers(const struct qplot_call_tree *tree, const struct qplot_codelet *codelet,
                             size_t columns)
{
    const char *name = codelet->row->region, *qualifier = strstr(name, ") ");
    const struct qplot_path *chief = chief_path(tree, name, strlen(name) + 1);
    char **names = qplot_allocate(QPLOT_MOST_PATH_DEPTH, sizeof *names);
    size_t paths = 1;

    if (!chief && qualifier) /* copies that were inlined in one function share a path */
        chief = chief_path(tree, name, qualifier + 1 - name);
    for (const struct qplot_path *path = tree->paths; chief && path < tree->paths + tree->count; path++)
        paths += path != chief && leads_to(path, name, strlen(name) + 1) &&
                 weight_of(path) > notable_share * weight_of(chief);
    size_t count = list_callers(chief, names);
    char *text = join_callers(names, count, count, paths - 1);
    for (size_t shown = count; shown-- > 1 && columns && qplot_text_width(text) > columns;) {
        free(text);
        text = join_callers(names, shown, count, paths - 1);
    }
    qplot_free_names(names, count);
    return text;
}
