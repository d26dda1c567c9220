#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "machine/machine.h"
#include "region/source.h"
#include "report/traced_figures.h"
#include "support/array.h"
#include "trace/tracer.h"

enum {
    MAX_CENSUS_THREADS = 4096
};

/* Modelled traffic stands as measured while its doubt is within the sum of these. */
static const double tolerated_share = 0.02, tolerated_bytes = 512, tolerated_share_of_l1 = 0.001;

static const struct {
    enum qprof_level level;
    enum qprof_traffic doubt;
} modelled_levels[] = {
    {QPROF_L2, QPROF_TRAFFIC_DOUBT_L2},
    {QPROF_L3, QPROF_TRAFFIC_DOUBT_L3},
    {QPROF_RAM, QPROF_TRAFFIC_DOUBT_RAM},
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
    report->description = malloc(sizeof *report->description);
    if (!report->description)
        return -ENOMEM;
    *report->description = *tracer->modelled;
    int status = qprof_set_text(&report->machine, tracer->machine);
    return status < 0 ? status : qprof_set_text(&report->trace_failure, tracer->failure());
}

/* The model may correct an earlier estimate downwards, within another region than the one that it erred in.
 */
static double not_negative(uint64_t count)
{
    return fmax((double)(int64_t)count, 0);
}

static void fill_row(const uint64_t *total, struct qprof_row *row)
{
    const uint64_t *traffic = total + QPROF_TRACE_TRAFFIC;

    if (tracer->failure())
        return;
    for (size_t i = 0; i < QPROF_COUNT_OF(qprof_traced_figures); i++)
        row->figure[qprof_traced_figures[i].figure] = not_negative(total[qprof_traced_figures[i].count]);
    row->figure[QPROF_FOOTPRINT_BYTES] = not_negative(traffic[QPROF_TRAFFIC_FOOTPRINT]);
    row->flops_source = row->bytes_source[QPROF_L1] = QPROF_SOURCE_TRACE;

    for (size_t i = 0; i < QPROF_COUNT_OF(modelled_levels); i++) {
        enum qprof_level level = modelled_levels[i].level;
        if (level == QPROF_L3 && !tracer->has_l3) {
            row->figure[QPROF_L3_BYTES] = NAN;
            continue;
        }
        double bytes = row->figure[QPROF_L1_BYTES + level];
        double tolerated =
            tolerated_share * bytes + tolerated_bytes + tolerated_share_of_l1 * row->figure[QPROF_L1_BYTES];
        row->bytes_source[level] = not_negative(traffic[modelled_levels[i].doubt]) > tolerated
                                       ? QPROF_SOURCE_ESTIMATED
                                       : QPROF_SOURCE_TRACE;
    }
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
