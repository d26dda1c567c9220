#include "qplot/events/events.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "counters/plan.h"
#include "qplot/render/table.h"
#include "qplot/render/text.h"

enum {
    NAME_COLUMNS = 46
};

struct words {
    char text[96];
};

static const char *quantity_of(const struct qprof_formula *formula)
{
    return formula->sum ? qprof_figure_name(formula->sum->quantity) : formula->column;
}

static const char *estimate_of(const struct qprof_formula *formula)
{
    return formula->sum ? formula->sum->estimated : NULL;
}

static const char *status_of(const struct qprof_formula *formula, const struct qprof_event *event)
{
    static const char *const names[] = {
        [QPROF_FORMULA_ENCODED] = "not tried",     [QPROF_FORMULA_COUNTED] = "counts",
        [QPROF_FORMULA_REFUSED] = "does not open", [QPROF_FORMULA_MISNAMED] = "unknown event",
        [QPROF_FORMULA_SPARE] = "not needed",
    };
    if (formula->state == QPROF_FORMULA_REFUSED && event && !event->refusal)
        return "opens";
    return names[formula->state];
}

/* The device's own format is needed to place a named field, so without it there may be no encoding. */
static struct words hexadecimal(const struct qprof_event *event, bool second)
{
    struct words words = {""};
    if (!event || event->by_papi)
        return words;
    unsigned long long value = second ? event->attr.config1 : event->attr.config;
    if (value || (!second && event->refusal != -ENODEV && event->attr.type != PERF_TYPE_BREAKPOINT))
        snprintf(words.text, sizeof words.text, "0x%04llx", value);
    return words;
}

static const char *device_of(const struct qprof_event *event)
{
    static const char *const types[] = {"hardware", "software", "tracepoint", "cache", "raw", "breakpoint"};
    if (event->by_papi)
        return "PAPI";
    return *event->device || event->attr.type >= QPROF_COUNT_OF(types) ? event->device
                                                                       : types[event->attr.type];
}

static double group_of(const struct qprof_plan *plan, const struct qprof_event *event)
{
    const struct qprof_group *group = qprof_place_of(plan, event).group;
    return group ? (double)(group - plan->groups + 1) : NAN;
}

static bool has_problem(const struct qprof_formula *formula)
{
    return formula->state == QPROF_FORMULA_REFUSED || formula->state == QPROF_FORMULA_MISNAMED;
}

static size_t shown_terms(const struct qprof_formula *formula)
{
    return formula->state == QPROF_FORMULA_MISNAMED ? 0 : formula->term_count;
}

static void add_row(struct qplot_table *table, const struct qprof_plan *plan,
                    const struct qprof_formula *formula, const struct qprof_term *term)
{
    const struct qprof_event *event = term ? term->event : NULL;
    struct words config = hexadecimal(event, false), config1 = hexadecimal(event, true);
    struct qprof_error why = {""};
    if (has_problem(formula))
        qprof_explain_formula(formula, &why);

    qplot_table_text(table, quantity_of(formula));
    qplot_table_number(table, (double)(formula - plan->formulas + 1));
    qplot_table_text(
        table, qprof_source_name(estimate_of(formula) ? QPROF_SOURCE_ESTIMATED : QPROF_SOURCE_COUNTERS));
    qplot_table_number(table, term ? term->weight : NAN);
    qplot_table_text(table, event ? event->name : NULL);
    qplot_table_text(table, event ? device_of(event) : NULL);
    qplot_table_text(table, *config.text ? config.text : NULL);
    qplot_table_text(table, *config1.text ? config1.text : NULL);
    qplot_table_number(table, event ? group_of(plan, event) : NAN);
    qplot_table_text(table, status_of(formula, event));
    qplot_table_text(table, *why.text ? why.text : NULL);
}

static void list_for_programs(const struct qprof_plan *plan, enum qplot_format format)
{
    static const struct qplot_column columns[] = {
        {.key = "quantity"}, {.key = "formula"}, {.key = "source"}, {.key = "weight"},
        {.key = "event"},    {.key = "pmu"},     {.key = "config"}, {.key = "config1"},
        {.key = "group"},    {.key = "status"},  {.key = "cause"},
    };
    struct qplot_table *table = qplot_table_begin(stdout, format, columns, QPROF_COUNT_OF(columns));
    for (const struct qprof_formula *each = plan->formulas; each < plan->formulas + plan->formula_count;
         each++) {
        for (size_t i = 0; i < shown_terms(each); i++)
            add_row(table, plan, each, &each->terms[i]);
        if (shown_terms(each) == 0)
            add_row(table, plan, each, NULL);
    }
    qplot_table_end(table);
}

static void print_term(const struct qprof_plan *plan, const struct qprof_formula *formula,
                       const struct qprof_term *term)
{
    const struct qprof_event *event = term->event;
    struct words config1 = hexadecimal(event, true);
    char encoding[256];
    snprintf(encoding, sizeof encoding, "%s %s%s%s", device_of(event), hexadecimal(event, false).text,
             *config1.text ? " " : "", config1.text);

    printf("  %3g x %-*s", term->weight, NAME_COLUMNS, event->name);
    if (strlen(event->name) > NAME_COLUMNS)
        printf("\n        %*s", NAME_COLUMNS, "");
    if (formula->state == QPROF_FORMULA_ENCODED)
        printf(" %s\n", encoding);
    else if (formula->state == QPROF_FORMULA_COUNTED)
        printf(" %-24s counts, in group %g\n", encoding, group_of(plan, event));
    else
        printf(" %-24s %s\n", encoding, status_of(formula, event));
}

static void print_formula(const struct qprof_plan *plan, const struct qprof_formula *formula,
                          const char *said)
{
    struct qprof_error why;
    qplot_emphasise(stdout, QPLOT_BOLD);
    printf("%s", quantity_of(formula));
    qplot_emphasise(stdout, QPLOT_PLAIN);
    puts(formula->node_wide ? ", for long regions of the whole process on a quiet machine" : "");
    for (size_t i = 0; i < shown_terms(formula); i++)
        print_term(plan, formula, &formula->terms[i]);
    if (estimate_of(formula) && formula->state != QPROF_FORMULA_MISNAMED)
        qplot_print_wrapped(stdout, "        An estimate: ", estimate_of(formula), QPLOT_COLUMNS);
    if (formula->state == QPROF_FORMULA_ENCODED && formula->sum && formula->sum->if_path)
        printf("        Only with %s\n", formula->sum->if_path);
    if (formula->state == QPROF_FORMULA_ENCODED && formula->sum && formula->sum->unless_path)
        printf("        Not with %s\n", formula->sum->unless_path);
    if (!has_problem(formula))
        return;
    qprof_explain_formula(formula, &why);
    if (strcmp(why.text, said) != 0)
        qplot_print_wrapped(stdout, "        Not counted: ", why.text, QPLOT_COLUMNS);
}

static void print_groups(const struct qprof_plan *plan)
{
    size_t taking_turns = 0;
    for (size_t i = 0; i < plan->group_count; i++)
        taking_turns += qprof_group_takes_turns_at_core(&plan->groups[i]);
    if (taking_turns > 1)
        printf("\n%zu groups take turns at the core's counters, so a region needs about %zu ms in all to get "
               "every\n"
               "figure. Counts are scaled, and the column counted_share says from how much.\n",
               taking_turns, taking_turns * QPROF_LEAST_RUNNING_MILLISECONDS);
}

void qplot_list_events(const struct qprof_plan *plan, enum qplot_format format, const char *said)
{
    if (format != QPLOT_FORMAT_TABLE) {
        list_for_programs(plan, format);
        return;
    }
    for (size_t i = 0; i < plan->formula_count; i++)
        if (plan->formulas[i].state != QPROF_FORMULA_SPARE)
            print_formula(plan, &plan->formulas[i], said);
    print_groups(plan);
}
