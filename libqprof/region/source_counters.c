#include <stdlib.h>

#include "counters/counters.h"
#include "region/source.h"

static struct qprof_counters *counters;

static void *attach(void)
{
    return qprof_counters_attach(counters);
}

static void detach(void *attachment)
{
    qprof_counters_detach(attachment);
}

static void read_thread(void *attachment, uint64_t *reading)
{
    qprof_counters_read_thread(counters, attachment, reading);
}

static void read_process(uint64_t *reading, struct qprof_census *census)
{
    (void)census;
    qprof_counters_read_process(counters, reading);
}

static void accumulate(const uint64_t *begin, const uint64_t *end, uint64_t *total)
{
    qprof_counters_accumulate(counters, begin, end, total);
}

static int fill_report(struct qprof_report *report)
{
    return qprof_counters_add_columns(counters, report);
}

static void fill_row(const uint64_t *total, struct qprof_row *row)
{
    qprof_counters_fill_row(counters, total, row);
}

/* qplot tells a native pass what the traced one has left to count, by the enum's digit. */
static enum qprof_counting automatic_counting(void)
{
    const char *digit = getenv("QPROF_PASS_COUNTING");
    return digit && *digit >= '0' && *digit - '0' < QPROF_COUNT_INSISTENTLY
               ? (enum qprof_counting)(*digit - '0')
               : QPROF_COUNT_BEFORE_REPLAY;
}

const struct qprof_count_source *qprof_counter_source(bool insist, const char *extra_events)
{
    static struct qprof_count_source source = {
        .attach = attach,
        .detach = detach,
        .read_thread = read_thread,
        .read_process = read_process,
        .accumulate = accumulate,
        .fill_report = fill_report,
        .fill_row = fill_row,
    };

    counters = qprof_counters_open(insist ? QPROF_COUNT_INSISTENTLY : automatic_counting(), extra_events);
    if (!counters)
        return NULL;
    source.words = qprof_counters_words(counters);
    return &source;
}
