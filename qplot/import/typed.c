/* Which column of a typed table holds what. */
#include "qplot/import/typed.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "qplot/support/memory.h"
#include "report/columns.h"
#include "report/csv.h"

struct layout {
    int names, threads; /* -1 if there is no such column */
    bool taken[QPROF_SHEET_MAX_COLUMNS];
    struct qprof_roofs peaks;
    bool has_peaks;
};

static bool is_key(const char *heading)
{
    enum qprof_meaning meaning = qprof_parse_heading(heading).meaning;

    return meaning == QPROF_MEANS_NAME || qprof_is_quantity(meaning);
}

/* With the unit that stands under it, or else in its first figure. */
static struct qprof_heading heading_at(const struct qprof_sheet *sheet, size_t column, bool has_units_row)
{
    const char *heading = qprof_sheet_cell(sheet, 0, column), *unit = "";
    struct qprof_heading alone = qprof_parse_heading(heading);

    if (alone.meaning == QPROF_MEANS_NAME || alone.meaning == QPROF_MEANS_THREADS)
        return alone;
    if (has_units_row)
        unit = qprof_sheet_cell(sheet, 1, column);
    for (size_t row = 1; !*unit && (!alone.scale || alone.may_be_rate) && row < sheet->row_count && row < 4;
         row++)
        unit = qprof_cell_unit(qprof_sheet_cell(sheet, row, column));
    return qprof_parse_heading_with(heading, unit);
}

/* A report's own columns that are no time, flops or bytes, such as "store_bytes", are read as they are there.
 */
static bool is_other_own_column(const struct qprof_column *own)
{
    size_t figure = (own->offset - offsetof(struct qprof_row, figure)) / sizeof(double);

    return own->type == QPROF_CELL_PER_CYCLE || own->traits & QPROF_COLUMN_OF_RUN ||
           (figure != QPROF_SECONDS && figure != QPROF_THREADS &&
            (figure < QPROF_FLOPS || figure > QPROF_RAM_BYTES) && strcmp(own->name, "region") != 0);
}

static void add_quantity(struct qplot_typed *typed, size_t place, struct qprof_heading heading, bool own)
{
    bool has_level = heading.meaning >= QPROF_MEANS_BYTES;
    struct qplot_typed_column column = {
        .place = place,
        .given = heading,
        .meaning = heading.meaning,
        .level = has_level && heading.level >= 0 ? heading.level : QPROF_RAM,
        .rank = own                                                ? QPLOT_OWN_HEADING
                : (has_level ? heading.level >= 0 : heading.scale) ? QPLOT_FULL_HEADING
                                                                   : QPLOT_VAGUE_HEADING,
    };
    size_t at = typed->count++;

    for (; at > 0 && typed->columns[at - 1].rank < column.rank; at--)
        typed->columns[at] = typed->columns[at - 1];
    typed->columns[at] = column;
}

/* A column such as "peak_gflops" is a roof if it is the same in every row. */
static bool read_peak(struct qprof_sheet *sheet, size_t column, size_t first_row,
                      const struct qprof_heading *heading, struct layout *layout)
{
    int ceiling = qprof_ceiling_meant_by(heading);
    double peak = NAN, value;

    for (size_t row = first_row; ceiling >= 0 && row < sheet->row_count; row++) {
        if (qprof_sheet_number(sheet, row, column, &value, NULL) < 0 || islessgreater(value, peak))
            return false;
        peak = fmax(peak, value);
    }
    if (ceiling < 0 || isnan(peak *= qprof_ceiling_scale(ceiling, heading)))
        return false;
    layout->peaks.value[ceiling] = peak;
    return layout->has_peaks = true;
}

/* A report's other columns are in plain units. */
static bool is_left_out_for_its_unit(struct qplot_typed *typed, size_t place)
{
    const char *unit = qprof_sheet_cell(&typed->sheet, 1, place);
    double scale = qprof_parse_heading(unit).scale;
    bool scaled = strchr(unit, '%') || (scale && scale != 1);

    if (scaled)
        qplot_remark(typed->report, "The column \"%.60s\" is left out, as it cannot be given in %.20s.",
                     qprof_sheet_cell(&typed->sheet, 0, place), unit);
    return scaled;
}

static void find_columns(struct qplot_typed *typed, struct layout *layout)
{
    struct qprof_sheet *sheet = &typed->sheet;
    bool has_units_row = qprof_sheet_has_units_row(sheet);
    unsigned name_rank = UINT_MAX;

    for (size_t place = 0; place < sheet->column_count; place++) {
        const struct qprof_column *own = qprof_column_meant_by(qprof_sheet_cell(sheet, 0, place));
        struct qprof_heading heading = heading_at(sheet, place, has_units_row);
        if (own && is_other_own_column(own)) {
            layout->taken[place] = has_units_row && is_left_out_for_its_unit(typed, place);
            continue;
        }
        if (heading.meaning == QPROF_MEANS_NAME && heading.name_rank < name_rank) {
            name_rank = heading.name_rank;
            layout->names = (int)place;
        } else if (heading.meaning == QPROF_MEANS_THREADS && (own || layout->threads < 0)) {
            layout->threads = (int)place;
        } else if (heading.peak) {
            layout->taken[place] = read_peak(sheet, place, 1 + has_units_row, &heading, layout);
        } else if (qprof_is_quantity(heading.meaning) && typed->count < QPLOT_MOST_QUANTITIES) {
            add_quantity(typed, place, heading, own);
        }
    }
    if (has_units_row)
        qprof_sheet_remove_row(sheet, 1);
}

static bool has_heading_with(const struct qprof_sheet *sheet, const char *word)
{
    for (size_t column = 0; column < sheet->column_count; column++) {
        const struct qprof_column *own = qprof_column_meant_by(qprof_sheet_cell(sheet, 0, column));
        if (own && strstr(own->name, word))
            return true;
    }
    return false;
}

/* Without this check a misspelt heading would pass for an event, and its figures for unknown. */
static int require_columns(const struct qplot_typed *typed, const struct qplot_names *unused)
{
    bool intensity =
        qplot_typed_has(typed, QPROF_MEANS_INTENSITY) || qplot_typed_has(typed, QPROF_MEANS_BYTES_PER_FLOP);
    bool rate = qplot_typed_has(typed, QPROF_MEANS_FLOP_RATE),
         bandwidth = qplot_typed_has(typed, QPROF_MEANS_BYTE_RATE);
    bool count = qplot_typed_has(typed, QPROF_MEANS_FLOPS),
         amount = qplot_typed_has(typed, QPROF_MEANS_BYTES);
    bool bytes = amount || bandwidth || has_heading_with(&typed->sheet, "_bytes_per_cycle");
    bool time = qplot_typed_has(typed, QPROF_MEANS_SECONDS) || has_heading_with(&typed->sheet, "_cycles") ||
                (rate && (count || intensity || bandwidth)) || (bandwidth && (amount || intensity));
    const char *missing = !count && !rate && !(intensity && bytes) ? "\"flops\" or \"GFLOP/s\""
                          : !bytes && !intensity
                              ? "of traffic, such as \"ram_bytes\", \"GB/s\" or \"intensity\""
                          : !time ? "\"seconds\", or another of times"
                                  : NULL;

    if (!missing)
        return 0;
    return qprof_fail(
        typed->error, -EINVAL,
        "%s: line %u: the header has no column %s; add one, with empty cells if the figures are "
        "unknown%s%s",
        typed->sheet.name, typed->sheet.lines[0], missing,
        unused->count ? ". These headings were not understood: " : "", unused->text);
}

/* The first column that is not in use and tells the first rows of one name apart, or -1. */
static int telling_column(const struct qprof_sheet *sheet, const struct layout *layout)
{
    size_t other = 2;

    if (layout->names >= 0 && qprof_is_region_heading(qprof_sheet_cell(sheet, 0, (size_t)layout->names)))
        return -1;
    while (layout->names >= 0 && other < sheet->row_count &&
           strcmp(qprof_sheet_cell(sheet, other, (size_t)layout->names),
                  qprof_sheet_cell(sheet, 1, (size_t)layout->names)) != 0)
        other++;
    for (size_t column = 0; other < sheet->row_count && column < sheet->column_count; column++)
        if ((!layout->taken[column] || (int)column == layout->threads) &&
            strcmp(qprof_sheet_cell(sheet, 1, column), qprof_sheet_cell(sheet, other, column)) != 0)
            return (int)column;
    return -1;
}

/* Rows of one kernel at several sizes become "gemm N=512". */
static char *name_of(const struct qprof_sheet *sheet, size_t row, int names, int telling)
{
    const char *name = names < 0 ? "" : qprof_without_apostrophe(qprof_sheet_cell(sheet, row, (size_t)names));

    if (telling < 0)
        return names < 0 ? qplot_format("line %u", sheet->lines[row]) : qplot_format("%s", name);
    const char *value = qprof_sheet_cell(sheet, row, (size_t)telling);
    bool labelled = *value >= '0' && *value <= '9';
    return qplot_format("%s%s%.40s%s%s", name, *name ? " " : "",
                        labelled ? qprof_sheet_cell(sheet, 0, (size_t)telling) : "", labelled ? "=" : "",
                        value);
}

static int add_rows(struct qplot_typed *typed, const struct layout *layout)
{
    struct qprof_sheet *sheet = &typed->sheet;
    int telling = telling_column(sheet, layout), status = 0;

    for (size_t row = 1; row < sheet->row_count && status == 0; row++) {
        if (layout->names >= 0 && !*qprof_sheet_cell(sheet, row, (size_t)layout->names))
            return qprof_sheet_fail(sheet, row, (size_t)layout->names,
                                    "is empty; name the region, or remove the row", typed->error);
        char *name = name_of(sheet, row, layout->names, telling);
        struct qprof_row *target = qplot_checked(qprof_report_add_row(typed->report, name));
        free(name);
        if (layout->threads >= 0)
            status = qprof_read_amount(sheet, row, (size_t)layout->threads, &target->figure[QPROF_THREADS],
                                       typed->error);
    }
    return status;
}

/* Marks the columns that are in use, and lists the rest. */
static struct qplot_names take_columns(const struct qplot_typed *typed, struct layout *layout)
{
    bool repeat[QPROF_SHEET_MAX_COLUMNS] = {false};
    struct qplot_names unused = {0};

    for (size_t i = 0; i < typed->count; i++) {
        layout->taken[typed->columns[i].place] = true;
        repeat[typed->columns[i].place] = typed->columns[i].left_out;
    }
    for (size_t column = 0; column < typed->sheet.column_count; column++) {
        const char *heading = qprof_sheet_cell(&typed->sheet, 0, column);
        const struct qprof_column *own = qprof_column_meant_by(heading);
        layout->taken[column] |= (int)column == layout->names || (int)column == layout->threads;
        /* One of a report's own names, with a unit under it that is not understood. */
        repeat[column] |= !layout->taken[column] && own && !is_other_own_column(own);
        if (repeat[column] || (!layout->taken[column] && !own && *heading &&
                               !qprof_heading_is(heading, "gpu") && !qprof_heading_is(heading, "device")))
            qplot_names_add(&unused, heading);
        layout->taken[column] |= repeat[column];
    }
    return unused;
}

/* As "Memory (MB)" may be. */
static bool may_be_a_size(const char *heading)
{
    static const char *const words_of_traffic[] = {"traffic",  "byte", "volume", "move",
                                                   "transfer", "read", "writ",   NULL};

    for (const char *const *word = words_of_traffic; *word; word++)
        if (strcasestr(heading, *word))
            return false;
    return strcasestr(heading, "mem") || strcasestr(heading, "data") || strcasestr(heading, "cache");
}

static void say_assumptions(struct qplot_typed *typed, const struct qplot_names *unused)
{
    struct qplot_names levelless = {0};

    for (const struct qplot_typed_column *column = typed->columns; column < typed->columns + typed->count;
         column++)
        if (!column->left_out && column->meaning >= QPROF_MEANS_BYTES && column->given.level < 0)
            qplot_names_add(&levelless, qprof_sheet_cell(&typed->sheet, 0, column->place));
    for (const struct qplot_typed_column *column = typed->columns; column < typed->columns + typed->count;
         column++) {
        const char *heading = qprof_sheet_cell(&typed->sheet, 0, column->place);
        if (!column->left_out && column->meaning == QPROF_MEANS_BYTES && may_be_a_size(heading))
            qplot_remark(typed->report,
                         "\"%.60s\" is read as traffic; rename it if it is the size of the data.", heading);
    }
    if (levelless.count)
        qplot_remark(typed->report, "No level is named in %s, so RAM is assumed.", levelless.text);
    if (unused->count)
        qplot_remark(typed->report, "The roofline leaves out the column%s %s.", unused->count > 1 ? "s" : "",
                     unused->text);
    if (typed->sheet.skipped_line)
        qplot_remark(typed->report, "Text outside the table is left out, as on line %zu.",
                     typed->sheet.skipped_line);
}

static int read_table(struct qplot_typed *typed)
{
    struct layout layout = {.names = -1, .threads = -1, .peaks = qprof_unknown_roofs(0, QPROF_ORIGIN_GIVEN)};

    find_columns(typed, &layout);
    qplot_drop_totals(&typed->sheet, layout.names < 0 ? 0 : (size_t)layout.names, typed->report);
    int status = qplot_typed_settle(typed);
    struct qplot_names unused = take_columns(typed, &layout);
    if (status == 0)
        status = require_columns(typed, &unused);
    if (status == 0)
        status = add_rows(typed, &layout);
    if (status == 0)
        status = qplot_typed_read_figures(typed);
    if (status == 0)
        status = qprof_read_other_columns(&typed->sheet, layout.taken, typed->report, typed->error);
    say_assumptions(typed, &unused);
    if (layout.has_peaks)
        qplot_adopt_roofs(typed->report, layout.peaks, "the table's own peaks");
    if (status == 0)
        qplot_typed_find_device(typed);
    return status;
}

/* A copy in which each gap of `width` spaces or more is a tab, for columns that are lined up. */
static char *with_tabs(const char *text, size_t width)
{
    char *copy = qplot_allocate(strlen(text) + 1, 1), *end = copy;

    while (*text) {
        size_t gap = strspn(text, " ");
        bool starts_line = end == copy || end[-1] == '\n' || end[-1] == '\r';
        if (starts_line && text[gap] == '#' && gap == 0) {
            end = mempcpy(end, text, 1 + (text[1] == ' '));
            text += 1 + strspn(text + 1, " ");
        } else if (gap >= width || (gap && starts_line)) {
            end = mempcpy(end, "\t", !starts_line);
            text += gap;
        } else {
            *end++ = *text++;
        }
    }
    return copy;
}

static bool is_name_or_flops(const char *heading)
{
    enum qprof_meaning meaning = qprof_parse_heading(heading).meaning;

    return meaning == QPROF_MEANS_NAME || meaning == QPROF_MEANS_FLOPS || meaning == QPROF_MEANS_FLOP_RATE;
}

bool qplot_has_typed_header(const char *text)
{
    struct qprof_sheet sheet;
    int status = qprof_sheet_parse(text, "", &(struct qprof_sheet_form){is_name_or_flops, .least_keys = 2},
                                   &sheet, NULL);

    qprof_sheet_free(&sheet);
    return status != -ENOMSG;
}

int qplot_read_typed(const char *text, const char *name, struct qprof_report *report,
                     struct qprof_error *error)
{
    static const struct qprof_sheet_form form = {is_key, .least_keys = 2};
    struct qplot_typed typed = {.report = report, .error = error};
    int status = qprof_sheet_parse(text, name, &form, &typed.sheet, error);

    for (size_t width = 2; status == -ENOMSG && width > 0; width--) {
        char *tabbed = with_tabs(text, width);
        qprof_sheet_free(&typed.sheet);
        status = qprof_sheet_parse(tabbed, name, &form, &typed.sheet, error);
        free(tabbed);
    }
    if (status == 0)
        status = read_table(&typed);
    qprof_sheet_free(&typed.sheet);
    return status;
}
