#include "qplot/compare/gate.h"

#include <math.h>
#include <stdlib.h>

#include "qplot/compare/pace.h"
#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"

/* Where the stack and the heap happen to lie moves a few lines in and out of a modelled cache. That must
 * not fail a region that has next to no traffic at a level. */
#define MODEL_NOISE_BYTES 4096
#define MODEL_NOISE_SHARE_OF_L1 1e-4

/* Of the traffic of its region or run, which the model shares out among loops by samples. */
#define LOOP_NOISE_SHARE 2e-3

/* So that growth of exactly the threshold passes, however it rounds. */
#define ROUNDING 1e-9

static bool checks(const struct qplot_gate *gate, enum qplot_concern concern)
{
    return !isnan(gate->threshold[concern]);
}

bool qplot_gate_is_on(const struct qplot_gate *gate)
{
    return checks(gate, QPLOT_CONCERN_TRAFFIC) || checks(gate, QPLOT_CONCERN_FLOPS) ||
           checks(gate, QPLOT_CONCERN_TIME);
}

const char *qplot_verdict_name(enum qplot_verdict verdict)
{
    static const char *const names[] = {"ok", "disturbed", "new", "regressed", "missing", "incomparable"};
    return names[verdict];
}

static bool has_times(const struct qprof_report *report)
{
    for (size_t i = 0; i < report->row_count; i++)
        if (!isnan(report->rows[i].figure[QPROF_SECONDS]))
            return true;
    return false;
}

char *qplot_gate_refusal(const struct qplot_gate *gate, const struct qplot_run *baseline,
                         const struct qplot_run *run)
{
    const struct qprof_report *before = &baseline->report, *after = &run->report;
    const char *remedy = "measure both with the same QPROF_MACHINE, such as haswell";
    char *difference = qplot_cache_difference(before, after), *refusal = NULL;

    if (!difference && checks(gate, QPLOT_CONCERN_TIME) && has_times(before) && has_times(after)) {
        difference = qplot_cpu_difference(before, after);
        remedy = "check the counts alone, with --only traffic --only flops";
    }
    if (difference)
        refusal = qplot_format("%s and %s have %s; %s", baseline->path, run->path, difference, remedy);
    else if (before->partial || after->partial)
        refusal = qplot_format("%s is partial; measure a run that reaches its end",
                               (before->partial ? baseline : run)->path);
    free(difference);
    return refusal;
}

static enum qplot_concern concern_of(enum qplot_metric metric)
{
    if (metric >= QPLOT_METRIC_BYTES)
        return QPLOT_CONCERN_TRAFFIC;
    return metric == QPLOT_METRIC_FLOPS ? QPLOT_CONCERN_FLOPS : QPLOT_CONCERN_TIME;
}

/* The tracer and the counters each mark some of their own figures as estimates. */
static bool sources_clash(enum qprof_source one, enum qprof_source other)
{
    if (one == other || one == QPROF_SOURCE_NONE || other == QPROF_SOURCE_NONE)
        return false;
    return one == QPROF_SOURCE_DECLARED || other == QPROF_SOURCE_DECLARED ||
           (one != QPROF_SOURCE_ESTIMATED && other != QPROF_SOURCE_ESTIMATED);
}

double qplot_model_noise(const struct qplot_change *change, enum qplot_metric metric)
{
    const struct qprof_report *report = &change->baseline->report;
    const struct qprof_row *row = change->before;

    if (metric <= QPLOT_METRIC_BYTES + QPROF_L1 || row->bytes_source[QPROF_L1] != QPROF_SOURCE_TRACE)
        return 0;
    const struct qprof_row *around = !row->loop    ? NULL
                                     : row->parent ? qprof_report_find_row(report, row->parent)
                                                   : report->rows;
    return MODEL_NOISE_BYTES + MODEL_NOISE_SHARE_OF_L1 * fmax(row->figure[QPROF_L1_BYTES], 0) +
           LOOP_NOISE_SHARE * fmax(qplot_amount(around, metric), 0);
}

static struct qplot_quantity amount_text(double amount, enum qplot_metric metric)
{
    static const enum qplot_unit units[] = {QPLOT_BYTES, QPLOT_COUNT, QPLOT_SECONDS};
    return qplot_quantity(amount, units[concern_of(metric)]);
}

static enum qplot_verdict judge_metric(const struct qplot_change *change, enum qplot_metric metric,
                                       double threshold, char **reasons)
{
    double before = qplot_amount(change->before, metric), after = qplot_amount(change->after, metric);
    enum qprof_source source = qplot_metric_source(change->before, metric);
    enum qprof_source new_source = qplot_metric_source(change->after, metric);
    const char *name = qplot_metric_name(metric);

    /* A loop has no time when it has few samples, which is a matter of chance or of its being quick. */
    if (metric == QPLOT_METRIC_SECONDS && change->after->loop && isnan(before) != isnan(after) &&
        has_times(&change->baseline->report) && has_times(&change->run->report))
        return QPLOT_VERDICT_OK;
    if (isnan(before) != isnan(after)) {
        qprof_add_note(reasons, "%s is missing from %s", name,
                       (isnan(before) ? change->baseline : change->run)->path);
        return QPLOT_VERDICT_MISSING;
    }
    if (sources_clash(source, new_source)) {
        qprof_add_note(reasons, "%s has different sources (%s, %s)", name, qprof_source_name(source),
                       qprof_source_name(new_source));
        return QPLOT_VERDICT_INCOMPARABLE;
    }
    if (!(after > before * (1 + threshold + ROUNDING)) || after - before <= qplot_model_noise(change, metric))
        return QPLOT_VERDICT_OK;
    if (metric == QPLOT_METRIC_SECONDS && qplot_is_noise(qplot_pace_of(change)))
        return QPLOT_VERDICT_OK;
    qprof_add_note(reasons, "%s rose from %s to %s (%+.1f%%, over the threshold of %g%%)", name,
                   amount_text(before, metric).text, amount_text(after, metric).text,
                   100 * qplot_growth(change, metric), 100 * threshold);
    if (metric == QPLOT_METRIC_SECONDS)
        qprof_add_note(reasons, "where times are noisy, use --time-threshold or --only");
    return QPLOT_VERDICT_REGRESSED;
}

static bool same_workers(const struct qplot_change *change, char **reasons)
{
    bool same = true;

    /* A loop's threads are those that happened to be sampled; the row around it has the true number. */
    if (change->after->loop && (change->after->parent || change->run->report.rows[0].whole_run))
        return true;
    for (enum qprof_figure figure = QPROF_THREADS; figure <= QPROF_RANKS; figure++) {
        double before = change->before->figure[figure], after = change->after->figure[figure];
        if (islessgreater(before, after)) {
            qprof_add_note(reasons, "its %s differ (%g, %g), so run both with the same number",
                           qprof_figure_name(figure), before, after);
            same = false;
        }
    }
    return same;
}

static enum qplot_verdict worse(enum qplot_verdict one, enum qplot_verdict other)
{
    return one > other ? one : other;
}

/* A concern of which neither report has a figure must not pass for one that did not regress. */
static enum qplot_verdict judge_concern(const struct qplot_gate *gate, const struct qplot_change *change,
                                        enum qplot_concern concern, char **reasons)
{
    static const char *const names[] = {"traffic", "flops", "time"};
    enum qplot_verdict verdict = QPLOT_VERDICT_OK;
    bool known = false;

    if (concern == QPLOT_CONCERN_TIME && qplot_disturbed_run(change)) {
        qprof_add_note(reasons,
                       "its time is not compared, as its threads were kept off their cores in %s; "
                       "measure on cores of its own, or on one thread",
                       qplot_disturbed_run(change)->path);
        return gate->needs_times ? QPLOT_VERDICT_INCOMPARABLE : QPLOT_VERDICT_DISTURBED;
    }
    for (enum qplot_metric metric = 0; metric < QPLOT_METRIC_COUNT; metric++) {
        if (concern_of(metric) != concern)
            continue;
        if (isnan(qplot_amount(change->before, metric)) && isnan(qplot_amount(change->after, metric)))
            continue;
        known = true;
        verdict = worse(verdict, judge_metric(change, metric, gate->threshold[concern], reasons));
    }
    if (known || (concern == QPLOT_CONCERN_TIME &&
                  (!gate->needs_times || (change->after->loop && has_times(&change->run->report)))))
        return verdict;
    qprof_add_note(reasons, "neither report has its %s, so measure it or leave it out with --only",
                   names[concern]);
    return QPLOT_VERDICT_MISSING;
}

enum qplot_verdict qplot_gate_judge(const struct qplot_gate *gate, const struct qplot_change *change,
                                    char **reasons)
{
    enum qplot_verdict verdict = QPLOT_VERDICT_OK;

    if (!change->before)
        return QPLOT_VERDICT_NEW;
    if (!change->after) {
        qprof_add_note(reasons, "the region is missing from %s", change->run->path);
        return QPLOT_VERDICT_MISSING;
    }
    if (!qplot_gate_is_on(gate) && qplot_disturbed_run(change))
        return judge_concern(gate, change, QPLOT_CONCERN_TIME, reasons);
    if (qplot_gate_is_on(gate) && !same_workers(change, reasons))
        return QPLOT_VERDICT_INCOMPARABLE;
    for (enum qplot_concern concern = 0; concern < QPLOT_CONCERN_COUNT; concern++)
        if (checks(gate, concern))
            verdict = worse(verdict, judge_concern(gate, change, concern, reasons));
    return verdict;
}
