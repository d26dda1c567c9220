#include <errno.h>
#include <stdlib.h>

#include "region/host.h"
#include "region/records.h"
#include "region/rows.h"

/* Zeros, but in a traced child of fork(). */
static struct qprof_census first_census;
static uint64_t *first_reading;

void qprof_restart_whole_run(void)
{
    if (!qprof_records.traced)
        return;
    if (!first_reading)
        first_reading = calloc(qprof_records.source->words, sizeof(uint64_t));
    if (first_reading)
        qprof_records.source->read_process(first_reading, &first_census);
}

static void count_whole_run(struct qprof_row *row, struct qprof_census *census)
{
    const struct qprof_count_source *source = qprof_records.source;
    uint64_t reading[source->words];

    source->read_process(reading, census);
    for (size_t i = 0; first_reading && i < source->words; i++)
        reading[i] -= first_reading[i];
    source->fill_row(reading, row);
}

int qprof_add_whole_run_row(struct qprof_report *report, const struct qprof_span *span)
{
    struct qprof_row *row = qprof_report_add_row(report, "(whole run)");
    struct qprof_census census = {0};
    struct qprof_crew crew = {0};
    double ticks = (double)(span->now.ticks - span->start.ticks);

    if (!row)
        return -ENOMEM;
    if (qprof_records.traced)
        count_whole_run(row, &census);
    else
        qprof_census_take(&census, qprof_single_threaded());
    first_census.nanoseconds = (int64_t)span->start.nanoseconds;
    qprof_crew_add_call(&crew, &first_census, &census);

    row->whole_run = row->process_wide = true;
    row->figure[QPROF_CALLS] = row->figure[QPROF_COVERAGE] = 1;
    row->figure[QPROF_THREADS] = (double)qprof_crew_threads(&crew);
    row->figure[QPROF_SECONDS] = ticks * span->seconds_per_tick;
    row->figure[QPROF_REF_CYCLES] = ticks * span->cycles_per_tick * qprof_crew_mean(&crew, span->online_cpus);
    qprof_census_free(&census);
    free(crew.places);
    return 0;
}
