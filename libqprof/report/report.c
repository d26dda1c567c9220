#include "report/report.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "base/array.h"

/* Rows move as their array grows, so the index holds positions. Its keys are the rows' own names. */
struct qprof_row_index {
    size_t position;
    UT_hash_handle hh;
};

static void free_row(struct qprof_row *row)
{
    free(row->region);
    free(row->parent);
    free(row->note);
    free(row->events);
    free(row->buckets);
    free(row->thread_seconds);
    free(row->checkpoints);
}

static void free_index(struct qprof_report *report)
{
    struct qprof_row_index *entry = report->index;

    HASH_CLEAR(hh, report->index);
    while (entry) {
        struct qprof_row_index *next = entry->hh.next;
        free(entry);
        entry = next;
    }
}

void qprof_report_free(struct qprof_report *report)
{
    free_index(report);
    for (size_t i = 0; i < report->row_count; i++)
        free_row(&report->rows[i]);
    free(report->rows);
    for (size_t i = 0; i < report->event_count; i++)
        free(report->event_names[i]);
    free(report->event_names);
    free(report->cpu);
    free(report->machine);
    free(report->device);
    free(report->command);
    free(report->note);
    free(report->description);
    free(report->allowed_cpus);
    free(report->trace_failure);
    json_decref(report->parts);
    *report = (struct qprof_report){0};
}

struct qprof_row *qprof_report_find_row(const struct qprof_report *report, const char *region)
{
    struct qprof_row_index *entry;

    HASH_FIND_STR(report->index, region, entry);
    return entry ? &report->rows[entry->position] : NULL;
}

static bool index_next_row(struct qprof_report *report, const char *region)
{
    if (qprof_report_find_row(report, region))
        return true;
    struct qprof_row_index *entry = calloc(1, sizeof *entry);
    if (!entry)
        return false;
    entry->position = report->row_count;
    HASH_ADD_KEYPTR(hh, report->index, region, strlen(region), entry);
    if (entry->hh.tbl)
        return true;
    free(entry);
    return false;
}

static void set_unknown(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
}

struct qprof_row *qprof_report_add_row(struct qprof_report *report, const char *region)
{
    if (!QPROF_MAKE_ROOM(report->rows, report->row_count))
        return NULL;
    struct qprof_row *row = &report->rows[report->row_count];
    *row = (struct qprof_row){
        .region = strdup(region),
        .events = report->event_count ? calloc(report->event_count, sizeof(double)) : NULL,
        .least_cycles_per_iteration = NAN,
        .median_cycles_per_iteration = NAN,
    };
    if (!row->region || (report->event_count && !row->events) || !index_next_row(report, row->region)) {
        free_row(row);
        return NULL;
    }
    set_unknown(row->figure, QPROF_FIGURE_COUNT);
    if (row->events)
        set_unknown(row->events, report->event_count);
    report->row_count++;
    return row;
}

int qprof_report_add_event(struct qprof_report *report, const char *name)
{
    size_t count = report->event_count;

    for (size_t i = 0; i < count; i++)
        if (strcmp(report->event_names[i], name) == 0)
            return (int)i;
    for (size_t i = 0; i < report->row_count; i++) {
        double *events = reallocarray(report->rows[i].events, count + 1, sizeof *events);
        if (!events)
            return -ENOMEM;
        events[count] = NAN;
        report->rows[i].events = events;
    }
    if (!QPROF_MAKE_ROOM(report->event_names, count) || !(report->event_names[count] = strdup(name)))
        return -ENOMEM;
    return (int)report->event_count++;
}

int qprof_report_set_part(struct qprof_report *report, const char *name, json_t *part)
{
    if (!report->parts)
        report->parts = json_object();
    return json_object_set_new(report->parts, name, part) == 0 ? 0 : -ENOMEM;
}

json_t *qprof_report_part(const struct qprof_report *report, const char *name)
{
    return json_object_get(report->parts, name);
}

int qprof_set_text(char **field, const char *text)
{
    char *copy = text ? strdup(text) : NULL;

    if (text && !copy)
        return -ENOMEM;
    free(*field);
    *field = copy;
    return 0;
}

static int append_remark(char **note, const char *remark)
{
    char *longer;

    if (!*note)
        return qprof_set_text(note, remark);
    if (strstr(*note, remark))
        return 0;
    if (asprintf(&longer, "%s; %s", *note, remark) < 0)
        return -ENOMEM;
    free(*note);
    *note = longer;
    return 0;
}

int qprof_add_note(char **note, const char *format, ...)
{
    va_list arguments;
    char *remark;

    va_start(arguments, format);
    int length = vasprintf(&remark, format, arguments);
    va_end(arguments);
    if (length < 0)
        return -ENOMEM;
    int status = append_remark(note, remark);
    free(remark);
    return status;
}

static double without_preempted(double seconds, double preempted)
{
    return isgreater(preempted, 0) && !isnan(seconds) ? fmax(seconds - preempted, 0) : seconds;
}

double qprof_running_seconds(const struct qprof_row *row)
{
    return without_preempted(row->figure[QPROF_SECONDS], row->figure[QPROF_PREEMPTED_SECONDS]);
}

double qprof_all_running_seconds(const struct qprof_row *row)
{
    if (isnan(row->figure[QPROF_ALL_SECONDS]))
        return qprof_running_seconds(row);
    return without_preempted(row->figure[QPROF_ALL_SECONDS], row->figure[QPROF_ALL_PREEMPTED_SECONDS]);
}

static double divisor(const struct qprof_report *report, const struct qprof_row *row, double value)
{
    return isgreater(value, 0) && !row->rate_withheld && !report->foreign_caches ? value : NAN;
}

double qprof_rate_seconds(const struct qprof_report *report, const struct qprof_row *row)
{
    return divisor(report, row, row->per_second ? 1 : qprof_running_seconds(row));
}

double qprof_rate_cycles(const struct qprof_report *report, const struct qprof_row *row)
{
    double core = row->figure[QPROF_CORE_CYCLES];

    return divisor(report, row, isnan(core) ? row->figure[QPROF_REF_CYCLES] : core);
}

const char *qprof_source_name(enum qprof_source source)
{
    static const char *const names[] = {"", "counters", "trace", "declared", "estimated"};
    return names[source];
}
