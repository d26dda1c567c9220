#include "join/join.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "join/device_rows.h"
#include "join/same_work.h"
#include "machine/machine.h"
#include "report/paths.h"

struct joining {
    struct qprof_report *report;
    const struct qprof_report *traced;
    struct qprof_join_rules rules;
    double cpus;
    bool used_trace;
};

/* Only the tracer can tell a working thread from one that spins. The reference cycles of a region that
 * covers the whole process were reckoned from its threads, as many as could run at once. */
static void take_traced_threads(struct qprof_row *row, const struct qprof_row *traced, double cpus)
{
    double *figure = row->figure, threads = traced->figure[QPROF_THREADS];

    if (!(threads >= 1) || threads == figure[QPROF_THREADS] ||
        (!row->process_wide && threads < figure[QPROF_THREADS]))
        return;
    cpus *= fmax(figure[QPROF_NODES], 1);
    if (row->process_wide && isnan(figure[QPROF_CORE_CYCLES]) && figure[QPROF_THREADS] >= 1)
        figure[QPROF_REF_CYCLES] =
            round(figure[QPROF_REF_CYCLES] * fmin(threads, cpus) / fmin(figure[QPROF_THREADS], cpus));
    if (row->process_wide &&
        figure[QPROF_SLEEPS] > 0) /* they were taken to sleep whenever they did not run */
        figure[QPROF_ASLEEP_SECONDS] = fmax(
            figure[QPROF_ASLEEP_SECONDS] + (threads - figure[QPROF_THREADS]) * qprof_running_seconds(row), 0);
    figure[QPROF_THREADS] = threads;
    if (row->process_wide && (double)row->thread_count != threads)
        row->thread_count = 0;
}

static int take_counts(struct joining *joining, struct qprof_row *row, const struct qprof_row *traced)
{
    qprof_take_traced_counts(row, traced);
    joining->used_trace = true;
    row->seeded = joining->rules.recounts.impossible != NULL;
    return traced->note ? qprof_add_note(&row->note, "%s", traced->note) : 0;
}

static int join_first_calls(struct joining *joining, struct qprof_row *row, const struct qprof_row *traced,
                            size_t checkpoint, const char *difference)
{
    struct qprof_row first = *traced;
    double *figure = row->figure;

    figure[QPROF_ALL_CALLS] = figure[QPROF_CALLS];
    figure[QPROF_ALL_SECONDS] = figure[QPROF_SECONDS];
    qprof_keep_first_calls(figure, &row->checkpoints[checkpoint]);
    qprof_keep_first_calls(first.figure, &traced->checkpoints[checkpoint]);
    figure[QPROF_TRACED_SHARE] = figure[QPROF_SECONDS] / figure[QPROF_ALL_SECONDS];
    for (size_t i = 0; i < joining->report->event_count; i++)
        row->events[i] = NAN;
    take_traced_threads(row, &first, joining->cpus);

    int status = take_counts(joining, row, &first);
    return status < 0 ? status
                      : qprof_add_note(
                            &row->note,
                            "%s, so these figures are of the first %.0f of its %.0f calls, which both passes "
                            "made alike: %.3g%% of its time",
                            joining->rules.cut_short ? "tracing stopped early" : difference,
                            figure[QPROF_CALLS], figure[QPROF_ALL_CALLS], 100 * figure[QPROF_TRACED_SHARE]);
}

static const char *remedy_for(enum qprof_difference difference, const struct qprof_join_rules *rules)
{
    if (rules->cut_short && (difference == QPROF_NOT_TRACED || difference == QPROF_UNFINISHED))
        return "trace for longer, or mark shorter regions";
    if (difference == QPROF_VARIES && rules->recounts.guessed_at_files)
        return "if it depends on files that the run changed, use qplot run";
    if (difference == QPROF_VARIES)
        return "fix its seed and its amount of work, or mark one of its steps";
    return "give it the same, fixed amount of work in every run";
}

/* The timed pass's own figures, where it has any, belong to its times. Otherwise the traced counts still
 * give the intensities. */
static int join_other_work(struct joining *joining, struct qprof_row *row, const struct qprof_row *traced,
                           enum qprof_difference difference)
{
    const char *remedy = remedy_for(difference, &joining->rules);
    bool has_own = !isnan(row->figure[QPROF_FLOPS]) || !isnan(row->figure[QPROF_DECLARED_FLOPS]);
    int checkpoint = difference != QPROF_NOT_TRACED && !joining->rules.replay
                         ? qprof_last_common_checkpoint(row, traced, &joining->rules.recounts)
                         : -1;
    char why[256];

    if (difference == QPROF_NOT_TRACED && traced && traced->note && !joining->traced->partial)
        return qprof_add_note(&row->note, "%s", traced->note);
    qprof_describe_difference(difference, row, traced, why, sizeof why);
    if (checkpoint >= 0 && difference != QPROF_OTHER_INNER_WORK && difference != QPROF_VARIES)
        return join_first_calls(joining, row, traced, (size_t)checkpoint, why);
    if (joining->rules.replay || difference == QPROF_NOT_TRACED || has_own)
        return qprof_add_note(&row->note, "traced counts withheld: %s; %s", why, remedy);

    qprof_forget_counts(row);
    row->rate_withheld = true;
    row->varies = difference != QPROF_UNFINISHED && (difference == QPROF_VARIES || !joining->rules.cut_short);
    int status = take_counts(joining, row, traced);
    return status < 0 ? status : qprof_add_note(&row->note, "rates withheld: %s; %s", why, remedy);
}

static int join_same_work(struct joining *joining, struct qprof_row *row, const struct qprof_row *traced)
{
    struct qprof_row steady = *traced;
    const char *left_out =
        qprof_drop_varying_counts(&steady, qprof_recounted(&joining->rules.recounts, traced));

    take_traced_threads(row, traced, joining->cpus);
    int status = take_counts(joining, row, &steady);
    return status < 0 || !left_out ? status : qprof_add_note(&row->note, "%s", left_out);
}

/* A fault may also leave the peak of memory as it was because it reads a new page, or copies a shared one. */
static void limit_repeated_faults(struct qprof_row *row, const struct qprof_report *traced)
{
    double pages = floor(traced->returned_bytes / getpagesize());

    if (row->figure[QPROF_REPEATED_FAULTS] > pages && !traced->partial)
        row->figure[QPROF_REPEATED_FAULTS] = pages;
}

static int join_rows(struct joining *joining)
{
    struct qprof_report *report = joining->report;
    enum qprof_difference *verdicts = qprof_compare_work(report, joining->traced, &joining->rules.recounts);
    int status = verdicts ? 0 : -ENOMEM;

    for (size_t i = 0; i < report->row_count && status == 0; i++) {
        struct qprof_row *row = &report->rows[i];
        const struct qprof_row *traced = qprof_matching_row(joining->traced, row);
        limit_repeated_faults(row, joining->traced);
        /* What this machine's counters saw says nothing of another's caches. */
        if (joining->traced->foreign_caches)
            qprof_forget_bytes(row);
        status = verdicts[i] == QPROF_SAME_WORK ? join_same_work(joining, row, traced)
                                                : join_other_work(joining, row, traced, verdicts[i]);
    }
    free(verdicts);
    return status;
}

/* With no timed pass, the traced one supplies the rows, and no times. */
static int adopt_rows(struct joining *joining)
{
    static const enum qprof_figure timeless[] = {
        QPROF_CALLS,          QPROF_THREADS,           QPROF_RANKS, QPROF_NODES, QPROF_ITERATION_COUNT,
        QPROF_DECLARED_FLOPS, QPROF_DECLARED_RAM_BYTES};
    const struct qprof_report *traced = joining->traced;
    struct qprof_report *report = joining->report;
    int status = 0;

    for (size_t i = 0; i < traced->row_count && status == 0; i++) {
        const struct qprof_row *from = &traced->rows[i];
        struct qprof_row *row = qprof_report_add_row(report, from->region);
        if (!row || qprof_set_text(&row->parent, from->parent) < 0)
            return -ENOMEM;
        row->whole_run = from->whole_run;
        row->process_wide = from->process_wide;
        for (size_t figure = 0; figure < QPROF_COUNT_OF(timeless); figure++)
            row->figure[timeless[figure]] = from->figure[timeless[figure]];
        if (!traced->trace_failure)
            status = take_counts(joining, row, from);
    }
    memcpy(report->id, traced->id, sizeof report->id);
    report->started = traced->started;
    report->partial = traced->partial;
    if (status < 0 || qprof_set_text(&report->cpu, traced->cpu) < 0 ||
        qprof_set_text(&report->command, traced->command) < 0)
        return -ENOMEM;
    return traced->note ? qprof_add_note(&report->note, "%s", traced->note) : 0;
}

static int take_traced_machine(struct qprof_report *report, const struct qprof_report *traced)
{
    if (traced->foreign_caches || !report->description) {
        free(report->description);
        report->description = traced->description ? malloc(sizeof *report->description) : NULL;
        if (report->description)
            *report->description = *traced->description;
        else if (traced->description)
            return -ENOMEM;
    }
    report->foreign_caches = traced->foreign_caches;
    if (traced->parts && !report->parts)
        report->parts = json_object();
    if (traced->parts && json_object_update_missing(report->parts, traced->parts) != 0)
        return -ENOMEM;
    return traced->machine ? qprof_set_text(&report->machine, traced->machine) : 0;
}

static int join_traced(struct joining *joining)
{
    struct qprof_report *report = joining->report;
    const struct qprof_report *traced = joining->traced;
    int status = 0;

    if (report->row_count == 0)
        status = adopt_rows(joining);
    else if (!traced->trace_failure && traced->row_count > 0)
        status = join_rows(joining);
    if (status == 0 && traced->trace_failure)
        return qprof_add_note(&report->note, "traced counts withheld: %s", traced->trace_failure);
    if (status < 0 || !joining->used_trace)
        return status;
    if (joining->rules.recounts.impossible &&
        qprof_add_note(
            &report->note,
            "the counts are right only if the work is the same in every run, which could not be checked: %s",
            joining->rules.recounts.impossible) < 0)
        return -ENOMEM;
    return take_traced_machine(report, traced);
}

int qprof_report_join(struct qprof_report *report, const struct qprof_report *traced,
                      const struct qprof_join_rules *rules)
{
    struct joining joining = {
        .report = report, .traced = traced, .cpus = (double)sysconf(_SC_NPROCESSORS_ONLN)};
    struct qprof_report alone = {0};

    if (rules)
        joining.rules = *rules;
    if (report->traced) {
        alone = *report;
        *report = (struct qprof_report){0};
        joining.traced = &alone;
    }
    int status = joining.traced ? join_traced(&joining) : 0;
    if (status == 0)
        status = qprof_settle_device_rows(report, joining.traced);
    qprof_report_free(&alone);

    for (size_t i = 0; i < report->row_count && status == 0; i++) {
        report->rows[i].figure[QPROF_RANKS] = fmax(report->rows[i].figure[QPROF_RANKS], 1);
        status = qprof_settle_sources(&report->rows[i]);
    }
    if (!*report->id)
        qprof_new_run_id(report->id);
    return status;
}
