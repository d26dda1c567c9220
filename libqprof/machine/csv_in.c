/* Reading ceilings from a table with the columns of `qplot machine --format csv`. */
#include <errno.h>
#include <math.h>
#include <strings.h>

#include "base/sheet.h"
#include "machine/readers.h"

enum column {
    CEILING,
    VALUE,
    THREADS,
    UNIT,
    COLUMN_COUNT,
};

static const char *const headings[COLUMN_COUNT] = {"ceiling", "value", "threads", "unit"};

struct reader {
    struct qprof_sheet sheet;
    int place[COLUMN_COUNT]; /* in the table; -1 if it has no such column */
    struct qprof_machine *machine;
    struct qprof_error *error;
};

static bool is_key(const char *heading)
{
    return qprof_heading_is(heading, headings[CEILING]);
}

static int refuse(struct reader *reader, size_t row, enum column column, const char *problem)
{
    return qprof_sheet_fail(&reader->sheet, row, reader->place[column], problem, reader->error);
}

static int find_columns(struct reader *reader)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        reader->place[column] = -1;
        for (size_t i = 0; i < reader->sheet.column_count; i++) {
            if (!qprof_heading_is(qprof_sheet_cell(&reader->sheet, 0, i), headings[column]))
                continue;
            if (reader->place[column] >= 0)
                return refuse(reader, 0, column, "heads two columns; remove one");
            reader->place[column] = (int)i;
        }
    }
    return reader->place[CEILING] < 0 || reader->place[VALUE] < 0 ? -ENOMSG : 0;
}

static int find_ceiling(const char *cell)
{
    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
        if (qprof_heading_is(cell, qprof_ceiling_key(ceiling)))
            return ceiling;
    return -1;
}

static int read_threads(struct reader *reader, size_t row, unsigned *threads)
{
    double count = NAN;

    if (reader->place[THREADS] >= 0 &&
        qprof_sheet_number(&reader->sheet, row, reader->place[THREADS], &count, reader->error))
        return -EINVAL;
    if (!isnan(count) && (count < 1 || count > QPROF_MAX_MACHINE_THREADS || count != floor(count)))
        return refuse(reader, row, THREADS, "is not a whole number from 1 to 1048576");
    *threads = isnan(count) ? 0 : (unsigned)count;
    if (reader->machine->roofs_count && !*threads != !reader->machine->roofs[0].threads)
        return refuse(reader, row, THREADS,
                      "is unlike the rows above; give the threads in every row or in none");
    return 0;
}

static int read_row(struct reader *reader, size_t row)
{
    int ceiling = find_ceiling(qprof_sheet_cell(&reader->sheet, row, reader->place[CEILING]));
    const char *unit =
        reader->place[UNIT] < 0 ? "" : qprof_sheet_cell(&reader->sheet, row, reader->place[UNIT]);
    unsigned threads = 0;
    double value;

    if (ceiling < 0)
        return refuse(reader, row, CEILING,
                      "is not a ceiling; use l1, l2, l3, l4, ram, flops_dp or flops_sp, or one of the last "
                      "two with _vector or _scalar");
    if (*unit && strcasecmp(unit, qprof_ceiling_unit(ceiling)) != 0)
        return refuse(reader, row, UNIT, "is the wrong unit; give bandwidths in GB/s and peaks in GFLOP/s");
    if (read_threads(reader, row, &threads) ||
        qprof_sheet_number(&reader->sheet, row, reader->place[VALUE], &value, reader->error))
        return -EINVAL;
    if (isnan(value))
        return 0;
    if (value > QPROF_GREATEST_CEILING)
        return refuse(reader, row, VALUE,
                      "is too large for GB/s or GFLOP/s; divide bytes or flops a second by 1e9");
    if (value < QPROF_LEAST_CEILING)
        return refuse(reader, row, VALUE, "is not a positive number of GB/s or GFLOP/s");

    const struct qprof_roofs *known = qprof_machine_roofs(reader->machine, threads);
    struct qprof_roofs roofs = known ? *known : qprof_unknown_roofs(threads, QPROF_ORIGIN_GIVEN);
    if (!isnan(roofs.value[ceiling]) && roofs.value[ceiling] != value)
        return refuse(reader, row, CEILING, "has another value above for these threads; keep one");
    roofs.value[ceiling] = value;
    if (qprof_machine_set_roofs(reader->machine, &roofs))
        return refuse(reader, row, THREADS,
                      "is past the limit of 256 thread counts; keep those that you use");
    return 0;
}

int qprof_read_ceilings_csv(const char *bytes, size_t size, const char *path, struct qprof_machine *machine,
                            struct qprof_error *error)
{
    struct reader reader = {.machine = machine, .error = error};
    int status = qprof_sheet_read(bytes, size, path, is_key, &reader.sheet, error);

    if (!status)
        status = find_columns(&reader);
    for (size_t row = 1; !status && row < reader.sheet.row_count; row++)
        status = read_row(&reader, row);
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
