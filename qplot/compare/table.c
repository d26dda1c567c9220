#include <math.h>
#include <stdlib.h>

#include "base/array.h"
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
    {"speedup", "speed-up", QPLOT_FACTOR, true},
    METRIC_COLUMNS("flops", "flops"),
    METRIC_COLUMNS("l1_bytes", "L1\nbytes"),
    METRIC_COLUMNS("l2_bytes", "L2\nbytes"),
    METRIC_COLUMNS("l3_bytes", "L3\nbytes"),
    METRIC_COLUMNS("l4_bytes", "L4\nbytes"),
    METRIC_COLUMNS("ram_bytes", "RAM\nbytes"),
    {"status", "status", QPLOT_NUMBER, true},
};

static void add_row(struct qplot_table *table, const struct qplot_comparison *comparison,
                    const struct qplot_change *change, bool for_people)
{
    double before = qplot_amount(change->before, QPLOT_METRIC_SECONDS);
    double after = qplot_amount(change->after, QPLOT_METRIC_SECONDS);
    bool gated = qplot_gate_is_on(&comparison->gate);
    char *reasons = NULL;
    enum qplot_verdict verdict = qplot_gate_judge(&comparison->gate, change, &reasons);
    const char *status = gated || verdict != QPLOT_VERDICT_OK ? qplot_verdict_name(verdict) : NULL;

    qplot_table_text(table, change->region);
    qplot_table_text(table, change->run->path);
    qplot_table_text(table, comparison->run_count > 2 ? change->run->path : NULL);
    qplot_table_marked(table, change->before && change->before->disturbed ? "~" : "", before);
    qplot_table_marked(table, change->after && change->after->disturbed ? "~" : "", after);
    qplot_table_number(table, qplot_disturbed_run(change) ? NAN : before / after);
    for (enum qplot_metric metric = QPLOT_METRIC_FLOPS; metric < QPLOT_METRIC_COUNT; metric++) {
        double growth = qplot_growth(change, metric);
        growth = for_people && fabs(growth) < LEAST_CHANGE_SHOWN ? 0 : growth;
        qplot_table_number(table, qplot_amount(change->before, metric));
        qplot_table_number(table, qplot_amount(change->after, metric));
        qplot_table_marked(table, growth > 0 ? "+" : "", growth);
    }
    qplot_table_text(table, status);
    free(reasons);
}

static void fill(FILE *out, struct qplot_table *table, const struct qplot_comparison *comparison,
                 bool for_people)
{
    for (size_t i = 0; i < comparison->change_count && (!for_people || i < MOST_ROWS_SHOWN); i++)
        add_row(table, comparison, &comparison->changes[i], for_people);
    qplot_table_end(table);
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
