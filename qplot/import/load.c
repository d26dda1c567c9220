#include "qplot/import/load.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/files.h"
#include "base/text.h"
#include "join/job.h"
#include "qplot/import/reader.h"
#include "qplot/support/memory.h"
#include "report/csv.h"
#include "report/sidecar.h"

static bool is_own_heading(const char *heading)
{
    return qprof_is_region_heading(heading) || qprof_heading_is(heading, "qprof_format");
}

static int read_own(const char *text, const char *name, struct qprof_report *report,
                    struct qprof_error *error)
{
    struct qprof_sheet sheet;
    int status = qprof_sheet_parse(text, name, &(struct qprof_sheet_form){is_own_heading, .least_keys = 2},
                                   &sheet, error);
    int names = status == 0 ? qprof_sheet_column(&sheet, "region") : -1;
    struct qprof_report remarks = {0};

    if (status == 0 && (names < 0 || qprof_sheet_column(&sheet, "qprof_format") < 0))
        status = -ENOMSG;
    if (status == 0) {
        qplot_drop_totals(&sheet, (size_t)names, &remarks);
        status = qprof_read_rows(&sheet, QPROF_LAYOUT_REPORT, report, error);
    }
    if (remarks.note)
        qplot_remark(report, "%s", remarks.note);
    qprof_report_free(&remarks);
    qprof_sheet_free(&sheet);
    return status;
}

/* Typed tables come last, as a program may print one among a tool's output. */
static const struct format {
    qplot_reader *read;
    bool from_tool;
} formats[] = {
    {read_own, false},         {qplot_read_likwid, true}, {qplot_read_nsight, true},
    {qplot_read_nersc, true},  {qplot_read_cape, true},   {qplot_refuse_advisor, true},
    {qplot_read_typed, false},
};

static int read_text(const char *text, const char *name, struct qprof_report *out, struct qprof_error *error)
{
    const struct format *format = formats;
    int status;

    while ((status = format->read(text, name, out, error)) == -ENOMSG &&
           format + 1 < formats + QPROF_COUNT_OF(formats))
        format++;
    if (status == 0 && format->read != read_own)
        status = qplot_check_figures(out, name, error);
    /* What such a file lacks is for its own tool to measure, and rates need no times. */
    if (status == 0 && (format->from_tool || (out->row_count && out->rows->per_second)) &&
        qprof_report_set_part(out, QPLOT_BOTH_PASSES_PART, json_true()) < 0)
        return qprof_fail_no_memory(error, name);
    /* A mistake in a typed table is named as such, whatever tool it mentions. */
    if (status < 0 && format->read == qplot_read_typed && !qplot_has_typed_header(text) &&
        qplot_name_other_tool(text, name, error) < 0)
        return -EINVAL;
    if (status == -ENOMSG)
        return qprof_fail(
            error, -EINVAL,
            "%s %s; a report starts with a header such as region,seconds,flops,ram_bytes. qplot also "
            "reads the output of LIKWID, the CSV of Nsight Compute and NERSC's data.txt",
            name,
            *text ? "has no header row with a column \"region\", or with two of time, flops and bytes"
                  : "is empty");
    return status;
}

int qprof_report_parse(const char *bytes, size_t size, const char *name, struct qprof_report *out,
                       struct qprof_error *error)
{
    char *text = NULL;
    int status = qprof_decode_text(bytes, size, name, &text, error);

    *out = (struct qprof_report){0};
    if (status == 0)
        status = read_text(text, name, out, error);
    else if (size >= 4 && memcmp(bytes, "NVR", 4) == 0)
        qprof_fail(error, status,
                   "%s is Nsight Compute's own report; export it with `ncu --import FILE --page raw --csv`",
                   name);
    free(text);
    if (status < 0)
        qprof_report_free(out);
    return status;
}

/* The text of a file of LIKWID's, or NULL. A pipe cannot be read twice, so it is left alone. */
static char *likwid_text(const char *path, bool *complete)
{
    struct qprof_report report = {0};
    struct stat file;
    char *bytes, *text = NULL;
    size_t size;

    if (stat(path, &file) < 0 || !S_ISREG(file.st_mode) ||
        qprof_read_file(path, QPROF_SHEET_MAX_BYTES, &bytes, &size) < 0)
        return NULL;
    if (qprof_decode_text(bytes, size, path, &text, NULL) == 0 &&
        qplot_read_likwid(text, path, &report, NULL) == -ENOMSG) {
        free(text);
        text = NULL;
    }
    *complete = false;
    for (int level = 0; report.row_count && level < QPROF_LEVEL_COUNT; level++)
        *complete |= !isnan(report.rows->figure[QPROF_FLOPS] + report.rows->figure[QPROF_L1_BYTES + level]);
    qprof_report_free(&report);
    free(bytes);
    return text;
}

int qprof_report_load_parts(const char *const *paths, size_t count, struct qprof_report *out,
                            struct qprof_error *error)
{
    struct qprof_buffer all;
    FILE *joined = qplot_string_begin(&all);
    size_t parts = 0, whole = 0;
    bool complete;

    for (char *text; count > 1 && parts < count && (text = likwid_text(paths[parts], &complete)); parts++) {
        whole += complete;
        fprintf(joined, "%s\n", text);
        free(text);
    }
    char *text = qplot_string_end(&all);
    int status =
        parts == count && whole < 2 ? qprof_report_parse(text, strlen(text), paths[0], out, error) : -ENOMSG;
    free(text);
    return status;
}

static int load_file(const char *path, struct qprof_report *out, struct qprof_error *error)
{
    char *text;
    size_t size;
    int status = qprof_read_file(path, QPROF_SHEET_MAX_BYTES, &text, &size);

    if (status == -EISDIR)
        return qprof_job_load(path, out, error);
    if (status == -EFBIG)
        return qprof_fail(error, status, "%s is larger than 1 GiB; split it", path);
    if (status < 0)
        return qprof_fail(
            error, status, "cannot read %s: %s%s", path, strerror(-status),
            status == -ENOENT
                ? "; run a program linked with -lqprof, or `qplot run -- COMMAND`, to make a report"
                : "");
    status = qprof_report_parse(text, size, path, out, error);
    free(text);
    if (status == 0 && qprof_sidecar_read(out, path) < 0)
        return qprof_fail_no_memory(error, path);
    return status;
}

static void mention_newer_report(const char *path, struct qprof_error *error)
{
    char *newer = error ? qprof_newer_report_beside(path) : NULL;

    if (newer) {
        struct qprof_error cause = *error;
        qprof_fail(error, 0, "%s. A newer report is beside it: %s", cause.text, newer);
    }
    free(newer);
}

int qprof_report_load(const char *path, struct qprof_report *out, struct qprof_error *error)
{
    *out = (struct qprof_report){0};
    int status = load_file(path, out, error);

    if (status != -ENOMEM) {
        int caught_up = qprof_catch_up_with_jobs(path, out, error);
        status = caught_up == 0 ? status : caught_up < 0 ? caught_up : 0;
    }
    if (status < 0) {
        qprof_report_free(out);
        mention_newer_report(path, error);
    }
    return status;
}
