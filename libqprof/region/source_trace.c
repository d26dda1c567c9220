#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "join/traced_row.h"
#include "machine/machine.h"
#include "region/source.h"
#include "trace/tracer.h"

enum {
    MAX_CENSUS_THREADS = 4096
};

static const struct qprof_tracer *tracer;

static void read_thread(void *attachment, uint64_t *reading)
{
    struct qprof_trace_counts counts;

    (void)attachment;
    tracer->read_thread(&counts);
    memcpy(reading, &counts, sizeof counts);
}

static void read_process(uint64_t *reading, struct qprof_census *census)
{
    static struct qprof_thread_work work[MAX_CENSUS_THREADS]; /* one thread at a time takes a census */
    struct qprof_trace_counts counts;

    size_t slots = tracer->read_process(&counts, census ? work : NULL, MAX_CENSUS_THREADS);
    memcpy(reading, &counts, sizeof counts);
    if (!census)
        return;
    census->count = 0;
    census->exact = true;
    for (size_t slot = 0; slot < slots && slot < MAX_CENSUS_THREADS; slot++)
        qprof_census_add(
            census, (struct qprof_census_entry){(int64_t)slot, work[slot].instructions, work[slot].flops, 0});
}

static void accumulate(const uint64_t *begin, const uint64_t *end, uint64_t *total)
{
    for (size_t i = 0; i < QPROF_TRACE_COUNT; i++)
        total[i] += end[i] - begin[i];
}

static int fill_report(struct qprof_report *report)
{
    struct qprof_trace_counts counts;

    tracer->read_process(&counts, NULL, 0);
    report->traced = true;
    report->foreign_caches = tracer->foreign_caches;
    report->run_flops = (double)counts.value[QPROF_TRACE_FLOPS];
    report->returned_bytes = (double)counts.value[QPROF_TRACE_EVENTS + QPROF_TRACED_RETURNED_BYTES];
    report->description = malloc(sizeof *report->description);
    if (!report->description)
        return -ENOMEM;
    *report->description = *tracer->modelled;
    int status = qprof_set_text(&report->machine, tracer->machine);
    return status < 0 ? status : qprof_set_text(&report->trace_failure, tracer->failure());
}

static void fill_row(const uint64_t *total, struct qprof_row *row)
{
    if (tracer->failure())
        return;
    qprof_fill_traced_row(total, tracer->has_l3, row);
    if (!row->whole_run)
        qprof_withhold_if_awaiting(total, row);
}

const struct qprof_count_source *qprof_trace_source(void)
{
    static struct qprof_count_source source = {
        .words = QPROF_TRACE_COUNT,
        .read_thread = read_thread,
        .read_process = read_process,
        .takes_census = true,
        .accumulate = accumulate,
        .fill_report = fill_report,
        .fill_row = fill_row,
    };

    tracer = qprof_active_tracer();
    if (!tracer)
        return NULL;
    source.mark = tracer->mark;
    return &source;
}
