#include "region/footprints.h"

#include <math.h>
#include <utlist.h>

#include "cache/footprint.h"
#include "region/records.h"
#include "trace/tracer.h"

enum {
    COUNTED = QPROF_TRACE_TRAFFIC + QPROF_TRAFFIC_FOOTPRINT
};

/* An open call's lines, but for those that the calls opened after it still hold. */
struct qprof_open_footprint {
    struct qprof_open_footprint *earlier;
    const struct qprof_tally *tally;
    struct qprof_footprint lines;
};

/* Each thread's call of one number. Threads may be far apart, so a round is kept for good, and a few stand
 * for all. */
struct qprof_round {
    struct qprof_round *next;
    uint64_t number;
    double counted;
    struct qprof_footprint lines;
};

/* From 0: 1, 4, 13, 40 and so on, which keep no time with a cycle of two calls. */
static uint64_t next_kept_round(uint64_t number)
{
    return 3 * number + 1;
}

static bool is_sampled(const struct qprof_tally *tally)
{
    uint64_t number = 0;

    while (!tally->process_wide && number < tally->round)
        number = next_kept_round(number);
    return tally->process_wide || number == tally->round;
}

static double since(const struct qprof_tally *tally, unsigned count, uint64_t before)
{
    return (double)(int64_t)(tally->counts[count] - before);
}

static double bytes_of(const struct qprof_footprint *lines)
{
    return QPROF_LINE_BYTES * qprof_footprint_lines(lines);
}

void qprof_footprint_begin(struct qprof_marking_thread *thread, struct qprof_tally *tally)
{
    struct qprof_open_footprints *open = &thread->footprints;
    struct qprof_open_footprint **latest = &open->latest[tally->process_wide], *call;

    tally->usual_footprint.counted_before = tally->counts[COUNTED];
    tally->usual_footprint.l1_before = tally->counts[QPROF_TRACE_L1_BYTES];
    tally->usual_footprint.skipped_before = tally->counts[QPROF_TRACE_SKIPPED_BYTES];
    if (*latest)
        qprof_active_tracer()->add_lines(&(*latest)->lines, tally->process_wide);
    if (!is_sampled(tally) || !(call = open->spare ? open->spare : qprof_permanent_new(sizeof *call)))
        return;
    open->spare = call->earlier;
    call->earlier = *latest;
    call->tally = tally;
    *latest = call;
}

static void add_to_round(struct qprof_footprint_samples *samples, const struct qprof_open_footprint *call,
                         double counted)
{
    struct qprof_round *round;

    pthread_mutex_lock(&qprof_records.lock);
    LL_SEARCH_SCALAR(samples->rounds, round, number, call->tally->round);
    if (!round && (round = qprof_permanent_new(sizeof *round))) {
        round->number = call->tally->round;
        LL_PREPEND(samples->rounds, round);
    }
    if (round) {
        qprof_footprint_unite(&round->lines, &call->lines);
        round->counted += counted;
    }
    pthread_mutex_unlock(&qprof_records.lock);
}

/* `call` is NULL if its lines were not kept. One that lay within a process-wide call of the same region has
 * counted nothing. */
static void add_sample(struct qprof_tally *tally, const struct qprof_open_footprint *call)
{
    struct qprof_footprint_samples *samples = &tally->region->footprints;
    struct qprof_usual_footprint *usual = &tally->usual_footprint;
    double counted = since(tally, COUNTED, usual->counted_before),
           l1 = since(tally, QPROF_TRACE_L1_BYTES, usual->l1_before);
    double distinct = call && tally->process_wide && counted > 0 ? bytes_of(&call->lines) : 0;

    if (usual->l1 > 0 && since(tally, QPROF_TRACE_SKIPPED_BYTES, usual->skipped_before) > 0) {
        double unseen = fmax(usual->counted * l1 / usual->l1 - counted, 0);
        tally->counts[COUNTED] += (uint64_t)unseen;
        counted += unseen;
        distinct = fmax(distinct, usual->distinct * l1 / usual->l1);
    } else if (counted >= 0 && l1 >= 0) {
        usual->distinct += distinct;
        usual->counted += counted;
        usual->l1 += l1;
        if (call && !tally->process_wide && counted > 0)
            add_to_round(samples, call, counted);
    }
    if (call && tally->process_wide && counted > 0) {
        samples->distinct += distinct;
        samples->counted += counted;
    }
}

static void close_call(struct qprof_marking_thread *thread, struct qprof_tally *tally)
{
    struct qprof_open_footprints *open = &thread->footprints;
    struct qprof_open_footprint *latest = open->latest[tally->process_wide];
    struct qprof_open_footprint **link = &open->latest[tally->process_wide];

    if (latest)
        qprof_active_tracer()->add_lines(&latest->lines, tally->process_wide);
    while (*link && (*link)->tally != tally)
        link = &(*link)->earlier;
    struct qprof_open_footprint *call = *link;
    for (const struct qprof_open_footprint *later = latest; call && later && later != call;
         later = later->earlier)
        qprof_footprint_unite(&call->lines, &later->lines);
    add_sample(tally, call);
    if (!call)
        return;
    if (call->earlier)
        qprof_footprint_unite(&call->earlier->lines, &call->lines);
    qprof_footprint_clear(&call->lines);
    *link = call->earlier;
    call->earlier = open->spare;
    open->spare = call;
}

void qprof_footprint_samples_clear(struct qprof_footprint_samples *samples)
{
    samples->distinct = samples->counted = 0;
}

void qprof_footprint_end(struct qprof_marking_thread *thread, struct qprof_tally *tally)
{
    close_call(thread, tally);
    tally->round++;
}

/* Of the running count. */
static double distinct_share(const struct qprof_region *region)
{
    double distinct = region->footprints.distinct, counted = region->footprints.counted, rounds = 0;
    const struct qprof_tally *tally;
    const struct qprof_round *round;

    LL_FOREACH (region->tallies, tally)
        rounds = fmax(rounds, (double)tally->round);
    LL_FOREACH (region->footprints.rounds, round) {
        double weight = fmax(fmin((double)next_kept_round(round->number), rounds) - (double)round->number, 0);
        distinct += weight * bytes_of(&round->lines);
        counted += weight * round->counted;
    }
    return counted > 0 ? fmin(distinct / counted, 1) : 1;
}

static double bytes_of_whole_run(void)
{
    struct qprof_footprint lines = {0};

    qprof_active_tracer()->add_lines(&lines, true);
    return bytes_of(&lines);
}

void qprof_fill_footprints(struct qprof_row *row, const struct qprof_region *region)
{
    double counted = row->figure[QPROF_FOOTPRINT_BYTES];

    if (!qprof_records.traced || isnan(counted))
        return;
    double distinct = round(region ? counted * distinct_share(region) : fmin(bytes_of_whole_run(), counted));
    row->figure[QPROF_FOOTPRINT_BYTES] = distinct;
    if (row->figure[QPROF_THREADS] > 1 && distinct < counted)
        row->figure[QPROF_THREAD_FOOTPRINT_BYTES] = fmin(counted, distinct * row->figure[QPROF_THREADS]);
}
