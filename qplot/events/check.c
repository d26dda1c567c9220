#include "qplot/events/events.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "counters/counters.h"
#include "machine/machine.h"
#include "qplot/ceilings/kernels.h"
#include "qplot/events/flop_kernels.h"
#include "qplot/events/readings.h"
#include "qplot/render/table.h"
#include "qplot/support/memory.h"
#include "qplot/support/status.h"

enum {
    KERNEL_NANOSECONDS = 200000000, /* enough for every group's turns, and for the memory controllers */
    TRIPS_AT_A_TIME = 1 << 18,
    BYTES_AT_A_TIME = 1 << 24,
    TRIAD_STREAMS = 3,
    PAGE_BYTES = 4096,
    LARGEST_TRIAD = 1 << 30,
};

/* Scaled counts wander by a few percent, and prefetchers and replacement add some traffic of their own. */
static const double flop_tolerance = 0.05, byte_tolerance = 0.15;

struct check {
    struct qprof_counters *counters;
    struct qplot_table *table;
    struct qprof_report report;
    uint64_t *total; /* of the last kernel */
    json_t *readings;
    unsigned counted, wrong;
};

/* Does a few milliseconds' work, and returns how many flops or bytes that was. */
typedef double work(const void *data);

static const struct qprof_row *count(struct check *check, const char *name, work *step, const void *data,
                                     double *expected)
{
    size_t words = qprof_counters_words(check->counters);
    uint64_t *begin = qplot_allocate(2 * words, sizeof *begin), *end = begin + words;

    step(data);
    qprof_counters_read_process(check->counters, begin);
    uint64_t start = qprof_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    for (*expected = 0; qprof_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start < KERNEL_NANOSECONDS;)
        *expected += step(data);
    qprof_counters_read_process(check->counters, end);

    struct qprof_row *row = qplot_checked(qprof_report_add_row(&check->report, name));
    free(check->total);
    check->total = qplot_allocate(words, sizeof *check->total);
    qprof_counters_accumulate(check->counters, begin, end, check->total);
    qprof_counters_fill_row(check->counters, check->total, row);
    free(begin);
    return row;
}

static void judge(struct check *check, const struct qprof_row *row, enum qprof_figure quantity,
                  double expected)
{
    bool bytes = quantity >= QPROF_L1_BYTES;
    enum qprof_source source = bytes ? row->bytes_source[quantity - QPROF_L1_BYTES] : row->flops_source;
    double counted = row->figure[quantity], ratio = counted / expected;
    bool agrees = fabs(ratio - 1) <= (bytes ? byte_tolerance : flop_tolerance);

    qplot_readings_add(check->readings, qprof_counters_plan(check->counters), check->total, row, quantity,
                       expected);
    check->counted += !isnan(counted);
    check->wrong += source == QPROF_SOURCE_COUNTERS && !agrees;
    qplot_table_text(check->table, row->region);
    qplot_table_text(check->table, qprof_figure_name(quantity));
    qplot_table_number(check->table, expected);
    qplot_table_number(check->table, counted);
    qplot_table_number(check->table, ratio);
    qplot_table_text(check->table, isnan(counted)                     ? "not counted"
                                   : source == QPROF_SOURCE_ESTIMATED ? "estimate"
                                   : agrees                           ? "ok"
                                                                      : "WRONG");
}

static double do_flops(const void *data)
{
    const struct qplot_flop_kernel *kernel = data;
    kernel->run(TRIPS_AT_A_TIME);
    return TRIPS_AT_A_TIME * qplot_flops_per_trip(kernel);
}

static void check_flops(struct check *check, const struct qplot_flop_kernel *kernel)
{
    double expected;
    const struct qprof_row *row = count(check, kernel->name, do_flops, kernel, &expected);
    enum qprof_figure precision = kernel->single ? QPROF_FLOPS_SP : QPROF_FLOPS_DP;
    judge(check, row, isnan(row->figure[precision]) ? QPROF_FLOPS : precision, expected);
}

struct triad {
    char *memory;
    size_t length; /* of each stream */
    enum qprof_level level;
};

static double do_triad(const void *data)
{
    const struct triad *triad = data;
    size_t repeats = MAX(BYTES_AT_A_TIME / triad->length, 1);
    qplot_usable_kernels(0)->sweep[QPLOT_MIX_triad](triad->memory, triad->length, triad->length, repeats);
    return (double)(repeats * triad->length) * qplot_mix_traffic(&qplot_mixes[QPLOT_MIX_triad], triad->level);
}

/* `bytes` is too much for the level before `level`, so every line passes between the two. */
static void check_traffic(struct check *check, enum qprof_level level, size_t bytes)
{
    struct triad triad = {.length = MAX(bytes / TRIAD_STREAMS / PAGE_BYTES, 1) * PAGE_BYTES, .level = level};
    triad.memory = qplot_checked(aligned_alloc(PAGE_BYTES, TRIAD_STREAMS * triad.length));
    memset(triad.memory, '?', TRIAD_STREAMS * triad.length); /* an ordinary number, and pages of its own */

    double expected;
    char *name = qplot_format("triad over %s", QPLOT_SIZE((double)(TRIAD_STREAMS * triad.length)));
    const struct qprof_row *row = count(check, name, do_triad, &triad, &expected);
    bool from_l4 = level == QPROF_RAM && row->figure[QPROF_L4_BYTES] > row->figure[QPROF_RAM_BYTES];
    judge(check, row, from_l4 ? QPROF_L4_BYTES : QPROF_L1_BYTES + level, expected);
    free(name);
    free(triad.memory);
}

static void check_levels(struct check *check, const struct qprof_cache_shape *caches)
{
    size_t l1 = caches[QPROF_L1].bytes, l2 = caches[QPROF_L2].bytes, l3 = caches[QPROF_L3].bytes;
    check_traffic(check, QPROF_L1, l1 / 2);
    check_traffic(check, QPROF_L2, 4 * l1);
    if (l3)
        check_traffic(check, QPROF_L3, 8 * l2);
    check_traffic(check, QPROF_RAM, MIN(MAX(8 * l3, 64 * l2), LARGEST_TRIAD));
}

static int conclude(const struct check *check)
{
    char *notes = NULL;
    for (size_t i = 0; i < check->report.row_count; i++)
        if (check->report.rows[i].note)
            qprof_add_note(&notes, "%s", check->report.rows[i].note);
    fflush(stdout);
    if (notes)
        qprof_warn("%s", notes);
    free(notes);
    if (check->counted == 0)
        return qplot_failure("no flops or bytes were counted; 'qplot events' says why");
    if (check->wrong)
        return qplot_failure(
            "%u of the counts are off; try again on a quiet machine, and then correct a copy "
            "of the table, which 'qplot events --source' prints",
            check->wrong);
    return QPLOT_SUCCESS;
}

static int save(const json_t *readings, const char *path)
{
    int status = qplot_readings_save(readings, path);
    if (status < 0)
        return qplot_failure("cannot write %s: %s; name another file with --save", path, strerror(-status));
    qprof_warn("the readings are in %s; send it to qprof's authors, whose tests can replay it", path);
    return QPLOT_SUCCESS;
}

int qplot_check_counters(enum qplot_format format, const char *path)
{
    static const struct qplot_column columns[] = {
        {"kernel", "kernel", QPLOT_NUMBER, false},    {"quantity", "quantity", QPLOT_NUMBER, false},
        {"expected", "expected", QPLOT_COUNT, false}, {"counted", "counted", QPLOT_COUNT, false},
        {"ratio", "ratio", QPLOT_NUMBER, false},      {"verdict", "verdict", QPLOT_NUMBER, false},
    };
    struct qprof_machine *machine;
    struct qprof_error error;
    if (qprof_machine_load_caches(NULL, &machine, &error) < 0)
        return qplot_failure("%s", error.text);
    struct check check = {
        .counters = qprof_counters_open(QPROF_COUNT_STEADY_WORK, ",")}; /* an empty list: no columns */

    if (check.counters) {
        check.readings = qplot_readings_new(qprof_counters_plan(check.counters));
        check.table = qplot_table_begin(stdout, format, columns, QPROF_COUNT_OF(columns));
        for (size_t i = 0; qplot_flop_kernel(i); i++)
            check_flops(&check, qplot_flop_kernel(i));
        check_levels(&check, machine->geometry.cache[0]);
        qplot_table_end(check.table);
    }
    int status = conclude(&check);
    if (check.readings && save(check.readings, path) != QPLOT_SUCCESS)
        status = QPLOT_FAILURE;
    json_decref(check.readings);
    free(check.total);
    qprof_counters_close(check.counters);
    qprof_report_free(&check.report);
    free(machine);
    return status;
}
