#include "region/rows.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/array.h"
#include "region/records.h"
#include "report/contention.h"

/* Longer than a scheduler's time slice, so threads that could overlap in a region have done so. */
static const double seconds_to_overlap = 0.02;

/* A region's tallies added up. Times are in ticks. */
struct sums {
    uint64_t calls, iterations;
    uint64_t ticks, longest_ticks, process_wide_ticks, innermost_ticks, main_thread_ticks;
    uint64_t union_ticks;
    uint64_t preempted_ticks, longest_preempted_ticks, guessed_ticks;
    struct qprof_kernel_use wide_kernel, own_kernel; /* by what the calls cover */
    size_t tallies;
    size_t own_threads; /* that made calls which cover their own thread */
    bool equal_calls;   /* those threads made equally many */
    bool unfinished;    /* no call is complete, so the open ones stand in */
};

static double running_ticks(const struct sums *sums)
{
    return fmax((double)sums->ticks - (double)sums->preempted_ticks, 1);
}

static void add_ticks(struct sums *sums, const struct qprof_tally *tally, uint64_t ticks, uint64_t wide_ticks)
{
    sums->ticks += ticks;
    sums->process_wide_ticks += wide_ticks;
    sums->longest_ticks = ticks > sums->longest_ticks ? ticks : sums->longest_ticks;
    sums->main_thread_ticks += tally->from_main_thread ? ticks : 0;
    sums->own_threads += ticks > wide_ticks;
}

static void add_open_calls(struct sums *sums, const struct qprof_region *region, uint64_t now)
{
    const struct qprof_tally *tally;

    LL_FOREACH (region->tallies, tally) {
        if (!tally->depth)
            continue;
        uint64_t ticks = qprof_ticks_between(tally->began, now);
        add_ticks(sums, tally, ticks, tally->process_wide ? ticks : 0);
        sums->calls++;
        sums->unfinished = true;
    }
}

static struct sums add_up(const struct qprof_region *region, uint64_t now)
{
    struct sums sums = {.equal_calls = true, .union_ticks = region->open_threads ? now : 0};
    const struct qprof_tally *tally;
    uint64_t calls_each = 0;

    LL_FOREACH (region->tallies, tally) {
        sums.tallies++;
        sums.union_ticks += tally->union_ticks - (tally->depth && tally->opened_first ? tally->began : 0);
        sums.innermost_ticks += tally->innermost_ticks;
        if (!tally->calls)
            continue;
        sums.calls += tally->calls;
        sums.iterations += tally->iterations;
        add_ticks(&sums, tally, tally->ticks, tally->process_wide_ticks);
        sums.preempted_ticks += tally->preempted_ticks;
        sums.longest_preempted_ticks = MAX(sums.longest_preempted_ticks, tally->preempted_ticks);
        sums.guessed_ticks += tally->guessed_ticks;
        qprof_kernel_use_add(tally->process_wide_ticks ? &sums.wide_kernel : &sums.own_kernel,
                             &tally->kernel);
        sums.equal_calls &= !calls_each || calls_each == tally->calls;
        calls_each = tally->calls;
    }
    if (!sums.calls)
        add_open_calls(&sums, region, now);
    /* These bounds take out open calls, and mend a reading that raced with a marker. */
    if (sums.union_ticks > sums.ticks) /* so it is, too, if a reset took just one end of a stretch of calls */
        sums.union_ticks = region->was_reset ? sums.longest_ticks : sums.ticks;
    if (sums.union_ticks < sums.longest_ticks)
        sums.union_ticks = sums.longest_ticks;
    return sums;
}

/* Threads that worked side by side are not all seen in the region at one instant if they outnumber the CPUs,
 * or if their calls are brief. So they all count, unless they evidently took turns. */
static size_t threads_at_once(const struct qprof_region *region, const struct sums *sums,
                              const struct qprof_span *span)
{
    size_t seen = region->most_open_threads;
    bool had_the_chance = (double)sums->union_ticks * span->seconds_per_tick > seconds_to_overlap;
    bool took_turns =
        seen < sums->own_threads && seen < span->allowed_cpus && (had_the_chance || !sums->equal_calls);

    return took_turns ? seen : sums->own_threads;
}

void qprof_fill_workers_preemption(struct qprof_row *row, const struct qprof_workers_waits *waits,
                                   double ticks, struct qprof_main_wait main_thread)
{
    double observed = fmax((double)waits->observed, 1), own = main_thread.ticks / fmax(ticks, 1);

    qprof_set_preemption(row, (own + (double)waits->sum / observed) / row->figure[QPROF_THREADS],
                         fmax(own, (double)waits->longest / observed),
                         main_thread.guessed / fmax(ticks, 1) + (double)waits->contended / observed);
}

/* With the calls since the region's last census, for which `census` is taken if it is still empty. */
static struct qprof_workers_waits workers_waits(const struct qprof_region *region, const struct sums *sums,
                                                struct qprof_census *census)
{
    struct qprof_workers workers = region->workers;
    uint64_t rest = qprof_ticks_between(region->censused_until, sums->process_wide_ticks);

    if (rest && qprof_worker_count(&workers) > 1) {
        if (!census->count)
            qprof_census_take(census, false);
        qprof_workers_add_waits(&workers, &region->census, census, rest, false);
    }
    return workers.waits;
}

static void fill_preemption(struct qprof_row *row, const struct sums *sums,
                            const struct qprof_workers_waits *waits)
{
    double ticks = fmax((double)sums->ticks, 1), preempted = (double)sums->preempted_ticks;

    if (sums->own_threads)
        qprof_set_preemption(row, preempted / ticks,
                             (double)sums->longest_preempted_ticks / fmax((double)sums->longest_ticks, 1),
                             (double)sums->guessed_ticks / ticks);
    else
        qprof_fill_workers_preemption(row, waits, ticks,
                                      (struct qprof_main_wait){preempted, (double)sums->guessed_ticks});
}

/* The working threads' time on their cores, of which there is no more than the CPUs have. */
static double thread_ticks(const struct qprof_row *row, const struct qprof_region *region,
                           const struct sums *sums, const struct qprof_span *span)
{
    double others = qprof_workers_mean(&region->workers, SIZE_MAX) - 1;
    double marked_on_others = (double)(sums->ticks - sums->main_thread_ticks);
    double ticks =
        (double)sums->main_thread_ticks + fmax(others * (double)sums->process_wide_ticks, marked_on_others);

    if (row->figure[QPROF_SECONDS] > 0)
        ticks *= qprof_running_seconds(row) / row->figure[QPROF_SECONDS];
    return fmin(ticks, (double)sums->union_ticks * (double)span->online_cpus);
}

static int fill_workers_seconds(struct qprof_row *row, const struct qprof_workers *workers, double seconds)
{
    size_t threads = qprof_worker_count(workers);

    row->thread_seconds = calloc(threads, sizeof(double));
    if (!row->thread_seconds)
        return -ENOMEM;
    row->thread_count = threads;
    for (size_t i = 0; i < threads; i++)
        row->thread_seconds[i] =
            threads == 1 ? seconds
                         : seconds * fmin((double)workers->places[i].work / (double)workers->weight, 1);
    return 0;
}

static int fill_thread_seconds(struct qprof_row *row, const struct qprof_region *region,
                               const struct sums *sums, const struct qprof_span *span)
{
    const struct qprof_tally *tally;

    if (qprof_records.traced || sums->unfinished)
        return 0;
    if (!sums->own_threads)
        return fill_workers_seconds(row, &region->workers, row->figure[QPROF_SECONDS]);
    row->thread_seconds = calloc(sums->tallies, sizeof(double));
    if (!row->thread_seconds)
        return -ENOMEM;
    LL_FOREACH (region->tallies, tally)
        if (tally->calls)
            row->thread_seconds[row->thread_count++] = (double)tally->ticks * span->seconds_per_tick;
    return 0;
}

static int fill_buckets(struct qprof_row *row, const struct qprof_region *region, const struct sums *sums,
                        const struct qprof_span *span)
{
    const struct qprof_histogram **histograms = calloc(sums->tallies, sizeof(void *));
    const struct qprof_tally *tally;
    size_t count = 0;

    if (!histograms)
        return -ENOMEM;
    LL_FOREACH (region->tallies, tally)
        histograms[count++] = &tally->histogram;
    int status = qprof_histograms_fill_row(histograms, count, span->cycles_per_tick, 1, row);
    /* The buckets share out the region's time, which is not the sum of concurrent or preempted calls'. */
    double ticks = 0;
    for (size_t i = 0; i < row->bucket_count; i++)
        ticks += row->buckets[i].seconds;
    for (size_t i = 0; i < row->bucket_count; i++)
        row->buckets[i].seconds *= row->figure[QPROF_SECONDS] / fmax(ticks, 1);
    free((void *)histograms);
    return status;
}

/* One thread may declare for its whole team, so only the threads that declare are asked to do it always. */
static int fill_declared(struct qprof_row *row, const struct qprof_region *region, enum qprof_figure figure)
{
    const struct qprof_tally *tally;
    double sum = 0;
    uint64_t declared_ticks = 0, ticks = 0;
    bool given = false;

    LL_FOREACH (region->tallies, tally) {
        const struct qprof_declared *declared =
            figure == QPROF_DECLARED_FLOPS ? &tally->declared_flops : &tally->declared_bytes;
        if (!declared->given)
            continue;
        given = true;
        sum += declared->sum;
        declared_ticks += declared->ticks;
        ticks += tally->ticks;
    }
    if (!qprof_declared_enough(declared_ticks, ticks))
        return qprof_add_note(&row->note, "QPROF_MODEL was given in only some calls, so its figures are left "
                                          "out; give it in every call");
    if (given)
        row->figure[figure] = sum;
    return 0;
}

static void add_counts(uint64_t *total, const uint64_t *part)
{
    for (size_t i = 0; i < qprof_count_words(); i++)
        total[i] += part[i];
}

static int fill_counts(struct qprof_row *row, const struct qprof_region *region)
{
    const struct qprof_tally *tally;
    uint64_t total[qprof_count_words() + 1];

    if (!qprof_records.source)
        return 0;
    if (region->overlap.miscounted)
        return qprof_add_note(&row->note,
                              "no counts: a call on the main thread, which covers all threads, "
                              "partly overlapped one on another thread; give them different names");
    memset(total, 0, sizeof total);
    LL_FOREACH (region->tallies, tally)
        add_counts(total, tally->counts);
    qprof_records.source->fill_row(total, row);
    qprof_fill_footprints(row, region);
    qprof_fill_uneven_work(row, &region->workers);
    return 0;
}

static void set_checkpoint_counts(struct qprof_checkpoint *checkpoint, const uint64_t *total,
                                  size_t event_count)
{
    double events[event_count + 1];
    struct qprof_row counted = {.events = events};

    for (int figure = 0; figure < QPROF_FIGURE_COUNT; figure++)
        counted.figure[figure] = NAN;
    if (total)
        qprof_records.source->fill_row(total, &counted);
    checkpoint->flops = counted.figure[QPROF_FLOPS];
    memcpy(checkpoint->bytes, &counted.figure[QPROF_L1_BYTES], sizeof checkpoint->bytes);
    free(counted.note);
}

/* Add up each thread's next checkpoint, and step past it. Returns false if no thread has one. */
static bool merge_checkpoints(const struct qprof_tally_checkpoint **next, size_t count,
                              struct qprof_tally_checkpoint *sum, uint64_t *longest_ticks, uint64_t *total)
{
    for (size_t i = 0; i < count; i++) {
        if (!next[i])
            continue;
        sum->calls += next[i]->calls;
        sum->iterations += next[i]->iterations;
        sum->ticks += next[i]->ticks;
        sum->preempted_ticks += next[i]->preempted_ticks;
        *longest_ticks = next[i]->ticks > *longest_ticks ? next[i]->ticks : *longest_ticks;
        add_counts(total, next[i]->counts);
        next[i] = next[i]->next;
    }
    return sum->calls > 0;
}

static int fill_checkpoints(struct qprof_row *row, const struct qprof_region *region, const struct sums *sums,
                            const struct qprof_span *span, size_t event_count)
{
    const struct qprof_tally_checkpoint *next[sums->tallies + 1];
    const struct qprof_tally *tally;
    uint64_t total[qprof_count_words() + 1];
    size_t count = 0;
    bool counted = qprof_records.source && !region->overlap.miscounted;

    LL_FOREACH (region->tallies, tally)
        next[count++] = tally->checkpoints;
    for (;;) {
        struct qprof_tally_checkpoint sum = {0};
        uint64_t longest_ticks = 0;
        memset(total, 0, sizeof total);
        if (!merge_checkpoints(next, count, &sum, &longest_ticks, total))
            return 0;
        if (!QPROF_MAKE_ROOM(row->checkpoints, row->checkpoint_count))
            return -ENOMEM;
        struct qprof_checkpoint *checkpoint = &row->checkpoints[row->checkpoint_count++];
        checkpoint->calls = (double)sum.calls;
        checkpoint->iterations = sum.iterations ? (double)sum.iterations : NAN;
        checkpoint->seconds = (double)longest_ticks * span->seconds_per_tick;
        double running = (double)qprof_ticks_between(sum.preempted_ticks, sum.ticks);
        checkpoint->preempted_seconds = checkpoint->seconds * (1 - running / fmax((double)sum.ticks, 1));
        checkpoint->ref_cycles = row->figure[QPROF_REF_CYCLES] * running / running_ticks(sums);
        set_checkpoint_counts(checkpoint, counted ? total : NULL, event_count);
    }
}

/* What is known of a region before any row is made. */
struct outline {
    struct sums sums;
    uint64_t delegated; /* the time for which its inner regions were open on other threads only */
    struct qprof_workers_waits waits;
};

static void fill_times(struct qprof_row *row, const struct qprof_region *region,
                       const struct outline *outline, const struct qprof_span *span)
{
    const struct sums *sums = &outline->sums;
    size_t workers = qprof_worker_count(&region->workers), own = threads_at_once(region, sums, span);
    double own_share = fmin((double)sums->innermost_ticks / fmax((double)sums->ticks, 1), 1);
    double own_ticks = fmax(own_share * (double)sums->union_ticks - (double)outline->delegated, 0);

    row->process_wide = !sums->own_threads;
    row->figure[QPROF_CALLS] = (double)sums->calls;
    row->figure[QPROF_SECONDS] = (double)sums->union_ticks * span->seconds_per_tick;
    if (sums->unfinished)
        return;
    row->figure[QPROF_THREADS] = (double)(workers > own ? workers : own);
    row->figure[QPROF_COVERAGE] = own_ticks / (double)(span->now.ticks - span->start.ticks);
    if (!qprof_records.traced) {
        fill_preemption(row, sums, &outline->waits);
        /* Where there are calls of both kinds, those of the process mostly hold the others. */
        bool mostly_wide = 2 * sums->process_wide_ticks > sums->union_ticks;
        qprof_fill_kernel_use(row, mostly_wide ? &sums->wide_kernel : &sums->own_kernel);
    }
    row->figure[QPROF_REF_CYCLES] = thread_ticks(row, region, sums, span) * span->cycles_per_tick;
    if (sums->iterations)
        row->figure[QPROF_ITERATION_COUNT] = (double)sums->iterations;
}

static int fill_details(struct qprof_row *row, const struct qprof_region *region, const struct sums *sums,
                        const struct qprof_span *span, size_t event_count)
{
    if (sums->unfinished)
        return qprof_add_note(&row->note,
                              "no call had ended when the report was written; this is its time so far");
    if (region->left_open && qprof_add_note(&row->note, "a call had no QPROF_END, and is measured up to the "
                                                        "end of its thread") < 0)
        return -ENOMEM;
    if (fill_thread_seconds(row, region, sums, span) < 0 ||
        (!qprof_records.traced && fill_buckets(row, region, sums, span) < 0) ||
        fill_declared(row, region, QPROF_DECLARED_FLOPS) < 0 ||
        fill_declared(row, region, QPROF_DECLARED_RAM_BYTES) < 0 || fill_counts(row, region) < 0)
        return -ENOMEM;
    return fill_checkpoints(row, region, sums, span, event_count);
}

static bool has_row(const struct qprof_report *report, const struct sums *sums)
{
    return sums->calls && !(sums->unfinished && report->traced && report->partial);
}

static char *row_name(const struct qprof_region *region)
{
    char *name;
    return asprintf(&name, "%s%s", region->name, qprof_row_suffix(region)) < 0 ? NULL : name;
}

static int add_row(struct qprof_report *report, const struct qprof_region *region,
                   const struct outline *outlines, const struct qprof_span *span)
{
    const struct outline *outline = &outlines[region->number];

    if (!has_row(report, &outline->sums))
        return 0;
    char *name = row_name(region);
    struct qprof_row *row = name ? qprof_report_add_row(report, name) : NULL;
    free(name);
    if (!row)
        return -ENOMEM;
    if (region->parent && has_row(report, &outlines[region->parent->number].sums)) {
        row->parent = row_name(region->parent);
        if (!row->parent)
            return -ENOMEM;
    }
    fill_times(row, region, outline, span);
    int status = fill_details(row, region, &outline->sums, span, report->event_count);
    qprof_fill_offload(report, &region->device, row);
    return status;
}

static void outline_regions(struct outline *outlines, uint64_t now)
{
    static struct qprof_census census; /* under qprof_records.lock */

    census.count = 0;
    for (const struct qprof_region *region = qprof_records.regions; region; region = region->hh.next) {
        struct sums sums = outlines[region->number].sums = add_up(region, now);
        if (!qprof_records.traced)
            outlines[region->number].waits = workers_waits(region, &sums, &census);
        struct outline *parent = region->parent ? &outlines[region->parent->number] : NULL;
        if (parent && !parent->sums.own_threads)
            parent->delegated += qprof_ticks_between(sums.main_thread_ticks, sums.union_ticks);
    }
}

int qprof_add_region_rows(struct qprof_report *report, const struct qprof_span *span)
{
    pthread_mutex_lock(&qprof_records.lock);
    struct outline *outlines = calloc(HASH_COUNT(qprof_records.regions) + 1, sizeof *outlines);
    int status = outlines ? 0 : -ENOMEM;
    if (outlines)
        outline_regions(outlines, span->now.ticks);
    for (const struct qprof_region *region = qprof_records.regions; region && status == 0;
         region = region->hh.next)
        status = add_row(report, region, outlines, span);
    pthread_mutex_unlock(&qprof_records.lock);
    free(outlines);
    return status;
}
