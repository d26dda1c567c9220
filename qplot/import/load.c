#include "qplot/import/load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "join/job.h"
#include "report/csv.h"
#include "report/sidecar.h"

static bool is_key_heading(const char *heading)
{
    return qprof_is_region_heading(heading) || qprof_is_cape_heading(heading);
}

static bool names_regions(const struct qprof_sheet *sheet)
{
    for (size_t column = 0; column < sheet->column_count; column++)
        if (qprof_is_region_heading(qprof_sheet_cell(sheet, 0, column)))
            return true;
    return false;
}

int qprof_report_parse(const char *text, size_t size, const char *name, struct qprof_report *out,
                       struct qprof_error *error)
{
    struct qprof_sheet sheet;
    int status = qprof_sheet_read(text, size, name, is_key_heading, &sheet, error);

    *out = (struct qprof_report){0};
    if (status == -ENOMSG)
        status = qprof_fail(error, -EINVAL,
                            "%s %s; a report starts with a header such as region,seconds,flops,ram_bytes",
                            name, size == 0 ? "is empty" : "has no header row with a column \"region\"");
    else if (status == 0)
        status = names_regions(&sheet) ? qprof_read_rows(&sheet, QPROF_LAYOUT_REPORT, out, error)
                                       : qprof_read_cape_rows(&sheet, out, error);
    qprof_sheet_free(&sheet);
    if (status < 0)
        qprof_report_free(out);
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
