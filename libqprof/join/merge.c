#include "join/merge.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/contention.h"

/* What is known of the processes that have added to a row so far. */
struct qprof_row_history {
    double until;        /* when the last of them ended */
    double busy_seconds; /* their threads times their seconds */
    double preempted;    /* their threads times their preempted seconds */
};

static void move_text(char **field, char **from)
{
    if (!*field) {
        *field = *from;
        *from = NULL;
    }
}

static int merge_run(struct qprof_report *sum, struct qprof_report *part, bool first)
{
    double end = fmax(sum->started + sum->run_seconds, part->started + part->run_seconds);
    bool mixed = sum->cpu && part->cpu && strcmp(sum->cpu, part->cpu) != 0;

    sum->started = first ? part->started : fmin(sum->started, part->started);
    sum->run_seconds = first ? part->run_seconds : end - sum->started;
    sum->preempted_seconds = fmax(sum->preempted_seconds, part->preempted_seconds);
    sum->others_seconds = (first || sum->others_seconds > 0) && part->others_seconds > 0
                              ? sum->others_seconds + part->others_seconds
                              : 0;
    sum->marker_cycles = fmax(sum->marker_cycles, part->marker_cycles);
    sum->run_flops += part->run_flops;
    sum->returned_bytes += part->returned_bytes;
    sum->foreign_caches |= part->foreign_caches;
    sum->partial |= part->partial;
    if (!first && sum->traced != part->traced && !sum->trace_failure &&
        qprof_set_text(&sum->trace_failure,
                       "only some of the processes were traced; give all the same QPROF_MODE") < 0)
        return -ENOMEM;
    if (qprof_allow_cpus_of(sum, part) < 0)
        return -ENOMEM;
    sum->traced |= part->traced;
    if (first)
        memcpy(sum->id, part->id, sizeof sum->id);
    move_text(&sum->cpu, &part->cpu);
    move_text(&sum->machine, &part->machine);
    move_text(&sum->device, &part->device);
    move_text(&sum->command, &part->command);
    move_text(&sum->note, &part->note);
    move_text(&sum->trace_failure, &part->trace_failure);
    if (!sum->description) {
        sum->description = part->description;
        part->description = NULL;
    }
    if (!sum->parts)
        sum->parts = json_incref(part->parts);
    return mixed
               ? qprof_add_note(&sum->note,
                                "the processes ran on different CPUs (%s, %s), and the roofs are the first's",
                                sum->cpu, part->cpu)
               : 0;
}

/* A shell or launcher that waits for its children is no working thread. */
static bool only_waited(const struct qprof_sum *part, const struct qprof_row *row)
{
    return row->whole_run && part->cpu_seconds < 0.25 * qprof_running_seconds(row);
}

/* Coverage is a share of each process's own run, and is added up in seconds. */
static void prepare_row(const struct qprof_merger *merger, const struct qprof_sum *part,
                        struct qprof_row *row)
{
    row->figure[QPROF_COVERAGE] *= part->process_seconds;
    if (merger->arrangement == QPROF_BY_START_TIME && only_waited(part, row)) {
        row->figure[QPROF_REF_CYCLES] *= part->cpu_seconds / qprof_running_seconds(row);
        row->figure[QPROF_ASLEEP_SECONDS] = 0;
    }
}

static struct qprof_row *find_match(const struct qprof_report *sum, const struct qprof_row *row, size_t hint)
{
    if (row->whole_run && sum->row_count > 0 && sum->rows[0].whole_run)
        return &sum->rows[0];
    /* Ranks mostly list the same regions in the same order. */
    if (hint < sum->row_count && strcmp(sum->rows[hint].region, row->region) == 0)
        return &sum->rows[hint];
    return qprof_report_find_row(sum, row->region);
}

/* Move all but the name and the events into a new row of the sum. */
static struct qprof_row *adopt_row(struct qprof_merger *merger, struct qprof_row *row)
{
    struct qprof_row *added = qprof_report_add_row(&merger->sum.report, row->region);

    if (!added)
        return NULL;
    struct qprof_row own = *added, theirs = *row;
    *added = theirs;
    added->region = own.region;
    added->events = own.events;
    *row = (struct qprof_row){.region = theirs.region, .events = theirs.events};
    merger->history[merger->sum.report.row_count - 1] = (struct qprof_row_history){0};
    return added;
}

/* Put a process, which starts no sooner than any before, at the end of the longest chain that it can follow.
 */
static int extend_chains(struct qprof_chains *chains, double start, double end, double instructions)
{
    if (!QPROF_MAKE_ROOM(chains->open, chains->open_count))
        return -ENOMEM;
    struct qprof_chain *open = chains->open;
    for (size_t i = chains->open_count; i-- > 0;) {
        if (open[i].end > start)
            continue;
        chains->longest_ended = fmax(chains->longest_ended, open[i].instructions);
        open[i] = open[--chains->open_count];
    }
    open[chains->open_count++] = (struct qprof_chain){end, chains->longest_ended + instructions};
    chains->longest = fmax(chains->longest, chains->longest_ended + instructions);
    return 0;
}

/* `columns` gives, for each of the sum's events, its index in the part or -1. */
static int add_row(struct qprof_merger *merger, struct qprof_sum *part, size_t index, const int *columns)
{
    struct qprof_report *sum = &merger->sum.report;
    struct qprof_row *row = &part->report.rows[index], *total = find_match(sum, row, index);
    double start = part->report.started, length = part->report.run_seconds;
    double busy = only_waited(part, row) ? 0 : row->figure[QPROF_THREADS] * row->figure[QPROF_SECONDS];
    double preempted = row->figure[QPROF_THREADS] * row->figure[QPROF_PREEMPTED_SECONDS];
    bool known = total != NULL;

    if (merger->arrangement == QPROF_BY_START_TIME && row->whole_run && part->report.traced &&
        extend_chains(&merger->chains, start, start + length,
                      row->figure[QPROF_INSTRUCTIONS] / row->figure[QPROF_THREADS]) < 0)
        return -ENOMEM;
    prepare_row(merger, part, row);
    if (!known && !(total = adopt_row(merger, row)))
        return -ENOMEM;
    for (size_t i = 0; i < sum->event_count; i++)
        total->events[i] = (known ? total->events[i] : 0) + (columns[i] < 0 ? NAN : row->events[columns[i]]);

    struct qprof_row_history *history = &merger->history[total - sum->rows];
    struct qprof_concurrency concurrency = {merger->arrangement, 1};
    if (merger->arrangement == QPROF_BY_START_TIME)
        concurrency.overlap = history->until <= start ? 0 : fmin(1, (history->until - start) / length);
    history->until = fmax(history->until, start + length);
    history->busy_seconds += busy;
    history->preempted += preempted;
    return known ? qprof_merge_row(total, row, &concurrency) : 0;
}

static int *match_events(struct qprof_report *sum, const struct qprof_report *part)
{
    size_t most = sum->event_count + part->event_count + 1;
    int *columns = calloc(most, sizeof *columns);

    if (columns)
        memset(columns, -1, most * sizeof *columns);
    for (size_t i = 0; columns && i < part->event_count; i++) {
        int column = qprof_report_add_event(sum, part->event_names[i]);
        if (column < 0) {
            free(columns);
            return NULL;
        }
        columns[column] = (int)i;
    }
    return columns;
}

int qprof_merger_add(struct qprof_merger *merger, struct qprof_sum *part)
{
    struct qprof_report *sum = &merger->sum.report;
    struct qprof_row_history *history =
        reallocarray(merger->history, sum->row_count + part->report.row_count + 1, sizeof *history);
    int *columns = match_events(sum, &part->report);
    int status = history && columns ? 0 : -ENOMEM;

    if (history)
        merger->history = history;
    for (size_t i = 0; i < part->report.row_count && status == 0; i++)
        status = add_row(merger, part, i, columns);
    if (status == 0)
        status = merge_run(sum, &part->report, merger->count++ == 0);
    merger->sum.process_seconds += part->process_seconds;
    merger->sum.cpu_seconds += part->cpu_seconds;
    free(columns);
    qprof_report_free(&part->report);
    return status;
}

/* Processes that ran side by side count as threads that worked at once: in a region, as many as did so for a
 * tenth of its time. Only the timed pass knows how many that is, so the tracer's count must not replace it.
 * Times say little of a traced whole run, so that goes by instructions. */
static void count_processes_as_threads(struct qprof_row *row, double busy_seconds, double longest_chain)
{
    double mean = busy_seconds / row->figure[QPROF_SECONDS];
    double threads = !row->whole_run
                         ? ceil(mean - 0.1)
                         : round(longest_chain > 0 ? row->figure[QPROF_INSTRUCTIONS] / longest_chain : mean);

    if (threads > row->figure[QPROF_THREADS] && !row->whole_run)
        row->process_wide = false;
    row->figure[QPROF_THREADS] = fmax(row->figure[QPROF_THREADS], threads);
}

void qprof_merger_finish(struct qprof_merger *merger)
{
    for (size_t i = 0; i < merger->sum.report.row_count; i++) {
        struct qprof_row *row = &merger->sum.report.rows[i];
        row->figure[QPROF_COVERAGE] /= merger->sum.process_seconds;
        if (merger->arrangement == QPROF_BY_START_TIME && row->figure[QPROF_SECONDS] > 0)
            count_processes_as_threads(row, merger->history[i].busy_seconds, merger->chains.longest);
        double preempted = merger->history[i].preempted / row->figure[QPROF_THREADS];
        row->figure[QPROF_PREEMPTED_SECONDS] =
            preempted > row->figure[QPROF_SECONDS] ? row->figure[QPROF_SECONDS] : preempted;
        if (row->whole_run)
            row->figure[QPROF_CALLS] = 1;
    }
    free(merger->chains.open);
    merger->chains.open = NULL;
    free(merger->history);
    merger->history = NULL;
}
