/* The variants of a parameter sweep by speed, and what tracing says of the best. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "qplot/support/memory.h"
#include "qplot/sweep/show.h"

enum {
    SHOWN_VARIANTS = 20, /* in a terminal */
    SHOWN_TIES = 3,
};

/* A count explains lost time only if it is clearly larger, and its excess is large for that time. */
static const double telling_ratio = 1.15, telling_excess_per_second = 5e7;

/* What a traced variant is described by. */
static const struct {
    enum qprof_figure figure;
    const char *heading, *noun;
} counts[] = {
    {QPROF_INSTRUCTIONS, "instructions", "instructions"},
    {QPROF_FLOPS, "flops", "flops"},
    {QPROF_L1_BYTES, "L1", "traffic at L1"},
    {QPROF_L2_BYTES, "L2", "traffic at L2"},
    {QPROF_L3_BYTES, "L3", "traffic at L3"},
    {QPROF_L4_BYTES, "L4", "traffic at L4"},
    {QPROF_RAM_BYTES, "RAM", "traffic at RAM"},
};

/* Over the same regions as the time that ranks it. */
static double count_of(const struct qplot_sweep *sweep, const struct qplot_variant *variant,
                       enum qprof_figure figure)
{
    const struct qprof_report *report = &variant->traced;
    double sum = 0;
    bool any = false;
    for (const struct qprof_row *row = report->rows; row < report->rows + report->row_count; row++) {
        if (qplot_row_is_ranked(row, sweep->options->trial.region)) {
            sum +=
                isnan(row->figure[QPROF_ALL_CALLS]) ? row->figure[figure] : NAN; /* only some of its calls */
            any = true;
        }
    }
    return any ? sum : NAN;
}

static struct qplot_column count_column(size_t index, bool for_people)
{
    enum qprof_figure figure = counts[index].figure;
    return (struct qplot_column){qprof_figure_name(figure), for_people ? counts[index].heading : NULL,
                                 figure >= QPROF_L1_BYTES ? QPLOT_BYTES : QPLOT_COUNT, true};
}

struct qplot_table *qplot_ranking_begin(const struct qplot_sweep *sweep, struct qplot_table_target target)
{
    static const struct qplot_column results[] = {
        {"seconds", "best time", QPLOT_SECONDS, false},
        {"median_seconds", "median", QPLOT_SECONDS, false},
        {"runs", "runs", QPLOT_COUNT, false},
        {"speedup", "speed-up\nover first", QPLOT_FACTOR, false},
        {"status", "status", QPLOT_NUMBER, false},
        {"detail", NULL, QPLOT_NUMBER, false},
    };
    struct qplot_column columns[1 + QPLOT_MAX_PARAMETERS + QPROF_COUNT_OF(results) + QPROF_COUNT_OF(counts)];
    size_t count = 0;
    columns[count++] = (struct qplot_column){"rank", "rank", QPLOT_COUNT, false};
    for (size_t i = 0; i < sweep->options->parameter_count; i++) {
        const char *name = sweep->options->parameters[i].name;
        columns[count++] = (struct qplot_column){name, name, QPLOT_COUNT, false};
    }
    for (size_t i = 0; i < QPROF_COUNT_OF(results); i++)
        columns[count++] = results[i];
    for (size_t i = 0; i < QPROF_COUNT_OF(counts); i++)
        columns[count++] = count_column(i, false);
    return qplot_start_table(target, columns, count);
}

/* As a number if that loses nothing, since a number written as text would be marked as such in CSV. */
static void add_value(struct qplot_table *table, const char *value)
{
    char again[QPROF_NUMBER_SIZE];
    double number;
    if (qprof_parse_number(value, &number) && qprof_format_number(number, again) && strcmp(again, value) == 0)
        qplot_table_worded(table, value, number);
    else
        qplot_table_text(table, value);
}

void qplot_ranking_add(struct qplot_table *table, const struct qplot_sweep *sweep,
                       const struct qplot_variant *variant, double rank)
{
    bool comparable = sweep->harness.first && !sweep->harness.first->disturbed && !variant->disturbed;
    qplot_table_number(table, variant->disturbed ? NAN : rank);
    for (size_t i = 0; i < sweep->options->parameter_count; i++)
        add_value(table, variant->settings[i].value);
    qplot_table_marked(table, variant->disturbed ? "~" : "", variant->seconds);
    qplot_table_marked(table, variant->disturbed ? "~" : "", variant->median);
    qplot_table_number(table, (double)variant->runs);
    qplot_table_number(table, comparable ? sweep->harness.first->seconds / variant->seconds : NAN);
    qplot_table_text(table, qplot_shown_status(variant, variant->disturbed));
    qplot_table_text(table, variant->detail);
    for (size_t i = 0; i < QPROF_COUNT_OF(counts); i++)
        qplot_table_number(table, count_of(sweep, variant, counts[i].figure));
}

static bool has_counts(const struct qplot_sweep *sweep, const struct qplot_variant *variant)
{
    return !isnan(count_of(sweep, variant, QPROF_L2_BYTES)) || !isnan(count_of(sweep, variant, QPROF_FLOPS));
}

static void write_counts(const struct qplot_sweep *sweep, struct qplot_table_target target)
{
    struct qplot_column columns[2 + QPROF_COUNT_OF(counts)] = {{NULL, "traced", QPLOT_NUMBER, false},
                                                               {NULL, "best time", QPLOT_SECONDS, false}};
    for (size_t i = 0; i < QPROF_COUNT_OF(counts); i++)
        columns[2 + i] = count_column(i, true);
    fputc('\n', target.out);
    struct qplot_table *table = qplot_start_table(target, columns, QPROF_COUNT_OF(columns));
    for (size_t rank = 0; rank < sweep->good; rank++) {
        const struct qplot_variant *variant = sweep->variants[rank];
        if (!has_counts(sweep, variant))
            continue;
        qplot_table_text(table, variant->label);
        qplot_table_number(table, variant->seconds);
        for (size_t i = 0; i < QPROF_COUNT_OF(counts); i++)
            qplot_table_number(table, count_of(sweep, variant, counts[i].figure));
    }
    qplot_table_end(table);
}

void qplot_ranking_write(const struct qplot_sweep *sweep, struct qplot_table_target target)
{
    bool for_people = target.format == QPLOT_FORMAT_TABLE, cut = for_people && !target.html;
    struct qplot_table *table = qplot_ranking_begin(sweep, target);
    size_t shown = cut && sweep->count > SHOWN_VARIANTS ? SHOWN_VARIANTS : sweep->count;
    for (size_t i = 0; i < shown; i++)
        qplot_ranking_add(table, sweep, sweep->variants[i], i < sweep->good ? (double)i + 1 : NAN);
    qplot_table_end(table);
    if (shown < sweep->count)
        fprintf(target.out, "and %zu more\n", sweep->count - shown);
    if (for_people && sweep->good && has_counts(sweep, sweep->variants[0]))
        write_counts(sweep, target);
}

static void describe_winner(FILE *out, const struct qplot_sweep *sweep)
{
    const struct qplot_variant *best = sweep->variants[0];
    size_t ties = 0;
    fprintf(out, "Best: %s, at %s", best->label, QPLOT_DURATION(best->seconds));
    if (best != sweep->harness.first)
        fprintf(out, ", %s as fast as the first, %s",
                QPLOT_TIMES(sweep->harness.first->seconds / best->seconds), sweep->harness.first->label);
    fputc('.', out);
    while (ties + 1 < sweep->good && sweep->variants[ties + 1]->seconds <= best->median)
        ties++;
    for (size_t i = 1; i <= ties && i <= SHOWN_TIES; i++)
        fprintf(out, "%s%s", i == 1 ? " Its own runs vary by more than its lead over " : "; ",
                sweep->variants[i]->label);
    fputs(ties > SHOWN_TIES ? " and others; raise --repeats.\n" : ties ? "; raise --repeats.\n" : "\n", out);
}

static void explain_lead(FILE *out, const struct qplot_sweep *sweep)
{
    const struct qplot_variant *best = sweep->variants[0], *slowest = sweep->variants[sweep->good - 1];
    size_t reasons = 0;
    if (!has_counts(sweep, best) || !has_counts(sweep, slowest) ||
        slowest->seconds < telling_ratio * best->seconds)
        return;
    fprintf(out, "Why: the slowest, %s, takes %s as long", slowest->label,
            QPLOT_TIMES(slowest->seconds / best->seconds));
    for (size_t i = 0; i < QPROF_COUNT_OF(counts); i++) {
        double more = count_of(sweep, slowest, counts[i].figure),
               less = count_of(sweep, best, counts[i].figure);
        if (more >= telling_ratio * less &&
            more - less > telling_excess_per_second * (slowest->seconds - best->seconds))
            fprintf(out, "%s%s the %s", reasons++ ? ", " : ", with ",
                    less > 0 ? QPLOT_TIMES(more / less) : "all", counts[i].noun);
    }
    fputs(
        reasons
            ? ".\n"
            : ", with no more work or traffic, so the cause is one that counts do not show, such as latency, "
              "waiting or noise.\n",
        out);
    if (best->traced_path && slowest->traced_path)
        fprintf(out, "On the roofline: qplot compare %s %s\n", slowest->traced_path, best->traced_path);
}

char *qplot_ranking_findings(const struct qplot_sweep *sweep)
{
    const struct qplot_sweep_options *options = sweep->options;
    double size = qplot_space_size(options->parameters, options->parameter_count);
    struct qprof_buffer findings;
    FILE *out = qplot_string_begin(&findings);
    size_t disturbed = 0;
    for (size_t i = 0; i < sweep->good; i++)
        disturbed += sweep->variants[i]->disturbed;
    if (disturbed) {
        fprintf(
            out,
            "No variant is named the best: in every run of %zu of them, threads were kept off their cores. "
            "Sweep on cores of its own, or raise --repeats.\n",
            disturbed);
    } else if (sweep->good) {
        describe_winner(out, sweep);
        explain_lead(out, sweep);
    }
    if ((double)sweep->count < size)
        fprintf(out, "Only %zu of the %.15g variants were tried, so a better one may remain.\n", sweep->count,
                size);
    return qplot_string_end(&findings);
}
