/* Reading ceilings from a table: one in each row, as `qplot machine --format csv` has them, or one in each
 * column. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/sheet.h"
#include "machine/readers.h"

enum column {
    CEILING,
    VALUE,
    THREADS,
    UNIT,
    COLUMN_COUNT,
};

struct reader {
    struct qprof_sheet sheet;
    int place[COLUMN_COUNT]; /* in the table; -1 if it has no such column */
    bool has_units_row;
    struct qprof_machine *machine;
    struct qprof_error *error;
};

static bool is_key(const char *heading)
{
    return qprof_parse_heading(heading).meaning != QPROF_MEANS_NOTHING;
}

static const char *cell_of(const struct reader *reader, size_t row, int column)
{
    return column < 0 ? "" : qprof_sheet_cell(&reader->sheet, row, (size_t)column);
}

static int refuse(struct reader *reader, size_t row, int column, const char *problem)
{
    return qprof_sheet_fail(&reader->sheet, row, (size_t)column, problem, reader->error);
}

/* Add a sentence about `subject` to what the machine says of itself. */
static void remark(struct reader *reader, const char *before, const char *subject, const char *after)
{
    char *assumed = reader->machine->assumed, name[48], sentence[160];
    size_t used = strlen(assumed);

    qprof_copy_text(name, sizeof name, subject);
    snprintf(sentence, sizeof sentence, " %s\"%s\"%s.", before, name, after);
    if (!strstr(assumed, sentence + 1))
        qprof_copy_text(assumed + used, sizeof reader->machine->assumed - used, sentence + !used);
}

static const char *unit_under(const struct reader *reader, int column)
{
    return reader->has_units_row ? cell_of(reader, 1, column) : "";
}

static struct qprof_heading heading_of(const struct reader *reader, int column)
{
    return qprof_parse_heading_with(cell_of(reader, 0, column), unit_under(reader, column));
}

static bool holds_units(const struct reader *reader, int column)
{
    for (size_t row = 1 + reader->has_units_row; row < reader->sheet.row_count; row++)
        if (qprof_parse_heading(cell_of(reader, row, column)).only_unit)
            return true;
    return false;
}

static enum column role_of(const struct reader *reader, int column)
{
    struct qprof_heading heading = qprof_parse_heading(cell_of(reader, 0, column));

    if (qprof_ceiling_meant_by(&heading) >= 0 || heading.meaning == QPROF_MEANS_VALUE)
        return VALUE;
    if (heading.meaning == QPROF_MEANS_CEILING || heading.meaning == QPROF_MEANS_NAME)
        return CEILING;
    if (heading.meaning == QPROF_MEANS_THREADS)
        return THREADS;
    return heading.meaning == QPROF_MEANS_UNIT || holds_units(reader, column) ? UNIT : COLUMN_COUNT;
}

static int find_ceiling(const char *name, const char *unit)
{
    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
        if (qprof_heading_is(name, qprof_ceiling_key(ceiling)))
            return ceiling;

    struct qprof_heading alone = qprof_parse_heading(name), with_unit = qprof_parse_heading_with(name, unit);
    return qprof_ceiling_meant_by(*name && with_unit.meaning ? &with_unit : &alone);
}

/* Of a column "name" and a column "ceiling", the second names the ceilings. */
static int find_columns(struct reader *reader)
{
    int exact = qprof_sheet_column(&reader->sheet, "ceiling");

    memset(reader->place, -1, sizeof reader->place);
    for (int column = 0; column < (int)reader->sheet.column_count; column++) {
        enum column role = role_of(reader, column);
        if (role == COLUMN_COUNT ||
            (role == CEILING && exact >= 0 && !qprof_heading_is(cell_of(reader, 0, column), "ceiling"))) {
            if (*cell_of(reader, 0, column))
                remark(reader, "The column ", cell_of(reader, 0, column), " is left out");
        } else if (reader->place[role] >= 0 && role != VALUE) {
            return refuse(reader, 0, column, "says the same as another column; remove one");
        } else {
            reader->place[role] = column;
        }
    }
    return reader->place[VALUE] < 0 ? -ENOMSG : 0;
}

static int read_threads(struct reader *reader, size_t row, unsigned *threads)
{
    int column = reader->place[THREADS];
    double count = NAN;

    if (column >= 0 && qprof_sheet_number(&reader->sheet, row, column, &count, reader->error))
        return -EINVAL;
    if (!isnan(count) && (count < 1 || count > QPROF_MAX_MACHINE_THREADS || count != floor(count)))
        return refuse(reader, row, column, "is not a whole number from 1 to 1048576");
    *threads = isnan(count) ? 0 : (unsigned)count;
    if (reader->machine->roofs_count && !*threads != !reader->machine->roofs[0].threads)
        return refuse(reader, row, column,
                      "is unlike the rows above; give the threads in every row or in none");
    return 0;
}

/* The unit may stand in the cell, in a column of its own, in the ceiling's name or in the heading. */
static int read_value(struct reader *reader, size_t row, int column, int ceiling, double *value)
{
    struct qprof_heading unit, name = qprof_parse_heading(cell_of(reader, row, reader->place[CEILING]));
    int source = column;

    if (qprof_sheet_quantity(&reader->sheet, row, column, value, &unit, reader->error))
        return -EINVAL;
    if (!unit.scale && *cell_of(reader, row, reader->place[UNIT])) {
        unit = qprof_parse_heading(cell_of(reader, row, source = reader->place[UNIT]));
    } else if (!unit.scale) {
        /* The "flops" of "flops_dp" is no unit. */
        unit = name.scale && !(name.may_be_rate && name.scale == 1) ? name : heading_of(reader, column);
        if (unit.meaning && (!unit.scale || (unit.may_be_rate && unit.scale == 1)))
            return 0;
    }
    if (isnan(*value))
        return 0;
    *value *= qprof_ceiling_scale(ceiling, &unit);
    return isnan(*value) ? refuse(reader, row, source,
                                  "has the wrong unit; give bandwidths in one such as GB/s and peaks in one "
                                  "such as GFLOP/s")
                         : 0;
}

static int set_ceiling(struct reader *reader, size_t row, int column, int ceiling, double value)
{
    unsigned threads = 0;

    if (value > QPROF_GREATEST_CEILING)
        return refuse(reader, row, column, "is too large for GB/s or GFLOP/s; give its unit, such as B/s");
    if (value < QPROF_LEAST_CEILING)
        return refuse(reader, row, column, "is under 0.001 GB/s or GFLOP/s; check its sign and its unit");
    if (read_threads(reader, row, &threads))
        return -EINVAL;

    const struct qprof_roofs *known = qprof_machine_roofs(reader->machine, threads);
    struct qprof_roofs roofs = known ? *known : qprof_unknown_roofs(threads, QPROF_ORIGIN_GIVEN);
    if (!isnan(roofs.value[ceiling]) && roofs.value[ceiling] != value)
        return refuse(reader, row, column,
                      "is another value of a ceiling given above for these threads; keep one");
    roofs.value[ceiling] = value;
    if (qprof_machine_set_roofs(reader->machine, &roofs))
        return refuse(reader, row, column, "is past the limit of 256 thread counts; keep those that you use");
    return 0;
}

static void say_assumptions(struct reader *reader, const char *name, int ceiling)
{
    struct qprof_heading heading = qprof_parse_heading(name);

    if (heading.meaning && ceiling == QPROF_PEAK_DP && !heading.part)
        remark(reader, "", name, " is taken for double precision");
    if (heading.meaning && ceiling < QPROF_PEAK_DP && heading.level < 0)
        remark(reader, "", name, " is taken for RAM's");
}

/* Returns 1 if the row has a value there, 0 if not, or -EINVAL. */
static int read_cell(struct reader *reader, size_t row, int column, const char *name, int ceiling)
{
    double value;

    if (read_value(reader, row, column, ceiling, &value))
        return -EINVAL;
    if (isnan(value))
        return 0;
    say_assumptions(reader, name, ceiling);
    return set_ceiling(reader, row, column, ceiling, value) ? -EINVAL : 1;
}

static int read_row(struct reader *reader, size_t row, const bool *has_values)
{
    const char *name = cell_of(reader, row, reader->place[CEILING]);
    int named = find_ceiling(name, cell_of(reader, row, reader->place[UNIT])), values = 0;

    for (int column = 0; column < (int)reader->sheet.column_count; column++) {
        if (!has_values[column])
            continue;
        /* With no column of ceilings, or one that names a machine, the heading says which it is. */
        bool by_heading = named < 0 && (reader->place[CEILING] < 0 ||
                                        reader->sheet.row_count == 2U + reader->has_units_row);
        const char *own = by_heading ? cell_of(reader, 0, column) : name;
        int ceiling = by_heading ? find_ceiling(own, unit_under(reader, column)) : named;
        if (ceiling < 0 && reader->place[CEILING] < 0)
            return -ENOMSG;
        if (ceiling < 0)
            return refuse(reader, row, reader->place[CEILING],
                          "is not a ceiling; use l1, l2, l3, l4, ram, flops_dp or flops_sp, or one of the "
                          "last two with _vector or _scalar");
        int status = read_cell(reader, row, column, own, ceiling);
        if (status < 0)
            return status;
        if (!status && by_heading)
            remark(reader, "The ceiling ", own, " has no value, and is left out");
        values += status || by_heading;
    }
    if (!values)
        remark(reader, "The ceiling ", name, " has no value, and is left out");
    return 0;
}

static int read_rows(struct reader *reader)
{
    bool has_values[QPROF_SHEET_MAX_COLUMNS] = {false};

    /* In a table of ceilings, a first row with a unit and no value is no row of units. */
    reader->has_units_row = qprof_sheet_has_units_row(&reader->sheet);
    for (size_t column = 0; reader->has_units_row && column < reader->sheet.column_count; column++)
        if (!qprof_parse_heading(cell_of(reader, 1, (int)column)).only_unit &&
            find_ceiling(cell_of(reader, 1, (int)column), "") >= 0)
            reader->has_units_row = false;
    int status = find_columns(reader);
    for (size_t column = 0; column < reader->sheet.column_count; column++)
        has_values[column] = role_of(reader, (int)column) == VALUE;
    for (size_t row = 1 + reader->has_units_row; !status && row < reader->sheet.row_count; row++)
        status = read_row(reader, row, has_values);
    return status;
}

/* A report has columns of rates too, and they are no ceilings. */
static bool is_a_report(const struct qprof_sheet *sheet)
{
    for (size_t column = 0; column < sheet->column_count; column++) {
        struct qprof_heading heading = qprof_parse_heading(qprof_sheet_cell(sheet, 0, column));
        if (heading.meaning == QPROF_MEANS_SECONDS || heading.meaning == QPROF_MEANS_INTENSITY ||
            (heading.meaning == QPROF_MEANS_NAME && heading.name_rank <= 2))
            return true;
    }
    return false;
}

int qprof_read_ceilings_csv(const char *text, const char *path, struct qprof_machine *machine,
                            struct qprof_error *error)
{
    struct reader reader = {.machine = machine, .error = error};
    int status = qprof_sheet_parse(text, path, &(struct qprof_sheet_form){is_key, .least_keys = 2},
                                   &reader.sheet, error);

    if (!status)
        status = is_a_report(&reader.sheet) ? -ENOMSG : read_rows(&reader);
    qprof_sheet_free(&reader.sheet);

    if (status == -ENOMSG || (!status && !machine->roofs_count))
        return qprof_fail(
            error, -EINVAL,
            "%s describes no machine: it should be JSON that begins with {, hwloc XML, or a table with the "
            "columns ceiling and value (`qplot machine --format json` prints an example)",
            path);
    /* `qplot machine` ends with every core. One thread alone says nothing of how many there are. */
    if (!status && machine->roofs[machine->roofs_count - 1].threads > 1)
        machine->cores = machine->roofs[machine->roofs_count - 1].threads;
    return status;
}
