#include "helpers/reports.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "helpers/testing.h"
#include "join/delivery.h"
#include "qplot/import/load.h"

int enter_scratch_folder(void **state)
{
    char folder[] = "/tmp/qprof-test-XXXXXX";

    if (!mkdtemp(folder))
        return -1;
    *state = strdup(folder);
    return chdir(folder);
}

static int remove_entry(const char *path, const struct stat *found, int type, struct FTW *walk)
{
    (void)found, (void)type, (void)walk;
    return remove(path);
}

int leave_scratch_folder(void **state)
{
    int status = chdir("/") | nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

    free(*state);
    return status;
}

struct qprof_row *add_timed_row(struct qprof_report *report, const char *region, double calls, double seconds)
{
    struct qprof_row *row = qprof_report_add_row(report, region);

    assert_non_null(row);
    row->figure[QPROF_CALLS] = calls;
    row->figure[QPROF_THREADS] = 1;
    row->figure[QPROF_SECONDS] = seconds;
    row->figure[QPROF_REF_CYCLES] = 2e9 * seconds;
    return row;
}

struct qprof_row *add_traced_row(struct qprof_report *report, const char *region, double calls, double flops,
                                 double bytes)
{
    struct qprof_row *row = add_timed_row(report, region, calls, 1000);

    report->traced = true;
    row->figure[QPROF_FLOPS] = row->figure[QPROF_FLOPS_DP] = flops;
    row->figure[QPROF_FLOPS_SP] = 0;
    row->flops_source = QPROF_SOURCE_TRACE;
    for (enum qprof_level level = 0; level < QPROF_LEVEL_COUNT; level++) {
        if (level == QPROF_L4)
            continue;
        row->figure[QPROF_L1_BYTES + level] = bytes;
        row->bytes_source[level] = QPROF_SOURCE_TRACE;
        bytes /= 2;
    }
    return row;
}

void deliver_with(struct qprof_report *seen, ...)
{
    struct qprof_delivery delivery;
    char *environment[16];
    va_list arguments;

    va_start(arguments, seen);
    for (size_t i = 0; (environment[i] = va_arg(arguments, char *)); i++)
        continue;
    va_end(arguments);
    qprof_delivery_init(&delivery, environment);
    assert_int_equal(qprof_report_deliver(seen, &delivery), 0);
}

struct qprof_report load_report(const char *path)
{
    struct qprof_report report;
    struct qprof_error error;

    if (qprof_report_load(path, &report, &error) < 0)
        fail_msg("%s", error.text);
    return report;
}

struct qprof_report parse_report(const char *text)
{
    struct qprof_report report;
    struct qprof_error error;

    if (qprof_report_parse(text, strlen(text), "typed.csv", &report, &error) < 0)
        fail_msg("%s", error.text);
    return report;
}

struct qprof_row *row_named(const struct qprof_report *report, const char *region)
{
    struct qprof_row *row = qprof_report_find_row(report, region);

    if (!row) {
        fail_msg("no region \"%s\"", region);
        abort();
    }
    return row;
}

void write_text(const char *path, const char *text)
{
    assert_int_equal(qprof_replace_file(path, text, strlen(text)), 0);
}

void check_mentions(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part)) {
        print_error("\"%s\" does not mention \"%s\"\n", text ? text : "", part);
        _fail(file, line);
    }
}
