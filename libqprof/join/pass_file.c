#include "join/pass_file.h"

#include <errno.h>
#include <math.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/rank.h"
#include "base/text.h"
#include "report/columns.h"
#include "report/csv.h"
#include "report/paths.h"
#include "report/sidecar.h"

bool qprof_has_file_suffix(const char *name, const char *suffix)
{
    const char *last = strrchr(name, '.');

    return last && name[0] != '.' && strcmp(last, suffix) == 0;
}

static json_t *field_to_json(const struct qprof_column *column, const void *field)
{
    switch (column->type) {
    case QPROF_CELL_TEXT:
        return *(char *const *)field ? qprof_json_text(*(char *const *)field) : json_null();
    case QPROF_CELL_RUN_ID:
        return json_string(field);
    case QPROF_CELL_FLAG:
        return json_boolean(*(const bool *)field);
    default:
        return isfinite(*(const double *)field) ? json_real(*(const double *)field) : json_null();
    }
}

static int field_from_json(const struct qprof_column *column, void *field, const json_t *value)
{
    const char *text = json_string_value(value);

    switch (column->type) {
    case QPROF_CELL_TEXT:
        return qprof_set_text(field, text);
    case QPROF_CELL_RUN_ID:
        if (text && qprof_run_id_length(text) == strlen(text))
            memcpy(field, text, strlen(text) + 1);
        break;
    case QPROF_CELL_FLAG:
        *(bool *)field = json_is_true(value);
        break;
    default:
        *(double *)field = json_number_value(value);
    }
    return 0;
}

static json_t *head_to_json(const struct qprof_report *report, const struct qprof_process_facts *origin)
{
    json_t *head =
        json_pack("{s:i, s:I, s:I, s:I, s:i, s:i, s:b, s:i, s:f}", "qprof_format", QPROF_FORMAT_VERSION,
                  "rows", (json_int_t)report->row_count, "job", (json_int_t)origin->job, "node",
                  (json_int_t)origin->node, "rank", origin->rank, "size", origin->size, "marked",
                  origin->marked, "generation", origin->generation, "cpu_seconds", origin->cpu_seconds);
    int failed = 0;

    for (const struct qprof_column *column = qprof_columns; column->name; column++)
        if (column->traits & QPROF_COLUMN_OF_RUN)
            failed |= json_object_set_new(head, column->name,
                                          field_to_json(column, qprof_column_field(column, report, NULL)));
    if (failed)
        json_decref(head);
    return failed ? NULL : head;
}

int qprof_pass_file_write(const char *path, const struct qprof_report *report,
                          const struct qprof_process_facts *origin)
{
    struct qprof_buffer buffer;
    int status = qprof_buffer_open(&buffer);

    if (status < 0)
        return status;
    status = qprof_json_write(buffer.out, head_to_json(report, origin), JSON_COMPACT);
    fputc('\n', buffer.out);
    if (status == 0)
        status = qprof_json_write(buffer.out, qprof_attachments_to_json(report), JSON_COMPACT);
    fputc('\n', buffer.out);
    if (status == 0)
        status = qprof_write_csv(buffer.out, report, QPROF_LAYOUT_PASS);
    return qprof_buffer_save(&buffer, status, path);
}

static int origin_from_json(json_t *head, struct qprof_process_facts *origin)
{
    json_int_t job, node;
    int version, marked;

    if (json_unpack(head, "{s:i, s:I, s:I, s:i, s:i, s:b, s:i, s:F}", "qprof_format", &version, "job", &job,
                    "node", &node, "rank", &origin->rank, "size", &origin->size, "marked", &marked,
                    "generation", &origin->generation, "cpu_seconds", &origin->cpu_seconds) != 0 ||
        version > QPROF_FORMAT_VERSION || origin->rank > QPROF_MAX_RANKS || origin->size > QPROF_MAX_RANKS)
        return -EINVAL;
    origin->job = (uint64_t)job;
    origin->node = (uint64_t)node;
    origin->marked = marked;
    origin->started = json_number_value(json_object_get(head, "started"));
    origin->run_seconds = json_number_value(json_object_get(head, "run_seconds"));
    return 0;
}

int qprof_pass_file_peek(const char *path, struct qprof_process_facts *origin)
{
    FILE *file = fopen(path, "re");

    if (!file)
        return -errno;
    __fsetlocking(file, FSETLOCKING_BYCALLER);
    json_t *head = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL);
    fclose(file);
    int status = origin_from_json(head, origin);
    json_decref(head);
    return status;
}

static int read_head(const char *text, size_t size, struct qprof_report *report, json_int_t *row_count)
{
    json_t *head = json_loadb(text, size, 0, NULL);
    int status = json_unpack(head, "{s:I}", "rows", row_count) == 0 ? 0 : -EINVAL;

    for (const struct qprof_column *column = qprof_columns; column->name && status == 0; column++)
        if (column->traits & QPROF_COLUMN_OF_RUN)
            status = field_from_json(column, qprof_column_field(column, report, NULL),
                                     json_object_get(head, column->name));
    json_decref(head);
    return status;
}

static int read_attachments(const char *text, size_t size, struct qprof_report *report)
{
    json_t *attachments = json_loadb(text, size, 0, NULL);
    int status = attachments ? qprof_attachments_from_json(report, attachments) : -EINVAL;

    json_decref(attachments);
    return status;
}

static int read_rows(const char *text, size_t size, const char *name, struct qprof_report *report)
{
    struct qprof_sheet sheet;
    int status = qprof_sheet_read(text, size, name, qprof_is_region_heading, &sheet, NULL);

    if (status == 0)
        status = qprof_read_rows(&sheet, QPROF_LAYOUT_PASS, report, NULL);
    qprof_sheet_free(&sheet);
    return status;
}

int qprof_pass_file_parse(const char *text, size_t size, const char *name, bool with_attachments,
                          struct qprof_report *report, struct qprof_error *error)
{
    const char *end = text + size, *second = memchr(text, '\n', size);
    const char *rows = second ? memchr(second + 1, '\n', (size_t)(end - second - 1)) : NULL;
    json_int_t row_count = 0;
    int status =
        rows && end[-1] == '\n' ? read_head(text, (size_t)(second - text), report, &row_count) : -EINVAL;

    if (status == 0 && with_attachments)
        status = read_attachments(second, (size_t)(rows - second), report);
    if (status == 0)
        status = read_rows(rows, (size_t)(end - rows), name, report);
    if (status == -ENOMEM)
        return qprof_fail_no_memory(error, name);
    if (status < 0 || (size_t)row_count != report->row_count)
        return qprof_fail(error, -EINVAL,
                          "%s is damaged or cut short; remove it to go on without that process", name);
    return 0;
}

int qprof_pass_file_read(const char *path, bool with_attachments, struct qprof_report *report,
                         struct qprof_error *error)
{
    char *text;
    size_t size;
    int status = qprof_read_file(path, QPROF_SHEET_MAX_BYTES, &text, &size);

    if (status < 0)
        return qprof_fail(error, status, "cannot read %s: %s", path, strerror(-status));
    status = qprof_pass_file_parse(text, size, path, with_attachments, report, error);
    free(text);
    return status;
}
