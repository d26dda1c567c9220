#include "qplot/import/call_tree.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "qplot/import/values.h"
#include "qplot/support/memory.h"

const char *const qplot_time_use_keys[QPLOT_TIME_USES] = {"rows", "kernel", "waiting", "rest"};

/* NULL matches all. */
static bool name_matches(const char *pattern, const char *name)
{
    return !pattern || strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static bool is_within(const struct qprof_report *report, const struct qprof_row *row, const char *pattern)
{
    for (int depth = 0; row && depth < QPLOT_MOST_PATH_DEPTH; depth++) {
        if (name_matches(pattern, row->region))
            return true;
        row = row->parent ? qprof_report_find_row(report, row->parent) : NULL;
    }
    return false;
}

static bool names_a_region(const struct qprof_report *report, const char *pattern)
{
    for (const struct qprof_row *row = report->rows; row < report->rows + report->row_count; row++)
        if (!row->loop && !row->whole_run && name_matches(pattern, row->region))
            return true;
    return false;
}

struct node {
    struct qplot_path path;
    struct node *parent, *first_child, *next;
    bool selected;
    double row_work; /* in the region that `path.row` is from */
};

static void add_known(double *sum, double part)
{
    *sum = isnan(*sum) ? part : isnan(part) ? *sum : *sum + part;
}

void qplot_add_path(struct qplot_path *sum, const struct qplot_path *part)
{
    add_known(&sum->seconds, part->seconds);
    add_known(&sum->flops, part->flops);
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        add_known(&sum->bytes[level], part->bytes[level]);
}

/* A node has its figures for each region apart. */
static void add_share(struct node *node, const json_t *share)
{
    struct qplot_path part = {.seconds = qplot_number_in(share, "seconds"),
                              .flops = qplot_number_in(share, "flops")};

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        part.bytes[level] = qplot_number_in(share, qprof_figure_name(QPROF_L1_BYTES + level));
    qplot_add_path(&node->path, &part);
    node->selected = true;
    double work = fmax(part.bytes[QPROF_L1], 0);
    if (work >= node->row_work && *qplot_text_in(share, "row")) {
        node->row_work = work;
        node->path.row = qplot_text_in(share, "row");
    }
}

static void read_node(struct node *node, const json_t *entry, const struct qprof_report *report,
                      const char *regions)
{
    const json_t *share;
    size_t index;

    node->path = (struct qplot_path){.name = qplot_text_in(entry, "name"),
                                     .row = "",
                                     .regions = json_object_get(entry, "regions"),
                                     .is_loop = json_is_true(json_object_get(entry, "loop")),
                                     .inlined = json_is_true(json_object_get(entry, "inlined")),
                                     .seconds = NAN,
                                     .flops = NAN};
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        node->path.bytes[level] = NAN;
    json_array_foreach (node->path.regions, index, share)
        if (!regions ||
            is_within(report, qprof_report_find_row(report, qplot_text_in(share, "region")), regions))
            add_share(node, share);
}

static int compare_nodes(const void *left, const void *right)
{
    const struct node *one = *(struct node *const *)left, *other = *(struct node *const *)right;

    QPLOT_ORDER_BY(fmax(one->path.seconds, 0), fmax(other->path.seconds, 0));
    QPLOT_ORDER_BY(fmax(one->path.bytes[QPROF_L1], 0), fmax(other->path.bytes[QPROF_L1], 0));
    QPLOT_ORDER_BY(other, one);
    return 0;
}

/* The longest comes last, and so stands first among its parent's children. */
static void link_children(struct node *nodes, size_t count, struct node *root)
{
    struct node **order = qplot_allocate(count, sizeof(void *));

    for (size_t i = 0; i < count; i++)
        order[i] = &nodes[i];
    qplot_sort(order, count, sizeof(void *), compare_nodes);
    for (size_t i = 0; i < count; i++) {
        struct node *parent = order[i]->parent && order[i]->parent->selected ? order[i]->parent : root;
        if (!order[i]->selected)
            continue;
        order[i]->next = parent->first_child;
        parent->first_child = order[i];
    }
    free(order);
}

static void list_children(struct qplot_call_tree *tree, const struct node *node,
                          const struct qplot_path *parent, unsigned depth)
{
    for (node = node->first_child; node && depth < QPLOT_MOST_PATH_DEPTH; node = node->next) {
        struct qplot_path *path = &tree->paths[tree->count++];
        *path = node->path;
        path->parent = parent;
        path->depth = depth;
        list_children(tree, node, path, depth + 1);
    }
}

struct qplot_call_tree qplot_call_tree_of(const struct qprof_report *report, const char *pattern)
{
    const json_t *list = qprof_report_part(report, QPLOT_PATHS_PART);
    size_t count = json_array_size(list);
    struct node *nodes = qplot_allocate(count, sizeof *nodes), root = {0};
    struct qplot_call_tree tree = {qplot_allocate(count, sizeof *tree.paths), 0};
    bool by_region = pattern && names_a_region(report, pattern);

    for (size_t i = 0; i < count; i++) {
        struct node *node = &nodes[i];
        size_t parent = qplot_index_in(json_array_get(list, i), "parent");
        read_node(node, json_array_get(list, i), report, by_region ? pattern : NULL);
        node->parent = parent < i ? &nodes[parent] : NULL;
        node->selected &= by_region || (node->parent && node->parent->selected) ||
                          (*node->path.row && name_matches(pattern, node->path.row)) ||
                          name_matches(pattern, node->path.name);
    }
    link_children(nodes, count, &root);
    list_children(&tree, &root, NULL, 0);
    free(nodes);
    return tree;
}

/* Whether that row has any of the path's own work. */
static bool has_row(const struct qplot_path *path, const char *row)
{
    const json_t *share;
    size_t index;

    json_array_foreach (path->regions, index, share)
        if (strcmp(qplot_text_in(share, "row"), row) == 0 ||
            json_object_get(json_object_get(share, "rows"), row))
            return true;
    return false;
}

bool *qplot_rows_matching(const struct qprof_report *report, const char *pattern)
{
    bool *matching = qplot_allocate(report->row_count, sizeof *matching);

    for (size_t i = 0; i < report->row_count; i++)
        matching[i] = is_within(report, &report->rows[i], pattern);
    if (!pattern || names_a_region(report, pattern))
        return matching;
    struct qplot_call_tree tree = qplot_call_tree_of(report, pattern);
    for (size_t i = 0; i < report->row_count; i++)
        for (size_t at = 0; at < tree.count && report->rows[i].loop && !matching[i]; at++)
            matching[i] = has_row(&tree.paths[at], report->rows[i].region);
    free(tree.paths);
    return matching;
}

int qplot_check_pattern(const struct qprof_report *report, const char *path, const char *pattern,
                        struct qprof_error *error)
{
    bool found = !pattern;

    for (size_t i = 0; i < report->row_count && !found; i++)
        found = name_matches(pattern, report->rows[i].region);
    if (!found) {
        struct qplot_call_tree tree = qplot_call_tree_of(report, pattern);
        found = tree.count > 0;
        free(tree.paths);
    }
    return found ? 0
                 : qprof_fail(error, -ENOENT,
                              "no region of %s matches '%s'; give a whole name, or a pattern such as '*%s*'",
                              path, pattern, pattern);
}

void qplot_fit_time_uses(double seconds[QPLOT_TIME_USES], double run)
{
    double sum = 0;

    for (int use = 0; use < QPLOT_TIME_REST; use++)
        sum += seconds[use];
    for (int use = 0; use < QPLOT_TIME_REST && sum > run; use++)
        seconds[use] *= run / sum;
    seconds[QPLOT_TIME_REST] = fmax(run - sum, 0);
}

/* A row's own figures are added up over its threads. */
static void add_region(double seconds[QPLOT_TIME_USES], const struct qprof_row *row, double run)
{
    const double *figure = row->figure;
    double all = fmax(figure[QPROF_COVERAGE] * run, 0), threads = fmax(figure[QPROF_THREADS], 1);
    double asleep =
        fmax(figure[QPROF_ASLEEP_SECONDS], 0) / threads + fmax(figure[QPROF_PREEMPTED_SECONDS], 0);
    double kernel = fmin(fmax(figure[QPROF_SYSTEM_SECONDS] / threads / figure[QPROF_SECONDS], 0), 1);
    double waiting = fmin(fmax(asleep / figure[QPROF_SECONDS], 0), 1 - kernel);

    seconds[QPLOT_TIME_IN_ROWS] += all * (1 - kernel - waiting);
    seconds[QPLOT_TIME_KERNEL] += all * kernel;
    seconds[QPLOT_TIME_WAITING] += all * waiting;
}

static bool add_up_regions(const struct qprof_report *report, double seconds[QPLOT_TIME_USES])
{
    bool known = false;

    memset(seconds, 0, QPLOT_TIME_USES * sizeof *seconds);
    for (const struct qprof_row *row = report->rows; row < report->rows + report->row_count; row++) {
        if (row->parent || row->loop)
            continue;
        add_region(seconds, row, report->run_seconds);
        known |= row->figure[QPROF_COVERAGE] >= 0;
    }
    qplot_fit_time_uses(seconds, report->run_seconds);
    return known && report->run_seconds > 0;
}

bool qplot_time_uses_of(const struct qprof_report *report, double seconds[QPLOT_TIME_USES])
{
    bool known = true;

    for (int use = 0; use < QPLOT_TIME_USES; use++) {
        seconds[use] = qplot_number_in(qprof_report_part(report, QPLOT_TIME_PART), qplot_time_use_keys[use]);
        known &= seconds[use] >= 0;
    }
    return known || add_up_regions(report, seconds);
}
