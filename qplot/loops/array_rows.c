/* Each row's traffic by array. The sampled bytes of each block are scaled to that block's totals, and their
 * sums to the row's. */
#include <math.h>
#include <string.h>

#include "qplot/import/arrays.h"
#include "qplot/import/call_tree.h"
#include "qplot/loops/arrays.h"
#include "qplot/loops/text.h"
#include "qplot/support/memory.h"

#define LEAST_SHARE 0.005 /* of a row's traffic at some level, for an array to be listed */

enum {
    MOST_ROWS = 1000,
    LEAST_L1_BYTES = 1 << 17, /* of a row: with fewer, too few of its accesses are picked */
};

struct use {
    uint32_t array;
    double bytes[QPROF_LEVEL_COUNT];
    struct qprof_array_counts seen;
    double weight; /* its shares of the row's traffic, added up over the levels */
};

struct row {
    const struct qprof_row *row;
    bool wanted;
    struct use *uses;
    size_t use_count;
    double traced[QPROF_LEVEL_COUNT]; /* of its blocks, with or without a sample */
};

struct tables {
    const struct qprof_report *report;
    const struct qplot_shares *shares;
    struct row *rows; /* one for each of the report's */
    /* Without --loops a block's traffic is a rough share of its region's, needed only to make up for gaps. */
    bool trusts_misses;
    json_t *arrays;
    size_t *listed_at; /* by array: 1 more than its index in `arrays`, or 0 */
};

static struct use *use_of(struct row *row, uint32_t array)
{
    for (size_t i = row->use_count; i-- > 0;)
        if (row->uses[i].array == array)
            return &row->uses[i];
    row->uses = qplot_grow(row->uses, row->use_count, sizeof *row->uses);
    row->uses[row->use_count].array = array;
    return &row->uses[row->use_count++];
}

static void add_block(const struct tables *tables, const struct qprof_row *to,
                      const struct qplot_block *block, const struct qplot_share *first,
                      const struct qplot_share *end)
{
    struct row *row = &tables->rows[to - tables->report->rows];

    for (int level = 0; row->wanted && level < QPROF_LEVEL_COUNT; level++) {
        double bytes = qplot_bytes_at(block->counts, level), sampled = 0;
        row->traced[level] += bytes;
        for (const struct qplot_share *share = first; share < end; share++)
            sampled += share->array != QPROF_ALL_ARRAYS ? (double)share->counts.bytes[level] : 0;
        bytes = level != QPROF_L1 && tables->trusts_misses ? sampled : bytes;
        for (const struct qplot_share *share = first; share < end && sampled > 0; share++) {
            if (share->array == QPROF_ALL_ARRAYS)
                continue;
            struct use *use = use_of(row, tables->shares->arrays[share->array].shown_as);
            use->bytes[level] += bytes * (double)share->counts.bytes[level] / sampled;
            if (level == QPROF_L1)
                qprof_add_array_counts(&use->seen, &share->counts);
        }
    }
}

/* A block counts for the loop in which it ends, for each region around it, and for the row of a whole run. */
static void add_to_rows(const struct tables *tables, const struct qplot_survey *survey, size_t object,
                        const struct qplot_block *block)
{
    const struct qprof_report *report = tables->report;
    const struct qplot_share *end,
        *first = qplot_shares_of(tables->shares, (struct qplot_code_address){object, block->address},
                                 block->region, &end);
    const char *loop =
        qplot_spot_at(survey, (struct qplot_code_address){object, block->address + block->size - 1},
                      block->region)
            ->row;
    const char *region = survey->recording->regions[block->region];
    const struct qprof_row *row = region ? qprof_report_find_row(report, region) : NULL;

    if (loop)
        add_block(tables, qprof_report_find_row(report, loop), block, first, end);
    for (int depth = 0; row && !row->whole_run && depth < QPLOT_MOST_PATH_DEPTH; depth++) {
        add_block(tables, row, block, first, end);
        row = row->parent ? qprof_report_find_row(report, row->parent) : NULL;
    }
    if (report->rows[0].whole_run)
        add_block(tables, &report->rows[0], block, first, end);
}

static int compare_uses(const void *left, const void *right)
{
    QPLOT_ORDER_BY(((const struct use *)right)->weight, ((const struct use *)left)->weight);
    QPLOT_ORDER_BY(((const struct use *)left)->array, ((const struct use *)right)->array);
    return 0;
}

/* A level is unknown if the blocks with a sample have under half of its traffic. */
static void scale_to_row(struct row *row)
{
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        double total = row->row->figure[QPROF_L1_BYTES + level], sum = 0;
        for (size_t i = 0; i < row->use_count; i++)
            sum += row->uses[i].bytes[level];
        for (struct use *use = row->uses; use < row->uses + row->use_count; use++) {
            double share = sum > row->traced[level] / 2 ? use->bytes[level] / sum : NAN;
            use->bytes[level] = total == 0 ? 0 : share * total;
            /* A level that moves next to nothing does not decide the order. */
            use->weight += total > LEAST_SHARE * row->row->figure[QPROF_L1_BYTES] ? fmax(share, 0) : 0;
        }
    }
}

static bool is_minor(const struct row *row, const struct use *use)
{
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        double total = row->row->figure[QPROF_L1_BYTES + level];
        if (use->bytes[level] > LEAST_SHARE * fmax(total, LEAST_SHARE * row->row->figure[QPROF_L1_BYTES]))
            return false;
    }
    return true;
}

static size_t index_of(struct tables *tables, uint32_t number)
{
    const struct qplot_array *array = &tables->shares->arrays[number];
    bool has_size = array->kind >= QPROF_ARRAY_SYMBOL;

    if (!tables->listed_at[number]) {
        json_array_append_new(tables->arrays,
                              json_pack("{ss ss* so* so*}", "name", array->name, "variable", array->variable,
                                        "size", has_size ? json_integer((json_int_t)array->size) : NULL,
                                        "blocks", has_size ? json_integer((json_int_t)array->blocks) : NULL));
        tables->listed_at[number] = json_array_size(tables->arrays);
    }
    return tables->listed_at[number] - 1;
}

static json_t *use_to_json(struct tables *tables, const struct use *use)
{
    const struct qprof_array_counts *seen = &use->seen;
    json_t *entry = json_pack("{sI}", "array", (json_int_t)index_of(tables, use->array));

    qplot_set_bytes(entry, use->bytes);
    if (seen->lines < QPROF_LINES_FOR_A_PATTERN || use->array == QPROF_ARRAY_OTHER)
        return entry;
    json_object_set_new(entry, "stride", json_integer(seen->stride));
    json_object_set_new(
        entry, "line_use",
        json_real(round(1000.0 * (double)seen->used_bytes / (double)seen->lines / QPROF_LINE_BYTES) / 1000));
    return entry;
}

static json_t *row_to_json(struct tables *tables, struct row *row)
{
    struct use rest = {.array = QPROF_ARRAY_OTHER};
    json_t *list = json_array();

    scale_to_row(row);
    qplot_sort(row->uses, row->use_count, sizeof *row->uses, compare_uses);
    for (const struct use *use = row->uses; use < row->uses + row->use_count; use++) {
        bool is_rest = use->array == QPROF_ARRAY_OTHER || is_minor(row, use);
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            rest.bytes[level] += use->bytes[level] * is_rest; /* an unknown level stays so */
        if (!is_rest)
            json_array_append_new(list, use_to_json(tables, use));
    }
    if (!is_minor(row, &rest))
        json_array_append_new(list, use_to_json(tables, &rest));
    return list;
}

static int compare_rows(const void *left, const void *right)
{
    QPLOT_ORDER_BY(fmax((*(struct row *const *)right)->row->figure[QPROF_L1_BYTES], 0),
                   fmax((*(struct row *const *)left)->row->figure[QPROF_L1_BYTES], 0));
    return 0;
}

static struct row *choose_rows(const struct qprof_report *report)
{
    struct row *rows = qplot_allocate(report->row_count, sizeof *rows);
    struct row **order = qplot_allocate(report->row_count, sizeof(void *));

    for (size_t i = 0; i < report->row_count; i++) {
        rows[i].row = &report->rows[i];
        order[i] = &rows[i];
    }
    qplot_sort(order, report->row_count, sizeof(void *), compare_rows);
    for (size_t i = 0; i < report->row_count && i < MOST_ROWS; i++)
        order[i]->wanted = order[i]->row->figure[QPROF_L1_BYTES] >= LEAST_L1_BYTES;
    free(order);
    return rows;
}

void qplot_add_arrays(struct qprof_report *report, const struct qplot_survey *survey)
{
    const struct qplot_recording *recording = survey->recording;
    const struct qplot_shares *shares = &recording->shares;

    if (!shares->array_numbers.count || !report->row_count)
        return;
    struct tables tables = {report,
                            shares,
                            choose_rows(report),
                            !survey->spot_count && !shares->has_gaps,
                            json_array(),
                            qplot_allocate(shares->array_numbers.count, sizeof(size_t))};
    json_t *rows = json_object();
    for (size_t object = 0; object < recording->object_count; object++)
        for (size_t i = 0; i < recording->objects[object].block_count; i++)
            add_to_rows(&tables, survey, object, &recording->objects[object].blocks[i]);
    for (struct row *row = tables.rows; row < tables.rows + report->row_count; row++) {
        if (row->use_count)
            json_object_set_new(rows, row->row->region, row_to_json(&tables, row));
        free(row->uses);
    }
    qprof_report_set_part(report, QPLOT_ARRAYS_PART,
                          json_pack("{so so}", "arrays", tables.arrays, "rows", rows));
    free(tables.rows);
    free(tables.listed_at);
}
