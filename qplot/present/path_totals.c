#include "qplot/present/path_totals.h"

#include <math.h>

#include "qplot/support/memory.h"

/* With `in_loops`, the loops at its end are named too. */
static void write_path(FILE *out, const struct qplot_path *path, bool in_loops, const char *separator)
{
    if (!path)
        return;
    bool named = !path->is_loop || in_loops;
    write_path(out, path->parent, in_loops && path->is_loop, named ? " > " : separator);
    if (named)
        fprintf(out, "%s%s", path->name, separator);
}

static char *key_of(const struct qplot_path *path, enum qplot_path_grouping grouping)
{
    struct qprof_buffer text;

    if (grouping == QPLOT_BY_NAME)
        return qplot_format("%s", path->name);
    write_path(qplot_string_begin(&text), path, true, "");
    return qplot_string_end(&text);
}

/* By path. The caller frees the list. */
static double *seconds_in_callees(const struct qplot_call_tree *tree)
{
    double *seconds = qplot_allocate(tree->count, sizeof *seconds);

    for (size_t i = tree->count; i-- > 0;) {
        const struct qplot_path *path = &tree->paths[i];
        if (path->parent)
            seconds[path->parent - tree->paths] += path->is_loop ? seconds[i] : fmax(path->seconds, 0);
    }
    return seconds;
}

static double weight_of(const struct qplot_path *path, const struct qplot_path *all)
{
    double weight = fmax(path->seconds / all->seconds, path->flops / all->flops);

    return fmax(fmax(weight, path->bytes[QPROF_L1] / all->bytes[QPROF_L1]), 0);
}

static int compare_totals(const void *left, const void *right)
{
    const struct qplot_path_total *one = left, *other = right;

    QPLOT_ORDER_BY(fmax(other->sum.seconds, 0), fmax(one->sum.seconds, 0));
    QPLOT_ORDER_BY(other->weight, one->weight);
    return 0;
}

/* No function is twice on one path, so nothing is counted twice. */
struct qplot_path_total *qplot_path_totals(const struct qplot_call_tree *tree,
                                           enum qplot_path_grouping grouping, size_t *count)
{
    struct qplot_path_total *totals = qplot_allocate(tree->count, sizeof *totals);
    double *in_callees = seconds_in_callees(tree);
    struct qplot_path all = {0};
    json_t *places = json_object();

    *count = 0;
    for (const struct qplot_path *path = tree->paths; path < tree->paths + tree->count; path++) {
        if (!path->parent)
            qplot_add_path(&all, path);
        if (grouping == QPLOT_BY_NAME && path->is_loop)
            continue;
        char *key = key_of(path, grouping);
        double own = isnan(path->seconds) ? NAN : fmax(path->seconds - in_callees[path - tree->paths], 0);
        const json_t *place = grouping == QPLOT_EACH_PATH ? NULL : json_object_get(places, key);
        if (!place) {
            json_object_set_new(places, key, json_integer((json_int_t)*count));
            totals[(*count)++] = (struct qplot_path_total){key, *path, own, 0};
            continue;
        }
        struct qplot_path_total *total = &totals[json_integer_value(place)];
        qplot_add_path(&total->sum, path);
        total->own_seconds = isnan(own) ? total->own_seconds : fmax(total->own_seconds, 0) + own;
        free(key);
    }
    for (size_t i = 0; i < *count; i++)
        totals[i].weight = weight_of(&totals[i].sum, &all);
    if (grouping == QPLOT_BY_NAME)
        qplot_sort(totals, *count, sizeof *totals, compare_totals);
    json_decref(places);
    free(in_callees);
    return totals;
}

static int compare_weights(const void *left, const void *right)
{
    const struct qplot_path_total *one = *(struct qplot_path_total *const *)left,
                                  *other = *(struct qplot_path_total *const *)right;

    QPLOT_ORDER_BY(other->weight, one->weight);
    QPLOT_ORDER_BY(one, other);
    return 0;
}

size_t qplot_keep_largest_totals(struct qplot_path_total *totals, size_t count, size_t most)
{
    struct qplot_path_total **order = qplot_allocate(count, sizeof(void *));
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        order[i] = &totals[i];
    qplot_sort(order, count, sizeof(void *), compare_weights);
    for (size_t i = most; i < count; i++) {
        free(order[i]->key);
        order[i]->key = NULL;
    }
    for (size_t i = 0; i < count; i++)
        if (totals[i].key)
            totals[kept++] = totals[i];
    free(order);
    return kept;
}

void qplot_free_path_totals(struct qplot_path_total *totals, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(totals[i].key);
    free(totals);
}
