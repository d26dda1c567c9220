#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "qplot/compare/pace.h"
#include "qplot/compare/show.h"
#include "qplot/render/table.h"
#include "qplot/support/memory.h"
#include "report/contention.h"

enum {
    MOST_ROWS_SHOWN = 1000
};

/* Anything less would read "-0.0%". */
#define LEAST_CHANGE_SHOWN 5e-4

/* People see the change; programs also get both amounts. */
#define METRIC_COLUMNS(key, heading)                                                                         \
    {key "_before", NULL, QPLOT_NUMBER, true}, {key "_after", NULL, QPLOT_NUMBER, true},                     \
    {                                                                                                        \
        key "_change", heading, QPLOT_PERCENT, true                                                          \
    }

/* People see the report only if there are several. */
static const struct qplot_column columns[] = {
    {"region", "region", QPLOT_NUMBER, false},
    {"report", NULL, QPLOT_NUMBER, true},
    {NULL, "report", QPLOT_NUMBER, true},
    {"seconds_before", "time\nbefore", QPLOT_SECONDS, true},
    {"seconds_after", "time\nafter", QPLOT_SECONDS, true},
    {NULL, "", QPLOT_NUMBER, true},
    {"speedup", "speed-up", QPLOT_FACTOR, true},
    METRIC_COLUMNS("flops", "flops"),
    METRIC_COLUMNS("l1_bytes", "L1\nbytes"),
    METRIC_COLUMNS("l2_bytes", "L2\nbytes"),
    METRIC_COLUMNS("l3_bytes", "L3\nbytes"),
    METRIC_COLUMNS("l4_bytes", "L4\nbytes"),
    METRIC_COLUMNS("ram_bytes", "RAM\nbytes"),
    {"status", NULL, QPLOT_NUMBER, true},
    {"change", NULL, QPLOT_NUMBER, true},
    {"noise", NULL, QPLOT_PERCENT, true},
    {"region_before", NULL, QPLOT_NUMBER, true},
    {"loops_before", NULL, QPLOT_COUNT, true},
    {"loops_after", NULL, QPLOT_COUNT, true},
    {"program_speedup", NULL, QPLOT_FACTOR, true},
    {"program_change", NULL, QPLOT_NUMBER, true},
};

static bool is_folded(const struct qplot_change *change)
{
    return change->folded[0] || change->folded[1];
}

static void add_details(struct qplot_table *table, const struct qplot_change *change, struct qplot_pace pace,
                        struct qplot_pace program)
{
    qplot_table_text(table, qplot_pace_name(pace));
    qplot_table_number(table, pace.noise > 0 && !isnan(pace.speedup) ? pace.noise : NAN);
    qplot_table_text(table, change->before ? change->before->region : NULL);
    for (int side = 0; side < 2; side++)
        qplot_table_number(table, is_folded(change) ? 1 + (double)change->folded[side] : NAN);
    qplot_table_number(table, program.speedup);
    qplot_table_text(table, qplot_pace_name(program));
}

static struct qplot_pace program_pace(const struct qplot_comparison *comparison, const struct qplot_run *run)
{
    return qplot_program_pace(comparison->runs, run, comparison->changes, comparison->change_count);
}

static void add_metric(struct qplot_table *table, const struct qplot_change *change, enum qplot_metric metric,
                       bool for_people)
{
    double before = qplot_amount(change->before, metric), after = qplot_amount(change->after, metric);
    double growth = qplot_growth(change, metric);

    qplot_table_number(table, before);
    qplot_table_number(table, after);
    if (for_people && fabs(growth) < LEAST_CHANGE_SHOWN)
        qplot_table_number(table, 0);
    else if (for_people && change->before && change->before->loop &&
             fabs(after - before) < qplot_model_noise(change, metric))
        qplot_table_marked(table, "~", 0);
    else
        qplot_table_marked(table, growth > 0 ? "+" : "", growth);
}

/* People get the change and the status in one column, so that the names have room. Either may be NULL. */
static void add_words(struct qplot_table *table, const char *change, const char *status, bool ok)
{
    char *both = change && !ok ? qplot_format("%s, %s", change, status) : NULL;

    qplot_table_text(table, both ? both : change ? change : status);
    free(both);
}

static void add_row(struct qplot_table *table, const struct qplot_comparison *comparison,
                    const struct qplot_change *change, struct qplot_pace program, bool for_people)
{
    struct qplot_pace pace = qplot_pace_of(change);
    bool gated = qplot_gate_is_on(&comparison->gate);
    char *reasons = NULL;
    enum qplot_verdict verdict = qplot_gate_judge(&comparison->gate, change, &reasons);
    const char *status = gated || verdict != QPLOT_VERDICT_OK ? qplot_verdict_name(verdict) : NULL;
    char *name = qplot_format("%s%s", change->region, for_people && is_folded(change) ? " *" : "");

    qplot_table_text(table, name);
    qplot_table_text(table, change->run->path);
    qplot_table_text(table, comparison->run_count > 2 ? change->run->path : NULL);
    qplot_table_marked(table, change->before && change->before->disturbed ? "~" : "", pace.before);
    qplot_table_marked(table, change->after && change->after->disturbed ? "~" : "", pace.after);
    add_words(table, qplot_pace_name(pace), status, verdict == QPLOT_VERDICT_OK);
    qplot_table_number(table, pace.speedup);
    for (enum qplot_metric metric = QPLOT_METRIC_FLOPS; metric < QPLOT_METRIC_COUNT; metric++)
        add_metric(table, change, metric, for_people);
    qplot_table_text(table, status);
    add_details(table, change, pace, program);
    free(name);
    free(reasons);
}

static void fill(FILE *out, struct qplot_table *table, const struct qplot_comparison *comparison,
                 bool for_people)
{
    struct qplot_pace program = {0};
    bool folded = false;

    qplot_table_spare(table, "seconds_before");
    for (size_t i = 0; i < comparison->change_count && (!for_people || i < MOST_ROWS_SHOWN); i++) {
        const struct qplot_change *change = &comparison->changes[i];
        if (i == 0 || change->run != change[-1].run)
            program = program_pace(comparison, change->run);
        add_row(table, comparison, change, program, for_people);
        folded |= is_folded(change);
    }
    qplot_table_end(table);
    if (for_people && folded)
        fputs("* with loops that have their own rows in one report only.\n", out);
    if (for_people && comparison->change_count > MOST_ROWS_SHOWN)
        fprintf(out, "%zu more rows are left out; --format csv has them all.\n",
                comparison->change_count - MOST_ROWS_SHOWN);
}

void qplot_print_changes(FILE *out, enum qplot_format format, const struct qplot_comparison *comparison)
{
    fill(out, qplot_table_begin(out, format, columns, QPROF_COUNT_OF(columns)), comparison,
         format == QPLOT_FORMAT_TABLE);
}

void qplot_html_changes(FILE *out, const struct qplot_comparison *comparison)
{
    fill(out, qplot_table_begin_html(out, columns, QPROF_COUNT_OF(columns)), comparison, true);
}

char *qplot_introduce_run(const struct qplot_comparison *comparison, size_t index)
{
    const struct qplot_run *run = &comparison->runs[index];
    const char *command = run->report.command;
    bool preempted = qprof_is_notable_wait(run->report.preempted_seconds, run->report.run_seconds);

    return qplot_format("%s %s%s%s%s%s", index == 0 ? "before:" : "after: ", run->path,
                        run->report.partial ? " (partial)" : "",
                        preempted ? " (less its time preempted)" : "", command ? ", from " : "",
                        command ? command : "");
}

static void describe_amounts(FILE *out, const struct qprof_report *before, const struct qprof_report *after,
                             bool first)
{
    for (enum qplot_metric metric = QPLOT_METRIC_FLOPS; metric < QPLOT_METRIC_COUNT; metric++) {
        double growth = qplot_program_amount(after, metric) / qplot_program_amount(before, metric) - 1;
        bool flops = metric == QPLOT_METRIC_FLOPS;
        if (!isfinite(growth) || !(flops || metric == QPLOT_METRIC_BYTES + QPROF_RAM))
            continue;
        growth = fabs(growth) < LEAST_CHANGE_SHOWN ? 0 : growth;
        fprintf(out, "%s%s %s%s", first ? "" : "; ", flops ? "flops" : "RAM bytes", growth > 0 ? "+" : "",
                QPLOT_SHARE(growth));
        first = false;
    }
}

char *qplot_describe_program_change(const struct qplot_comparison *comparison, size_t index)
{
    const struct qplot_run *run = &comparison->runs[index];
    struct qplot_pace pace = program_pace(comparison, run);
    const char *name = qplot_pace_name(pace);
    bool timed = pace.before > 0 && pace.after > 0, several = comparison->run_count > 2;
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    if (name && strcmp(name, "no change") != 0)
        fprintf(out, "%s ", QPLOT_TIMES(fmax(pace.speedup, 1 / pace.speedup)));
    if (timed)
        fprintf(out, "%s, from %s to %s", name ? name : "too disturbed to judge", QPLOT_DURATION(pace.before),
                QPLOT_DURATION(pace.after));
    describe_amounts(out, &comparison->runs[0].report, &run->report, !timed);
    char *changes = qplot_string_end(&text);
    if (!*changes)
        return changes;
    char *sentence =
        qplot_format("The whole program%s%s: %s.", several ? " in " : "", several ? run->path : "", changes);
    free(changes);
    return sentence;
}
