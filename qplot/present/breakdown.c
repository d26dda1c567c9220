#include "qplot/present/breakdown.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "qplot/import/arrays.h"
#include "qplot/import/call_tree.h"
#include "qplot/import/load.h"
#include "qplot/present/outputs.h"
#include "qplot/present/path_totals.h"
#include "qplot/render/table.h"
#include "qplot/support/memory.h"

#define LEAST_SHARE 0.02 /* of a row's traffic at some level, for people to see an array */

enum {
    USUAL_ROWS = 8,
    USUAL_ARRAYS = 10,
    USUAL_PATHS = 40,
};

/* Only programs get the first column, and only for several reports. */
#define REPORT_COLUMN                                                                                        \
    {                                                                                                        \
        .key = "report"                                                                                      \
    }
#define BYTES_COLUMN(level, name)                                                                            \
    {                                                                                                        \
#level "_bytes", name, QPLOT_BYTES, true                                                             \
    }
#define BYTES_COLUMNS                                                                                        \
    BYTES_COLUMN(l1, "L1"), BYTES_COLUMN(l2, "L2"), BYTES_COLUMN(l3, "L3"), BYTES_COLUMN(l4, "L4"),          \
        BYTES_COLUMN(ram, "RAM")
#define WORK_COLUMNS                                                                                         \
    {"seconds", "time", QPLOT_SECONDS, true}, {"coverage", "of run", QPLOT_PERCENT, true},                   \
        {"own_seconds", "own time", QPLOT_SECONDS, true}, {"flops", "flops", QPLOT_COUNT, true},             \
        BYTES_COLUMNS

static const struct qplot_column array_columns[] = {
    REPORT_COLUMN,
    {.key = "region"},
    {.key = "array"},
    {.key = "variable"},
    {.heading = "row and array"},
    {"size_bytes", "size", QPLOT_BYTES, true},
    {"blocks", "blocks", QPLOT_COUNT, true},
    BYTES_COLUMNS,
    {.key = "pattern"},
    {"stride_bytes", "stride", QPLOT_BYTES, true},
    {"line_use", "of line\nused", QPLOT_PERCENT, true},
};
static const struct qplot_column path_columns[] = {
    REPORT_COLUMN, {.key = "path"}, {.heading = "path"}, WORK_COLUMNS};
static const struct qplot_column function_columns[] = {
    REPORT_COLUMN, {.key = "function"}, {.heading = "function"}, WORK_COLUMNS};
static const struct qplot_column time_columns[] = {REPORT_COLUMN,
                                                   {.key = "use", .heading = "use"},
                                                   {"seconds", "time", QPLOT_SECONDS, false},
                                                   {"coverage", "of run", QPLOT_PERCENT, false}};

struct printer {
    const struct qplot_present_options *options;
    bool for_people;
    struct qplot_table *table;
    const char *path;
    const struct qprof_report *report;
    size_t left_out;
};

static void add_bytes(struct qplot_table *table, const double bytes[QPROF_LEVEL_COUNT])
{
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        qplot_table_number(table, bytes[level]);
}

static void add_indented(struct qplot_table *table, unsigned depth, const char *text, const char *suffix)
{
    char *cell = qplot_format("%*s%s%s", 2 * (int)depth, "", text, suffix);

    qplot_table_text(table, cell);
    free(cell);
}

static void add_array(const struct printer *printer, const char *region, const struct qplot_array_use *use,
                      unsigned depth)
{
    struct qplot_table *table = printer->table;
    const char *outermost = *use->variable ? strrchr(use->name, '<') : NULL;
    char *label = qplot_array_label(outermost && outermost[1] ? outermost + 2 : use->name, use->variable);
    const char *pattern = use->stride > 1    ? "strided"
                          : use->stride == 1 ? "contiguous"
                          : use->stride == 0 ? "scattered"
                                             : NULL;

    qplot_table_text(table, printer->path);
    qplot_table_text(table, region);
    qplot_table_text(table, use->name);
    qplot_table_text(table, *use->variable ? use->variable : NULL);
    add_indented(table, depth, label, "");
    qplot_table_number(table, use->size);
    qplot_table_number(table, use->blocks);
    add_bytes(table, use->bytes);
    qplot_table_text(table, pattern);
    if (pattern && use->stride <= 1 && printer->for_people)
        qplot_table_worded(table, pattern, use->stride);
    else
        qplot_table_number(table, use->stride > 1 ? use->stride : NAN);
    qplot_table_number(table, use->line_use);
    free(label);
}

static bool is_noticeable(const struct qplot_array_use *use, const double *totals)
{
    bool noticeable = false;

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        noticeable |= use->bytes[level] > LEAST_SHARE * fmax(totals[level], LEAST_SHARE * totals[QPROF_L1]);
    return noticeable;
}

/* People see the row's totals first, and its minor arrays as one. */
static void add_arrays_of(const struct printer *printer, const struct qprof_row *row,
                          const struct qplot_array_use *uses, size_t count)
{
    const double *totals = &row->figure[QPROF_L1_BYTES];
    struct qplot_array_use sum = {row->region, "", NAN, NAN, .stride = NAN, .line_use = NAN};
    size_t shown = 0;

    memcpy(sum.bytes, totals, sizeof sum.bytes);
    if (printer->for_people)
        add_array(printer, row->region, &sum, 0);
    memset(sum.bytes, 0, sizeof sum.bytes);
    for (const struct qplot_array_use *use = uses; use < uses + count; use++) {
        bool is_shown = !printer->for_people ||
                        (is_noticeable(use, totals) && (shown < USUAL_ARRAYS || printer->options->region));
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            sum.bytes[level] += use->bytes[level] * !is_shown;
        if (is_shown)
            add_array(printer, row->region, use, 1);
        shown += is_shown;
    }
    char *rest = qplot_format("%zu more", count - shown);
    sum.name = rest;
    if (is_noticeable(&sum, totals))
        add_array(printer, row->region, &sum, 1);
    free(rest);
}

static int compare_times(const void *left, const void *right)
{
    const struct qprof_row *one = *(const struct qprof_row *const *)left,
                           *other = *(const struct qprof_row *const *)right;

    QPLOT_ORDER_BY(fmax(other->figure[QPROF_SECONDS], 0), fmax(one->figure[QPROF_SECONDS], 0));
    QPLOT_ORDER_BY(one, other);
    return 0;
}

static size_t limit_of(const struct printer *printer, size_t usual)
{
    return printer->options->top ? printer->options->top : printer->for_people ? usual : SIZE_MAX;
}

static void add_arrays(struct printer *printer)
{
    const struct qprof_report *report = printer->report;
    const struct qprof_row **rows = qplot_allocate(report->row_count, sizeof(void *));
    bool *matching = qplot_rows_matching(report, printer->options->region);
    size_t row_count = 0, shown = 0, count;

    for (size_t i = 0; i < report->row_count; i++)
        if (matching[i])
            rows[row_count++] = &report->rows[i];
    qplot_sort(rows, row_count, sizeof(void *), compare_times);
    for (size_t i = 0; i < row_count; i++) {
        struct qplot_array_use *uses = qplot_arrays_of(report, rows[i]->region, &count);
        if (count && shown++ < limit_of(printer, USUAL_ROWS))
            add_arrays_of(printer, rows[i], uses, count);
        else
            printer->left_out += count > 0;
        free(uses);
    }
    free(matching);
    free(rows);
}

static void add_totals(struct printer *printer, enum qplot_path_grouping grouping)
{
    struct qplot_call_tree tree = qplot_call_tree_of(printer->report, printer->options->region);
    size_t count, all;
    struct qplot_path_total *totals = qplot_path_totals(&tree, grouping, &all);

    count = qplot_keep_largest_totals(totals, all, limit_of(printer, USUAL_PATHS));
    for (const struct qplot_path_total *total = totals; total < totals + count; total++) {
        const struct qplot_path *path = &total->sum;
        qplot_table_text(printer->table, printer->path);
        qplot_table_text(printer->table, total->key);
        add_indented(printer->table, grouping == QPLOT_EACH_PATH ? path->depth : 0, path->name,
                     grouping == QPLOT_EACH_PATH && path->inlined ? " (inlined)" : "");
        qplot_table_number(printer->table, path->seconds);
        qplot_table_number(printer->table, printer->report->run_seconds > 0
                                               ? path->seconds / printer->report->run_seconds
                                               : NAN);
        qplot_table_number(printer->table, total->own_seconds);
        qplot_table_number(printer->table, path->flops);
        add_bytes(printer->table, path->bytes);
    }
    printer->left_out = all - count;
    qplot_free_path_totals(totals, count);
    free(tree.paths);
}

static void add_paths(struct printer *printer)
{
    add_totals(printer, printer->for_people ? QPLOT_EACH_PATH : QPLOT_BY_CALLERS);
}

static void add_functions(struct printer *printer)
{
    add_totals(printer, QPLOT_BY_NAME);
}

static double sum_of(const double seconds[QPLOT_TIME_USES])
{
    double sum = 0;

    for (int use = 0; use < QPLOT_TIME_USES; use++)
        sum += seconds[use];
    return sum;
}

static void add_time_uses(struct printer *printer)
{
    double seconds[QPLOT_TIME_USES];

    qplot_time_uses_of(printer->report, seconds);
    for (int use = 0; use < QPLOT_TIME_USES; use++) {
        qplot_table_text(printer->table, printer->path);
        qplot_table_text(printer->table, qplot_time_use_keys[use]);
        qplot_table_number(printer->table, seconds[use]);
        qplot_table_number(printer->table, seconds[use] / sum_of(seconds));
    }
}

char *qplot_describe_time(const struct qprof_report *report)
{
    double seconds[QPLOT_TIME_USES];

    if (!qplot_time_uses_of(report, seconds))
        return qplot_format("%s", "");
    double run = sum_of(seconds);
    return qplot_format(
        "Of the run's %s, %s is the rows' own code, %s the kernel, %s waiting and %s the rest.",
        QPLOT_DURATION(run), QPLOT_SHARE(seconds[QPLOT_TIME_IN_ROWS] / run),
        QPLOT_SHARE(seconds[QPLOT_TIME_KERNEL] / run), QPLOT_SHARE(seconds[QPLOT_TIME_WAITING] / run),
        QPLOT_SHARE(seconds[QPLOT_TIME_REST] / run));
}

#define LACKS_PATHS "call paths; measure with qplot run --loops, and keep its .json file beside it"

static const struct view {
    const struct qplot_column *columns;
    size_t column_count;
    void (*add_rows)(struct printer *printer);
    const char *part, *lacking;
} views[] = {
    [QPLOT_BY_ARRAY] =
        {array_columns, QPROF_COUNT_OF(array_columns), add_arrays, QPLOT_ARRAYS_PART,
         "arrays, which the traced pass finds; measure with qplot run, and keep its .json file beside it"},
    [QPLOT_BY_PATH] = {path_columns, QPROF_COUNT_OF(path_columns), add_paths, QPLOT_PATHS_PART, LACKS_PATHS},
    [QPLOT_BY_FUNCTION] = {function_columns, QPROF_COUNT_OF(function_columns), add_functions,
                           QPLOT_PATHS_PART, LACKS_PATHS},
    [QPLOT_BY_TIME] = {time_columns, QPROF_COUNT_OF(time_columns), add_time_uses, NULL,
                       "time for the whole run; measure with qplot run"},
};

static int check(const struct qprof_report *report, const char *path,
                 const struct qplot_present_options *options, struct qprof_error *error)
{
    const struct view *view = &views[options->by];
    double seconds[QPLOT_TIME_USES];

    if (view->part ? !qprof_report_part(report, view->part) : !qplot_time_uses_of(report, seconds))
        return qprof_fail(error, -ENODATA, "%s has no %s", path, view->lacking);
    if (!view->part && options->region)
        return qprof_fail(error, -EINVAL, "--by time is of the whole run; drop --region");
    return qplot_check_pattern(report, path, options->region, error);
}

static void print_for_people(struct printer *printer, const struct view *view)
{
    char *time = printer->options->region ? qplot_format("%s", "") : qplot_describe_time(printer->report);

    printer->table = qplot_table_begin(stdout, QPLOT_FORMAT_TABLE, view->columns, view->column_count);
    qplot_table_spare(printer->table, "blocks");
    qplot_table_spare(printer->table, "own_seconds");
    view->add_rows(printer);
    qplot_table_end(printer->table);
    if (printer->left_out)
        printf("See the other %zu with --top, --region or --format csv.\n", printer->left_out);
    if (view->part && view->add_rows != add_arrays)
        qplot_print_lines(stdout, "", time);
    else
        free(time);
}

static void print(const struct qprof_report *reports, const char *const *paths, size_t count,
                  const struct qplot_present_options *options)
{
    const struct view *view = &views[options->by];
    bool for_people = options->format == QPLOT_FORMAT_TABLE;
    struct qplot_column *columns = memcpy(qplot_allocate(view->column_count, sizeof *columns), view->columns,
                                          view->column_count * sizeof *columns);

    columns[0].key = count > 1 ? columns[0].key : NULL;
    struct qplot_table *table =
        for_people ? NULL : qplot_table_begin(stdout, options->format, columns, view->column_count);
    for (size_t i = 0; i < count; i++) {
        struct printer printer = {options, for_people, table, paths[i], &reports[i], 0};
        if (for_people && count > 1)
            qplot_print_lines(stdout, "", qplot_format("%s:", paths[i]));
        if (for_people)
            print_for_people(&printer, view);
        else
            view->add_rows(&printer);
    }
    if (table)
        qplot_table_end(table);
    free(columns);
}

int qplot_present_breakdown(const char *const *paths, size_t count,
                            const struct qplot_present_options *options)
{
    struct qprof_report *reports = qplot_allocate(count, sizeof *reports);
    struct qprof_error error;
    int result = 0;

    for (size_t i = 0; result == 0 && i < count; i++)
        if ((result = qprof_report_load(paths[i], &reports[i], &error)) == 0)
            result = check(&reports[i], paths[i], options, &error);
    if (result == 0)
        print(reports, paths, count, options);
    else
        qprof_warn("%s", error.text);
    for (size_t i = 0; i < count; i++)
        qprof_report_free(&reports[i]);
    free(reports);
    return result;
}
